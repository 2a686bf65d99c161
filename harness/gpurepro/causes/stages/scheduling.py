"""Why the scheduler gives a pod no node."""

from functools import reduce
from operator import and_

from gpurepro.causes.family import Family
from gpurepro.causes.nodes.affinity import constraints
from gpurepro.causes.nodes.fleet import CORDON, LOST_KEYS
from gpurepro.causes.nodes.sets import NodeSet
from gpurepro.causes.records import Explanation
from gpurepro.causes.stages import controllers, devices, gangs, node_choice, room, volumes
from gpurepro.causes.stages.placement import Placement
from gpurepro.causes.statements import complaints, weighed
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import word
from gpurepro.model.kinds import NODE, POD
from gpurepro.objects import Obj, condition

_INSUFFICIENT = (Cause.NO_CAPACITY, Cause.FRAGMENTATION, Cause.RESOURCE_NOT_ADVERTISED, Cause.ROLLOUT_BLOCKED)
_COVERED = (Cause.NODE_SELECTOR, Cause.NODE_TAINT, *_INSUFFICIENT)


def unscheduled(family: Family, pod: Obj, count: int) -> Explanation | None:
    """`count` of the workload's pods are like this one."""
    if word(pod, "status", "nominatedNodeName"):
        return None
    told = next(complaints(family, pod), None)
    group = gangs.group_of(family.snapshot, pod)
    told = told or (next(complaints(family, group), None) if group else None)
    was_tried = bool(told or condition(pod, "PodScheduled"))
    if (short := gangs.too_few(family, pod)) and short.confidence > Confidence.POSSIBLE:
        return weighed(short, told if told and told.cause is short.cause else None, alike=(short.cause,))
    if not was_tried and (ignored := gangs.missing_group(family, pod) or controllers.no_scheduler(family, pod)):
        return ignored
    claims = [*volumes.unusable_claims(family, pod), *devices.unusable_claims(family, pod)]
    claim = max(claims, key=lambda each: each.confidence, default=None)
    if claim and (claim.confidence is Confidence.CERTAIN or (told and told.cause is claim.cause)):
        return weighed(claim, told)
    placement = Placement(family, pod, count)
    if not placement.fleet.nodes or not word(pod, "spec", "containers", 0, "name"):
        return weighed(claim, told)
    if found := _by_the_sums(placement):
        # A gang's last pod is told that its fellows have taken the room.
        alike = (*_INSUFFICIENT, Cause.GANG_INCOMPLETE) if group else _INSUFFICIENT
        return weighed(placement.told(found), told, alike)
    # It fits now, so a message about what the sums cover is of an earlier moment.
    is_stale = told and told.cause in _COVERED and _sums_are_whole(placement)
    return None if is_stale else weighed(claim, told)


def _sums_are_whole(placement: Placement) -> bool:
    """Another scheduler keeps accounts of its own."""
    is_default = word(placement.spec, "schedulerName") in ("", controllers.DEFAULT_SCHEDULER)
    return is_default and placement.family.snapshot.lists(NODE, POD)


def _by_the_sums(placement: Placement) -> Explanation | None:
    if not placement.labelled:
        return node_choice.no_labels(placement)
    if not placement.offering:
        return node_choice.not_advertised(placement)
    if not placement.open:
        return node_choice.tainted(placement, placement.offering)
    if not placement.roomy:
        shut = _shut_for_now(placement)
        return node_choice.tainted(placement, shut) if shut else room.no_room(placement, placement.open)
    nodes = placement.roomy
    for claim, terms, reach in volumes.reach_of_volumes(placement):
        if not (nodes := nodes & reach):
            return volumes.tied_elsewhere(placement, claim, terms)
    if limits := list(constraints(placement.family.snapshot, placement.pod)):
        allowed = reduce(and_, (each.allowed for each in limits))
        if not nodes & allowed:
            return room.kept_away(placement, limits)
        nodes &= allowed
    return devices.unallocated(placement, nodes) or gangs.no_room_for_all(placement)


def _shut_for_now(placement: Placement) -> NodeSet:
    """Nodes that would take it but for a cordon or a failure; or but for any taint, if no other is large enough."""
    fleet, requests = placement.fleet, placement.requests
    if not fleet.large_enough(requests, placement.open):
        return fleet.large_enough(requests, placement.offering)
    passing = [{"key": key, "operator": "Exists"} for key in (CORDON.key, *LOST_KEYS)]
    return fleet.with_room(requests, fleet.tolerated(placement.tolerations + passing, placement.offering))
