"""The scheduler's list of reasons, `0/9 nodes are available: 3 Insufficient cpu, 6 node(s) ...`, from 1.10 on.

The cluster autoscaler prints the same list for its node groups, and other schedulers print it with their own words.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.grammar import KEY, NAME, Advice, is_denied
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.words import Cause, Confidence

_NOT = r"did ?n(?:o|')?t"
_NODES = r"node(?:\(s\)|s)?"
# The last filter comes first. A node gives the reason of the first that it fails, so those that got furthest suit best.
_REASONS: tuple[tuple[Advice, str, str], ...] = (
    (
        advice.CLAIM,
        r"cannot allocate all claims|resourceclaim (?:not available on|cannot be allocated for) the node"
        r"|excluded by resource class node filter|timed out trying to allocate devices",
        "cannot give it the devices that it claims",
    ),
    (
        advice.AFFINITY,
        rf"{_NODES} {_NOT} (?:match pod (?:anti-)?affinity|satisfy existing pods anti-affinity)|MatchInterPodAffinity",
        "break a rule of pod affinity",
    ),
    (advice.AFFINITY, rf"{_NODES} {_NOT} match pod topology spread constraints", "break its spread constraints"),
    (
        advice.VOLUME,
        rf"{_NODES} (?:had volume node affinity conflict|{_NOT} match PersistentVolume'?s node affinity"
        r"|had no available volume zone)|NoVolumeZoneConflict",
        "cannot reach its volume, which is tied to another node or zone",
    ),
    (
        advice.VOLUME,
        rf"{_NODES} (?:{_NOT} find available persistent volumes|did not have enough free storage|had no available disk"
        r"|exceed max volume count|unavailable due to (?:one or more pvc|PersistentVolumeClaim))"
        r"|node has pod using PersistentVolumeClaim",
        "cannot give it its volume",
    ),
    (
        advice.CAPACITY,
        r"max (?:node group size|cluster [\w, ./-]{1,60}? limit) reached|in backoff after failed scale-up",
        "cannot grow",
    ),
    (
        advice.CAPACITY,
        rf"Insufficient (?P<resource>cpu|memory|pods|[a-z]+-[\w-]{{1,30}}|{NAME}/{KEY})|Too many pods"
        rf"|{_NODES} (?:resource fit failed|pod number exceeded|{_NOT} have enough (?:resources|of mig profile))"
        r"|(?:CardInsufficient(?:Memory|Core)|NodeInsufficientDevice|CardTimeSlicingExhausted|NodeUnfitPod)\b",
        "have too little{resources} free",
    ),
    (advice.NOT_ADVERTISED, "node unregistered", "have registered no device with the scheduler"),
    (advice.AFFINITY, rf"{_NODES} {_NOT} have free ports", "have another pod on its host port"),
    (
        advice.SELECTOR,
        rf"{_NODES} {_NOT} match (?:(?:Pod'?s )?node (?:affinity|selector)|the requested (?:node name|hostname))"
        r"|MatchNodeSelector",
        "lack the labels that it selects",
    ),
    (
        advice.TAINT,
        rf"{_NODES} had (?:untolerated taint|taints?)(?: ?\{{(?P<taint>{KEY}))?|PodToleratesNodeTaints",
        "have a taint that it does not tolerate{taints}",
    ),
    (advice.TAINT, rf"{_NODES} were unschedulable|NodeUnschedulable", "are cordoned"),
    (
        advice.NODE,
        rf"{_NODES} (?:were not ready|had unknown conditions)|NodeNotReady",
        "are not ready",
    ),
)
_HEAD = re.compile(
    r"\b0/(?:(?P<total>\d{1,6})|\S{1,12}) nodes are (?:un)?available|all nodes are unavailable"
    r"|No nodes are available that match all of the|Cannot schedule pods:"
    r"|(?P<groups>pod didn'?t trigger scale-up)"
)
_PREEMPTION = re.compile(r"preemption: ?$")
_NO_USE_PREEMPTING = re.compile(r"(\d{1,6}) Preemption is not helpful")
_LONGEST_LIST = 4000
# No workload is meant for the nodes that have these.
_RESERVED = re.compile(
    r"node-role\.kubernetes\.io/(?:master|control-?plane|etcd|infra)|CriticalAddonsOnly|eks\.amazonaws\.com/compute-type"
    r"|components\.gke\.io/|virtual-kubelet\.io/"
)
_PASSING = re.compile(r"node\.(?:cloudprovider\.)?kubernetes\.io/|ToBeDeleted|karpenter\.sh/")
_CONTROL_PLANE_SIZES = (1, 3)


@dataclass(frozen=True)
class _Reason:
    index: int
    nodes: int
    resource: str
    taint: str
    words: str

    @property
    def cause(self) -> Cause:
        return _REASONS[self.index][0].cause


@cache
def _reason_pattern() -> re.Pattern[str]:
    choices = "|".join(f"(?P<r{index}>{pattern})" for index, (_, pattern, _) in enumerate(_REASONS))
    return re.compile(rf"(?:(?<![\w.])(?P<nodes>\d{{1,6}}) )?(?:{choices})(?: \((?P<nodes_after>\d{{1,6}})\))?")


def _reasons_in(text: str, *, is_listed: bool) -> list[_Reason]:
    """Outside a list, `Insufficient memory` could be anyone's words, so it needs its count."""
    reasons = []
    for match in _reason_pattern().finditer(text):
        nodes = match["nodes"] or match["nodes_after"]
        if is_listed or ((nodes or "node(s)" in match[0]) and not is_denied(match)):
            index = next(index for index in range(len(_REASONS)) if match[f"r{index}"])
            resource = match["resource"] or ("pods" if re.search("Too many|pod number", match[0]) else "")
            words = match[0] + "}" * bool(match["taint"])
            reasons.append(_Reason(index, int(nodes or 0), resource, match["taint"] or "", words))
    return reasons


