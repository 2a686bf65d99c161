"""Groups of pods that a scheduler places whole or not at all."""

from collections import defaultdict

from gpurepro.causes.edits import nodes_like
from gpurepro.causes.family import Family
from gpurepro.causes.nodes.fleet import has_ended, node_of
from gpurepro.causes.nodes.sets import members
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.stages.placement import Placement
from gpurepro.causes.stages.references import missing
from gpurepro.causes.wording import counted, listing
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import mapping, number, word
from gpurepro.model.kinds import NODE, POD, POD_GROUP
from gpurepro.objects import Obj, name_of, namespace_of

# Every gang scheduler has a kind of this name, which its pods name under a key with such an ending.
_KEY_ENDINGS = ("/pod-group", "/group-name")


def group_of(snapshot: Snapshot, pod: Obj) -> Obj | None:
    groups = snapshot.once(_groups)
    return groups.get((namespace_of(pod), _group_name(pod))) if groups else None


def missing_group(family: Family, pod: Obj) -> Explanation | None:
    return missing(family, pod, POD_GROUP, word(pod, "spec", "schedulingGroup", "podGroupName"))


def too_few(family: Family, pod: Obj) -> Explanation | None:
    snapshot = family.snapshot
    if not (group := group_of(snapshot, pod)):
        return None
    present = len(_pods_in(snapshot, namespace_of(group), name_of(group)))
    if (lacking := _least(group) - present) <= 0:
        return None
    fix = Fix(f"create its other {counted(lacking, 'pod')}, or lower the group's minimum")
    confidence = snapshot.absence(POD, namespace_of(pod))
    return _incomplete(family, group, confidence, ("there are", f"{present} in the group"), fix)


def no_room_for_all(placement: Placement) -> Explanation | None:
    """For a pod that would fit by itself."""
    family, snapshot = placement.family, placement.family.snapshot
    if not (group := group_of(snapshot, placement.pod)):
        return None
    fitting = snapshot.once(_placeable, namespace_of(group), name_of(group))
    if (lacking := _least(group) - fitting) <= 0:
        return None
    model = placement.fleet.nodes[next(members(placement.roomy))]
    fix = Fix(
        f"add room for {counted(lacking, 'more pod')}, on nodes like {name_of(model)}", (nodes_like(model, lacking),)
    )
    confidence = min(placement.by_nodes, Confidence.LIKELY)
    return _incomplete(family, group, confidence, ("room for", f"{fitting}, on the nodes that suit it"), fix)


def _incomplete(family: Family, group: Obj, confidence: Confidence, fact: tuple[str, str], fix: Fix) -> Explanation:
    return family.explain(
        Cause.GANG_INCOMPLETE,
        confidence,
        f"Its PodGroup {name_of(group)} cannot start whole.",
        facts=[("it needs", f"{_least(group)} pods together"), fact],
        evidence=[family.snapshot.cite(group, f"needs {_least(group)} pods")],
        fixes=[fix],
        ask=listing(NODE, POD),
        where=Subject.of(group),
    )


def _least(group: Obj) -> int:
    return number(group, "spec", "minMember") or number(group, "spec", "schedulingPolicy", "gang", "minCount")


def _pods_in(snapshot: Snapshot, namespace: str, name: str) -> list[Obj]:
    return snapshot.once(_pods_by_group).get((namespace, name), [])


def _group_name(pod: Obj) -> str:
    marks = mapping(pod, "metadata", "labels") | mapping(pod, "metadata", "annotations")
    marked = (str(value) for key, value in marks.items() if str(key).endswith(_KEY_ENDINGS))
    return word(pod, "spec", "schedulingGroup", "podGroupName") or next(marked, "")


def _groups(snapshot: Snapshot) -> dict[tuple[str, str], Obj]:
    return {(namespace_of(each), name_of(each)): each for each in snapshot.graph if each["kind"] == POD_GROUP.kind}


def _pods_by_group(snapshot: Snapshot) -> dict[tuple[str, str], list[Obj]]:
    index = defaultdict(list)
    for pod in snapshot.graph.of_kind(POD):
        if not has_ended(pod):
            index[namespace_of(pod), _group_name(pod)].append(pod)
    return dict(index)


def _placeable(snapshot: Snapshot, namespace: str, name: str) -> int:
    """With those that have a node already."""
    pods = _pods_in(snapshot, namespace, name)
    waiting = [(mapping(pod, "spec"), 1) for pod in pods if not node_of(pod)]
    return len(pods) - len(waiting) + snapshot.fleet.placeable(waiting)
