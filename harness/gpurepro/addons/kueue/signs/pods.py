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
from gpurepro.causes.nodes.taints import TaintIndex
from gpurepro.causes.selectors import barring_taints
from gpurepro.dump import Event, Excerpt, Found
from gpurepro.model.fields import items, mapping, requests, word
from gpurepro.objects import dig, uid_of
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import UNSCHEDULED_POD, ErrorMessage, error_messages
from gpurepro.signs.fields import annotations, cite, cite_event, cite_row, labels, owner
from gpurepro.signs.model import Basis, Hit, sign

_SOLD_OUT = r"GCE out of resources|ZONE_RESOURCE_POOL_EXHAUSTED|InsufficientInstanceCapacity"
_REFUSED = rf"Insufficient (?:[\w.-]{{1,100}}/[\w.-]{{1,63}}|cpu|memory)|had (?:untolerated )?taint|{_SOLD_OUT}"
_NO_GPU = r"Insufficient [\w.-]{1,100}/[\w.-]{0,63}(?:gpu|mig|tpu|neuron|gaudi)"
_GPU_TAINT = rf"had (?:untolerated )?taint \{{[^{{}}]{{0,200}}(?:{GPU})"
_ADMITTED = (
    r"(?<!un)\badmit(?:ted|s)\b(?! (?:by )?(?:finished|age|workloads))|\bunsuspended|\blet (?:it )?(?:through|in)\b"
    r"|quota (?:is |was )?reserved|kueue (?:started|released|accepted|resumed)"
)


@sign("Insufficient ")
def admitted_without_room(case: Case) -> Iterator[Hit]:
    """The scheduler finds no node with enough left for an admitted Workload's pod."""
    for refusal, admission in case.once(_refusals):
        short = re.search(f"{_NO_GPU}|{_SOLD_OUT}", refusal.text) or (
            "Insufficient" in refusal.text and "affinity" not in refusal.text
        )
        if short and not _is_kept_off(case, refusal) and not re.search(r"volume|PersistentVolume", refusal.text):
            basis = Basis.TOLD if _may_be_either(refusal) else refusal.basis
            yield Hit(basis, (refusal.excerpt, admission), refusal.subject, about=refusal.found)


@sign("untolerated taint")
def admitted_without_toleration(case: Case) -> Iterator[Hit]:
    """The GPU nodes' taint keeps an admitted Workload's pod off them."""
    for refusal, admission in case.once(_refusals):
        if _is_kept_off(case, refusal):
            yield refusal.hit(admission)
        elif _may_be_either(refusal) and re.search(_NO_GPU, refusal.text):
            yield Hit(Basis.TOLD, (refusal.excerpt, admission), explains=True, about=refusal.found)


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
        return not any(each.tolerated(tolerations) for each in pools)
    if re.search(_GPU_TAINT, refusal.text):
        return True
    if "taint(s)" not in refusal.text or any(re.search(GPU, word(each, "key")) for each in tolerations):
        return False
    tainted = case.mentions(rf"(?:{GPU})[^.]{{0,60}}(?:NoSchedule|tainted|\ba taint)|tainted [^.]{{0,20}}(?:{GPU})")
    return tainted or (not re.search(_NO_GPU, refusal.text) and case.mentions(GPU))


def _gpu_node_taints(case: Case) -> dict[str, TaintIndex]:
    """For each GPU resource, the lasting taints on the nodes that offer it."""
    pools = defaultdict(list)
    for node in case.dump.of_kind("Node"):
        barring = barring_taints(items(node.obj, "spec", "taints"))
        taints = [each for each in barring if not each.key.startswith("node.kubernetes.io/")]
        for name, amount in mapping(node.obj, "status", "allocatable").items():
            if re.search(GPU, str(name)) and str(amount) != "0":
                pools[name].append(taints)
    return {name: TaintIndex(sets) for name, sets in pools.items()}
