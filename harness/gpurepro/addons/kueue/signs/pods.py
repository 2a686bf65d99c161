"""Pods that Kueue admitted, and that do not start."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gpurepro.addons.kueue.signs.objects import (
    GPU,
    GROUP,
    QUEUE_LABEL,
    WORKLOAD,
    has_quota,
    holds_quota,
    in_play,
    workloads,
    workloads_by_owner,
)
from gpurepro.dump import Event, Excerpt, Found
from gpurepro.model.fields import items, mapping, requests, word
from gpurepro.objects import dig, is_true, uid_of
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import UNSCHEDULED_POD, ErrorMessage, error_messages, quoted
from gpurepro.signs.fields import annotations, cite, cite_event, cite_row, is_before, labels, owner
from gpurepro.signs.model import Basis, Hit, sign
from gpurepro.signs.taints import TaintSets

_SOLD_OUT = r"GCE out of resources|ZONE_RESOURCE_POOL_EXHAUSTED|InsufficientInstanceCapacity"
_REFUSED = rf"Insufficient (?:[\w.-]{{1,100}}/[\w.-]{{1,63}}|cpu|memory)|had (?:untolerated )?taint|{_SOLD_OUT}"
_NO_GPU = r"Insufficient [\w.-]{1,100}/[\w.-]{0,63}(?:gpu|mig|tpu|neuron|gaudi)"
_GPU_TAINT = rf"had (?:untolerated )?taint \{{[^{{}}]{{0,200}}(?:{GPU})"
_ADMITTED = (
    r"(?<!un)\badmit(?:ted|s)\b(?! (?:by )?(?:finished|age|workloads))|\bunsuspended|\blet (?:it )?(?:through|in)\b"
    r"|quota (?:is |was )?reserved|kueue (?:started|released|accepted|resumed)"
)
_TIMEOUT = r"Exceeded the PodsReady timeout|PodsReadyTimeout"
_SLOW_PULL = (
    r"\bpull(?:ing|s)?\b[^.]{0,80}(?:\btakes?\b|\btook\b|minutes|\bslow|\bfinish|\bcomplet|in progress|\d ?Gi?B)"
    r"|\b(?:still|while|during|mid|middle of)\b[^.]{0,30}\b(?:pull|download)"
    r"|\b(?:huge|large|big|\d+ ?Gi?B) (?:\w+ ){0,2}image|\bimage (?:is|of|weighs) [^.]{0,20}(?:huge|large|\d ?Gi?B)"
)
_OTHER_DELAYS = r"ImagePullBackOff|ErrImage|CrashLoopBackOff|FailedScheduling|FailedMount|Readiness probe failed"


@sign("Insufficient ")
def admitted_without_room(case: Case) -> Iterator[Hit]:
    """The scheduler finds no node with enough left for an admitted Workload's pod."""
    for refusal, admission in case.once(_refusals):
        short = re.search(f"{_NO_GPU}|{_SOLD_OUT}", refusal.text) or (
            "Insufficient" in refusal.text and "affinity" not in refusal.text
        )
        if short and not _is_kept_off(case, refusal) and not re.search(r"volume|PersistentVolume", refusal.text):
            yield Hit(Basis.TOLD if _may_be_either(refusal) else refusal.basis, (refusal.excerpt, admission))


@sign("untolerated taint")
def admitted_without_toleration(case: Case) -> Iterator[Hit]:
    """The GPU nodes' taint keeps an admitted Workload's pod off them."""
    for refusal, admission in case.once(_refusals):
        if _is_kept_off(case, refusal):
            yield refusal.hit(admission)
        elif _may_be_either(refusal) and re.search(_NO_GPU, refusal.text):
            yield Hit(Basis.TOLD, (refusal.excerpt, admission), explains=True)


def _may_be_either(refusal: ErrorMessage) -> bool:
    """Most nodes have a taint that is not named, and the pod's tolerations are not shown."""
    if refusal.found and dig(refusal.found.obj, "spec", "containers"):
        return False
    tainted = re.search(r"\b(\d{1,6}) node\(s\) had untolerated taint\(s\)", refusal.text)
    short = re.search(r"\b(\d{1,6}) Insufficient", refusal.text)
    return bool(tainted and short and int(tainted[1]) > int(short[1]))


def _refusals(case: Case) -> list[tuple[ErrorMessage, Excerpt]]:
    return [
        (refusal, admission)
        for refusal in error_messages(case, _REFUSED, UNSCHEDULED_POD)
        if not (refusal.found and dig(refusal.found.obj, "spec", "schedulingGroup"))
        if (admission := _admission(case, refusal.found))
    ]


