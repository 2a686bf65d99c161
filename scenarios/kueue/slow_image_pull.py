import re
from collections import defaultdict
from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import (
    WORKLOAD,
    in_play,
    workloads,
)
from gpurepro.dump import Event, Excerpt
from gpurepro.model.fields import is_before, word
from gpurepro.objects import is_true
from gpurepro.scenario import (
    GPU,
    Capability,
    Check,
    Observation,
    Scenario,
    event,
    has_field,
    pages,
    remedy,
    running,
    wrong_remedy,
)
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.error_messages import quoted
from gpurepro.signs.fields import cite, cite_event, owner

IMAGE = "registry.example/huge-model:1"


class SlowImagePull(Scenario):
    """Kueue evicts a workload while its image is still being pulled.

    `waitForPodsReady` gives an admitted Job a fixed time to have all its pods ready, and the pull counts against it.
    """

    id = "kueue/slow-image-pull"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    capabilities = (Capability.SLOW_PULL, Capability.DEVICE_PLUGIN)
    setup = {"kueue.config.waitForPodsReady": kueue.pods_ready_timeout("3s")}
    confirm = ("kubectl describe pods  # Pulling, with no Pulled", "kubectl get events --sort-by=.lastTimestamp")
    corrections = (
        "The Job is requeued, not failed.",
        "There is no 5-minute wait by default: it is off before Kueue 0.19, and 30 minutes from then on.",
    )
    modelled = ("The registry: each pod's pull takes 12 s, as it would on a node that has not seen the image.",)
    name = "training"

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)
        self.cluster.start_device_plugin(GPU, advertises=8)
        self.cluster.backend.slow_pull(IMAGE, seconds=12)

    def trigger(self) -> None:
        self.job = self.cluster.create(kueue.job(self.name, gpus=1, image=IMAGE, real_node=True))

    def symptom(self) -> Observation:
        """The pod is deleted while it is `Pulling`, and the Workload says `Exceeded the PodsReady timeout`."""
        evicted = event(self.cluster, "Evicted.*", "Exceeded the PodsReady timeout", about=f"job-{self.name}")
        pulling = event(self.cluster, "Pulling", IMAGE, about=self.name)
        return evicted & pulling & event(self.cluster, "SuccessfulDelete", about=self.name)

    def healthy(self) -> Observation:
        return running(self.cluster, self.name)

    @remedy("Raise the waitForPodsReady timeout", upgrade={"kueue.config.waitForPodsReady.timeout": "30m"})
    def raise_timeout(self) -> None:
        """Kueue reads its configuration once, so restart it."""

    @wrong_remedy(
        "Set restartPolicy: OnFailure", because="Kueue deletes the pod, and no policy restarts a deleted pod."
    )
    def restart_on_failure(self) -> Check:
        self.cluster.delete(self.job)
        self.name = "restarting"  # so that no late event of the first Job counts against this one
        again = kueue.job(self.name, gpus=1, image=IMAGE, real_node=True, restart_policy="OnFailure")
        self.cluster.create(again)
        return lambda: has_field(self.cluster, again, "spec.template.spec.restartPolicy", "OnFailure")

    @sign("PodsReady timeout", "PodsReadyTimeout")
    @staticmethod
    def evicted_while_pulling(case: Case) -> Iterator[Hit]:
        """`waitForPodsReady` ran out on a pod whose pull had not ended, and the Workload has not become ready since."""
        evictions = list(_evictions(case))
        pulls = _unfinished_pulls(case)
        for eviction, namespace, job in evictions:
            if pull := pulls.get((namespace, job)) or (not case.is_survey and next(iter(pulls.values()), None)):
                yield Hit(Basis.SHOWN if case.is_survey else Basis.QUOTED, (eviction, pull))
        slow = case.told(_SLOW_PULL) or (case.mentions("waitForPodsReady") and next(iter(pulls.values()), None))
        if case.is_survey or case.mentions(_OTHER_DELAYS) or not slow:
            return
        killed = case.told(r"\b(?:evict|kill|terminat|delet|requeu|re-queu|suspended again)\w*", unless="preempt")
        if evictions:
            yield Hit(Basis.QUOTED, (evictions[0][0], slow))
        elif killed and (in_play(case) or case.mentions("waitForPodsReady")):
            yield Hit(Basis.TOLD, (slow, killed))


_TIMEOUT = r"Exceeded the PodsReady timeout|PodsReadyTimeout"
_SLOW_PULL = (
    r"\bpull(?:ing|s)?\b[^.]{0,80}(?:\btakes?\b|\btook\b|minutes|\bslow|\bfinish|\bcomplet|in progress|\d ?Gi?B)"
    r"|\b(?:still|while|during|mid|middle of)\b[^.]{0,30}\b(?:pull|download)"
    r"|\b(?:huge|large|big|\d+ ?Gi?B) (?:\w+ ){0,2}image|\bimage (?:is|of|weighs) [^.]{0,20}(?:huge|large|\d ?Gi?B)"
)
_OTHER_DELAYS = r"ImagePullBackOff|ErrImage|CrashLoopBackOff|FailedScheduling|FailedMount|Readiness probe failed"


def _evictions(case: Case) -> Iterator[tuple[Excerpt, str, str]]:
    """Each with the namespace and name of its Job, where they are known."""
    for workload in (*workloads(case), *case.dump.of_kind("")):
        if not is_true(workload.obj, "PodsReady") and not is_true(workload.obj, "Finished"):
            for each in workload.conditions:
                if match := re.search(_TIMEOUT, f"{word(each, 'reason')}: {word(each, 'message')}"):
                    yield cite(workload, f"was evicted: {match[0]}"), workload.namespace, owner(workload)[1]
    for seen_event in () if WORKLOAD.is_surveyed(case) else case.dump.events:
        match = re.search(_TIMEOUT, seen_event.reason + seen_event.message)
        if match and not case.once(_all_ready).get((seen_event.namespace, seen_event.kind, seen_event.name)):
            yield cite_event(seen_event, f"says {match[0]}"), seen_event.namespace, seen_event.name
    if not case.is_survey:
        yield from ((each.excerpt, "", "") for each in quoted([*case.text, *case.logs], _TIMEOUT))


def _all_ready(case: Case) -> dict[tuple[str, str, str], bool]:
    """For each owner of pods."""
    ready: dict[tuple[str, str, str], bool] = {}
    for pod in case.dump.of_kind("Pod"):
        key = (pod.namespace, *owner(pod))
        ready[key] = ready.get(key, True) and is_true(pod.obj, "Ready")
    return ready


def _unfinished_pulls(case: Case) -> dict[tuple[str, str], Excerpt]:
    """By namespace and each name that the pod's owner may have."""
    by_pod: dict[tuple[str, str], dict[str, Event]] = defaultdict(dict)
    for seen_event in case.dump.events:
        by_pod[seen_event.namespace, seen_event.name][seen_event.reason] = seen_event
    pulls: dict[tuple[str, str], Excerpt] = {}
    for (namespace, name), events in by_pod.items():
        if (pulling := events.get("Pulling")) and not {"Failed", "BackOff", "Unhealthy"} & events.keys():
            # A pull may end after its pod is deleted, but then no container starts.
            started = events.get("Started")
            if not started or is_before(started.last_seen, pulling.last_seen):
                quote = cite_event(pulling, "has no start after it")
                pulls |= {(namespace, name.rsplit("-", cut)[0]): quote for cut in range(5)}
    return pulls
