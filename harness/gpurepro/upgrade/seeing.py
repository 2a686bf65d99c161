"""From a cluster's objects to what a history keeps of them."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from gpurepro.addons.registry import known_kinds
from gpurepro.causes.explaining import explain
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.selectors import labels_of
from gpurepro.causes.snapshot import Snapshot
from gpurepro.kube.status import is_running, restarts
from gpurepro.kube.timers import Timer
from gpurepro.model import Graph, State, WorkloadType
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import DEPLOYMENT, POD, STATEFUL_SET
from gpurepro.objects import Obj, dig, is_deleting, namespace_of, qualified_name, uid_of
from gpurepro.replay.reasons import last_word_on
from gpurepro.upgrade.history import PodSeen, StoredVersions, WorkloadSeen
from gpurepro.upgrade.names import key_of, label

# The longest back-off of a Job. What is due later, as most deadlines are, does not explain a wait.
_FURTHEST_TIMER_SECONDS = 600


class Scene:
    def __init__(self, snapshot: Snapshot, timers: Iterable[Timer] = ()) -> None:
        self.graph, self._snapshot = snapshot.graph, snapshot
        self._timers = {
            each.about: each.what for each in timers if 0 < each.due - time.time() <= _FURTHEST_TIMER_SECONDS
        }

    @cached_property
    def _explanations(self) -> dict[Subject, Explanation]:
        return {each.subject: each for each in reversed(explain(self._snapshot))}

    def workloads(self, manifests: Sequence[Obj]) -> dict[str, WorkloadSeen]:
        """Those of these manifests that exist."""
        return {
            label(obj): self._seen(live, known)
            for obj in manifests
            if (known := known_kinds().workload_type(obj)) and (live := self.graph.get(key_of(obj)))
            if not is_deleting(live)
        }

    def _seen(self, workload: Obj, known: WorkloadType) -> WorkloadSeen:
        family = [workload, *self.graph.descendants(workload)]
        seen = WorkloadSeen(
            uid=uid_of(workload),
            state=known.state(workload),
            wanted=known.pod_count(workload, self.graph),
            pods=tuple(map(_pod, filter(_is_live, self.graph.pods(workload)))),
            outdated=any(map(_is_outdated, family)),
            has_deadline=any(dig(each, "spec", "activeDeadlineSeconds") for each in family),
        )
        if seen.is_whole or seen.state is State.SUCCEEDED:
            return seen
        explained = self._explanations.get(Subject.of(workload))
        return seen.model_copy(
            update={
                "cause": explained and explained.cause,
                "why": explained.summary if explained else last_word_on(workload, self._snapshot),
                "timer": next(filter(None, (self._timers.get(uid_of(each)) for each in family)), ""),
            }
        )


def endpoints_of(services: Mapping[str, Obj], graph: Graph) -> dict[str, int]:
    ready = defaultdict(list)
    for pod in filter(is_running, graph.of_kind(POD)) if services else ():
        ports = {word(port, "name") for each in items(pod, "spec", "containers") for port in items(each, "ports")}
        ready[namespace_of(pod)].append((labels_of(pod), ports))

    def count(service: Obj, selector: Obj) -> int:
        targets = [port.get("targetPort") for port in items(service, "spec", "ports")]
        return sum(
            selector.items() <= labels.items()
            and (not targets or any(not isinstance(target, str) or target in ports for target in targets))
            for labels, ports in ready[namespace_of(service)]
        )

    return {
        name: count(obj, selector) for name, obj in services.items() if (selector := mapping(obj, "spec", "selector"))
    }


def stored_versions(crd: Obj) -> StoredVersions:
    versions = crd["spec"]["versions"]
    return StoredVersions(
        stored=dig(crd, "status", "storedVersions", default=()),
        served=tuple(each["name"] for each in versions if each["served"]),
        storage=next(each["name"] for each in versions if each["storage"]),
    )


def _is_live(pod: Obj) -> bool:
    return word(pod, "status", "phase") not in ("Succeeded", "Failed") and not is_deleting(pod)


def _pod(pod: Obj) -> PodSeen:
    return PodSeen(
        name=qualified_name(pod), uid=uid_of(pod), node=word(pod, "spec", "nodeName"), restarts=restarts(pod)
    )


def _is_outdated(obj: Obj) -> bool:
    """Not where its own spec holds the rollout back."""
    if obj["kind"] not in (DEPLOYMENT.kind, STATEFUL_SET.kind):
        return False
    strategy = mapping(obj, "spec", "updateStrategy")
    if dig(obj, "spec", "paused") or strategy.get("type") == "OnDelete":
        return False
    due = number(obj, "spec", "replicas", default=1) - number(strategy, "rollingUpdate", "partition")
    return number(obj, "status", "updatedReplicas") < due