def _admission(case: Case, pod: Found | None) -> Excerpt | None:
    """What shows that Kueue let this pod through."""
    if pod:
        for kind, name in (owner(pod), ("Pod", pod.name)):
            workload = case.once(workloads_by_owner).get((pod.namespace, kind, name))
            if name and workload and holds_quota(workload):
                return cite(workload, "is admitted")
            if started := case.once(_starts).get((pod.namespace, kind, name)):
                return cite_event(started, "says that a ClusterQueue admitted it")
        if key := next((key for key in (*labels(pod), *annotations(pod)) if str(key).startswith(GROUP)), None):
            return cite(pod, f"is past Kueue, which gave it {key}" if key != QUEUE_LABEL else "is queued and ungated")
        if case.is_survey or (uid_of(pod.obj) and owner(pod)[0] in ("", "ReplicaSet", "DaemonSet")):
            return None
    return case.once(_admission_in_ticket)


def _starts(case: Case) -> dict[tuple[str, str, str], Event]:
    started = (each for each in case.dump.events if each.message.lower().startswith("admitted by clusterqueue"))
    return {(each.namespace, each.kind, each.name): each for each in started}


def _admission_in_ticket(case: Case) -> Excerpt | None:
    outside = r"(?:\bnot|n't|\bwithout) (?:\w+ ){0,3}(?:kueue|queue label)|\bno (?:kueue|queue label)"
    if case.is_survey or not in_play(case) or case.says(outside):
        return None
    shown = (
        *(cite(each, "is admitted") for each in workloads(case) if has_quota(each.obj)),
        *(cite_row(row) for row in case.dump.rows("Workload") if WORKLOAD.row_is_well(row)),
        *(cite_event(each, "says that a ClusterQueue admitted it") for each in case.once(_starts).values()),
    )
    return shown[0] if shown else case.told(_ADMITTED)


def _is_kept_off(case: Case, refusal: ErrorMessage) -> bool:
    """Newer schedulers do not name the taint, and CPU nodes add `Insufficient` to any GPU pod's message."""
    if "taint" not in refusal.text:
        return False
    spec = mapping(refusal.found.obj, "spec") if refusal.found else {}
    tolerations = items(spec, "tolerations")
    by_resource = case.once(_gpu_node_taints)
    if by_resource and (pools := [by_resource[name] for name in requests(spec) if name in by_resource]):
        return not any(each.any_tolerated(tolerations) for each in pools)
    if re.search(_GPU_TAINT, refusal.text):
        return True
    if "taint(s)" not in refusal.text or any(re.search(GPU, word(each, "key")) for each in tolerations):
        return False
    tainted = case.mentions(rf"(?:{GPU})[^.]{{0,60}}(?:NoSchedule|tainted|\ba taint)|tainted [^.]{{0,20}}(?:{GPU})")
    return tainted or (not re.search(_NO_GPU, refusal.text) and case.mentions(GPU))


def _gpu_node_taints(case: Case) -> dict[str, TaintSets]:
    """For each GPU resource, the lasting taints on the nodes that offer it."""
    pools = defaultdict(list)
    for node in case.dump.of_kind("Node"):
        taints = [
            taint
            for taint in items(node.obj, "spec", "taints")
            if word(taint, "effect") != "PreferNoSchedule" and not word(taint, "key").startswith("node.kubernetes.io/")
        ]
        for name, amount in mapping(node.obj, "status", "allocatable").items():
            if re.search(GPU, str(name)) and str(amount) != "0":
                pools[name].append(taints)
    return {name: TaintSets(sets) for name, sets in pools.items()}


@sign("PodsReady timeout", "PodsReadyTimeout")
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


def _evictions(case: Case) -> Iterator[tuple[Excerpt, str, str]]:
    """Each with the namespace and name of its Job, where they are known."""
    for workload in (*workloads(case), *case.dump.of_kind("")):
        if not is_true(workload.obj, "PodsReady") and not is_true(workload.obj, "Finished"):
            for each in workload.conditions:
                if match := re.search(_TIMEOUT, f"{word(each, 'reason')}: {word(each, 'message')}"):
                    yield cite(workload, f"was evicted: {match[0]}"), workload.namespace, owner(workload)[1]
    for event in () if case.surveys("Workload") else case.dump.events:
        match = re.search(_TIMEOUT, event.reason + event.message)
        if match and not case.once(_all_ready).get((event.namespace, event.kind, event.name)):
            yield cite_event(event, f"says {match[0]}"), event.namespace, event.name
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
    for event in case.dump.events:
        by_pod[event.namespace, event.name][event.reason] = event
    pulls: dict[tuple[str, str], Excerpt] = {}
    for (namespace, name), events in by_pod.items():
        if (pulling := events.get("Pulling")) and not {"Failed", "BackOff", "Unhealthy"} & events.keys():
            # A pull may end after its pod is deleted, but then no container starts.
            started = events.get("Started")
            if not started or is_before(started.last_seen, pulling.last_seen):
                quote = cite_event(pulling, "has no start after it")
                pulls |= {(namespace, name.rsplit("-", cut)[0]): quote for cut in range(5)}
    return pulls