def read_reasons(text: str) -> Iterator[Reading]:
    heads = list(_HEAD.finditer(text))
    if reasons := _reasons_in(text[: heads[0].start()] if heads else text, is_listed=False):
        yield _verdict(reasons, 0, "nodes")
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        end = min(following.start() if following else len(text), head.end() + _LONGEST_LIST)
        if _PREEMPTION.search(text, max(0, head.start() - 12), head.start()) or is_denied(head):
            continue
        reasons = _reasons_in(text[head.end() : end], is_listed=True)
        if head["groups"]:
            yield from _of_node_groups(reasons)
        elif reasons:
            total = int(head["total"] or 0)
            hopeless = _NO_USE_PREEMPTING.search(text, end, end + 120)
            reading = _verdict(reasons, total, "nodes")
            if reading.resources and hopeless and int(hopeless[1]) == total:
                summary = f"{reading.summary} Preempting other pods would not help."
                reading = replace(reading, summary=summary, is_beyond_every_node=True)
            yield reading


def _of_node_groups(reasons: Sequence[_Reason]) -> Iterator[Reading]:
    """That the groups which could grow do not suit the pod says little, since its own may be among the others."""
    if reasons:
        reading = _verdict(reasons, 0, "node groups")
        is_weak = reading.cause in (Cause.NODE_SELECTOR, Cause.NODE_TAINT) or bool(reading.resources)
        yield replace(reading, weight=Weight.SYMPTOM, confidence=Confidence.POSSIBLE) if is_weak else reading


def _verdict(reasons: Sequence[_Reason], total: int, what: str) -> Reading:
    chosen, is_guess = _nearest(reasons, total)
    guidance, _, predicate = _REASONS[chosen[0].index]
    resources = tuple(dict.fromkeys(filter(None, (each.resource for each in chosen))))
    taints = ", ".join(dict.fromkeys(filter(None, (each.taint for each in chosen))))
    counts = [each.nodes for each in chosen]
    count = max(counts) if guidance is advice.CAPACITY else sum(counts)
    share = f" ({count} of {total})" if count and total else ""
    predicate = predicate.format(
        resources=" or".join(f" {each}" for each in resources), taints=taints and f": {taints}"
    )
    summary = f"The {what} that come nearest to suiting it{share} {predicate}."
    words = ", ".join(dict.fromkeys(each.words for each in reasons[:8]))
    return replace(guidance.reading(summary, words, is_guess=is_guess), resources=resources)


def _nearest(reasons: Sequence[_Reason], total: int) -> tuple[list[_Reason], bool]:
    """The reasons of the nodes that the pod is meant for, and whether other nodes may be those."""
    furthest = min(each.index for each in reasons)
    chosen = [each for each in reasons if each.index == furthest]
    taints = [each for each in reasons if each.cause is Cause.NODE_TAINT and not _is_reserved(each, reasons)]
    taints = [each for each in taints if each.index == taints[0].index]
    if chosen[0].cause is Cause.NODE_TAINT:
        return taints or chosen, False
    # Taints are tried before labels and room, so the nodes that it is meant for may be behind one.
    if taints and chosen[0].cause is Cause.NODE_SELECTOR:
        return taints, True
    if taints and _may_have_no_devices(chosen, reasons, total):
        return taints, True
    return chosen, False


def _is_reserved(reason: _Reason, reasons: Sequence[_Reason]) -> bool:
    """The oldest and the newest releases do not name the taint, and then only the count hints at a control plane."""
    if reason.taint or "taint" not in reason.words.lower():
        return bool(_RESERVED.match(reason.taint))
    return len(reasons) > 1 and reason.nodes in _CONTROL_PLANE_SIZES


def _may_have_no_devices(chosen: Sequence[_Reason], reasons: Sequence[_Reason], total: int) -> bool:
    """Whether the untainted nodes look like a general pool: nothing selects them, and all lack a device."""
    others = [each for each in reasons if each not in chosen]
    if any(each.cause is not Cause.NODE_TAINT for each in others):
        return False
    if all(not each.taint or _RESERVED.match(each.taint) or _PASSING.match(each.taint) for each in others):
        return False
    untainted = max(total - sum(each.nodes for each in others), *(each.nodes for each in chosen))
    return any("/" in each.resource and each.nodes >= untainted for each in chosen)
