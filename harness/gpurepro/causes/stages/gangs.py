"""Groups of pods that a scheduler places whole or not at all."""

from collections import defaultdict

from gpurepro.causes.edits import nodes_like
from gpurepro.causes.family import Family
from gpurepro.causes.nodes.fleet import has_ended, node_of
from gpurepro.causes.nodes.sets import members
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.stages.placement import Placement
from gpurepro.causes.stages.references import listing, missing
from gpurepro.causes.wording import counted
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import mapping, number, word
from gpurepro.model.kinds import POD, POD_GROUP
from gpurepro.objects import Obj, name_of, namespace_of

# Every gang scheduler has a kind of this name, which its pods name under a key with such an ending.
_KEY_ENDINGS = ("/pod-group", "/group-name")


def group_of(snapshot: Snapshot, pod: Obj) -> Obj | None:
    groups = snapshot.once(_groups)
    return groups.get((namespace_of(pod), _group_name(pod))) if groups else None


def missing_group(family: Family, pod: Obj) -> Explanation | None:
    return missing(family, pod, POD_GROUP, word(pod, "spec", "schedulingGroup", "podGroupName"))


def incomplete(placement: Placement) -> Explanation | None:
    """For a pod that would fit by itself."""
    family, snapshot, fleet = placement.family, placement.family.snapshot, placement.fleet
    if not (group := group_of(snapshot, placement.pod)):
        return None
    least = number(group, "spec", "minMember") or number(group, "spec", "schedulingPolicy", "gang", "minCount")
    pods = snapshot.once(_pods_by_group).get((namespace_of(group), name_of(group)), [])
    placed = sum(bool(node_of(pod)) for pod in pods)
    fitting = placed + snapshot.once(_placeable, namespace_of(group), name_of(group))
    if len(pods) < least:
        confidence, has = snapshot.absence(POD), f"only {counted(len(pods), 'pod')} in the group"
        fixes = [Fix(f"create its other {counted(least - len(pods), 'pod')}, or lower the group's minimum")]
    elif fitting < least:
        model = fleet.nodes[next(members(placement.roomy))]
        confidence, has = min(placement.by_nodes, Confidence.LIKELY), f"room for {fitting} on the nodes that suit it"
        more = nodes_like(model, least - fitting)
        fixes = [Fix(f"add room for {counted(least - fitting, 'more pod')}, on nodes like {name_of(model)}", (more,))]
    else:
        return None
    return family.explain(
        Cause.GANG_INCOMPLETE,
        confidence,
        f"Its PodGroup {name_of(group)} cannot start whole.",
        facts=[("it needs", f"{least} pods together"), ("there is", has)],
        evidence=[snapshot.cite(group, f"needs {least} pods")],
        fixes=fixes,
        ask=listing(POD),
        where=Subject.of(group),
    )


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
    pods = snapshot.once(_pods_by_group).get((namespace, name), [])
    return snapshot.fleet.placeable((mapping(pod, "spec"), 1) for pod in pods if not node_of(pod))
