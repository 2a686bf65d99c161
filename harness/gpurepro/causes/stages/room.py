"""A pod that suits some nodes, and finds them full or kept by other pods."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from gpurepro.causes.amounts import PODS, is_device, named, shown
from gpurepro.causes.blockers import held_by, ranked
from gpurepro.causes.edits import capping, edit_template, nodes_like, whole
from gpurepro.causes.family import families
from gpurepro.causes.nodes.affinity import Constraint
from gpurepro.causes.nodes.fleet import node_of
from gpurepro.causes.nodes.sets import NodeSet, members
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.selectors import HOSTNAME
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.stages.placement import Placement
from gpurepro.causes.stages.rollout import surge_held
from gpurepro.causes.wording import counted, listed
from gpurepro.causes.words import Cause
from gpurepro.model.fields import mapping
from gpurepro.objects import Obj, name_of

_NODES_LOOKED_INTO = 8


def no_room(placement: Placement, nodes: NodeSet) -> Explanation:
    """None of these nodes has room for it."""
    fleet, family, requests, count = placement.fleet, placement.family, placement.requests, placement.count
    short = [name for name, value in requests.items() if fleet.free(name).at_least(value, nodes) != nodes]
    scarce = [name for name in short if fleet.free(name).total(nodes) < requests[name] * count]
    nowhere = [name for name in short if not fleet.free(name).at_least(requests[name], nodes)]
    resource = next(iter([name for name in scarce if name in nowhere] or scarce or nowhere or short))
    free, size = fleet.free(resource), fleet.allocatable(resource)
    best, holders = family.snapshot.once(_nearest_to_fitting, resource, nodes)
    each_free = [f"{shown(resource, free.values[at])} on {name_of(fleet.nodes[at])}" for at in best if free.values[at]]
    spread = listed(each_free, free.at_least(1, nodes).bit_count())
    is_too_large = requests[resource] > size.most(nodes)
    shut = fleet.with_room(requests, placement.offering & ~placement.open)
    found = family.explain(
        Cause.NO_CAPACITY if scarce else Cause.FRAGMENTATION,
        placement.by_nodes if scarce else placement.by_pods,
        f"The nodes that suit it have too little {resource} free."
        if scarce
        else f"The nodes that suit it have enough {' and '.join(nowhere[:1] or short)} free in all, but no one has.",
        facts=[
            ("it needs", placement.needs(*([resource] if scarce or nowhere else short))),
            ("there are", f"{shown(resource, free.total(nodes))} free in all{': ' * bool(spread)}{spread}"),
            ("out of", f"{shown(resource, size.total(nodes))} on {counted(nodes.bit_count(), 'node')}" * bool(scarce)),
            ("largest", f"no such node has more than {shown(resource, size.most(nodes))}, even empty" * is_too_large),
            ("held by", "" if is_too_large else held_by(holders, resource) + _elsewhere(nodes)),
            ("tainted", f"{counted(shut.bit_count(), 'more node')} would have room" if shut else ""),
        ],
        blockers=() if is_too_large else tuple(subject for subject, _ in holders),
        evidence=[
            family.snapshot.cite(fleet.nodes[at], f"has {named(resource, free.values[at])} free") for at in best[:2]
        ],
        fixes=[_ask_for_less(placement, resource, nodes), _add_nodes(placement, next(size.descending(nodes)))],
        shared=f"{resource} {nodes:x}",
    )
    return surge_held(family, found) if _own_pod_is_in_the_way(placement, nodes) else found


def kept_away(placement: Placement, constraints: Sequence[Constraint]) -> Explanation:
    """Some nodes have room, and the constraints leave none of those."""
    fleet, family, roomy = placement.fleet, placement.family, placement.roomy
    blamed = min(constraints, key=lambda each: (each.allowed & roomy).bit_count())
    in_the_way = [pod for pod in blamed.pods[:200] if placement.open >> fleet.index[node_of(pod)] & 1] or blamed.pods[
        :200
    ]
    holders = ranked(Counter(families(family.snapshot).of(pod).subject for pod in in_the_way))
    model = fleet.nodes[next(members(roomy))]
    is_per_node = blamed.topology_key == HOSTNAME or not (blamed.field or blamed.topology_key)

    def drop(template: Obj) -> None:
        mapping(template, "spec", *blamed.field[:-1]).pop(blamed.field[-1], None)

    found = family.explain(
        Cause.POD_AFFINITY if blamed.field or blamed.topology_key else Cause.NO_CAPACITY,
        placement.by_nodes if blamed.pods and blamed.topology_key else placement.by_pods,
        f"Every node with room for it is ruled out by {blamed.text}.",
        facts=[
            ("it needs", placement.needs()),
            ("with room", listed(islice(fleet.names(roomy), 4), roomy.bit_count())),
            ("in the way", listed(f"{subject} ({counted(pods, 'pod')})" for subject, pods in holders)),
        ],
        blockers=tuple(subject for subject, _ in holders),
        evidence=[family.snapshot.cite(pod, f"is on {node_of(pod)}") for pod in in_the_way[:2]],
        fixes=[
            Fix(f"add {_nodes(placement.count)} like {name_of(model)}", (nodes_like(model, placement.count),))
            if is_per_node
            else None,
            Fix(f"make its {blamed.field[-1]} a preference", edit_template(family, placement.spec, drop))
            if blamed.field
            else None,
            None if blamed.field or is_per_node else Fix("move the pods that are in the way"),
        ],
        shared=blamed.text,
    )
    is_own = blamed.field != ("topologySpreadConstraints",) and family.subject in dict(holders)
    return surge_held(family, found) if is_own else found


def _nearest_to_fitting(
    snapshot: Snapshot, resource: str, nodes: NodeSet
) -> tuple[list[int], Sequence[tuple[Subject, int]]]:
    """The nodes with the most free, and who holds the rest of them."""
    fleet = snapshot.fleet
    best = list(islice(fleet.free(resource).descending(nodes), _NODES_LOOKED_INTO))
    held: Counter[Subject] = Counter()
    for pod in (pod for index in best for pod in fleet.pods_on[index]):
        held[families(snapshot).of(pod).subject] += fleet.held_by(pod).get(resource, 0)
    return best, ranked(held)


def _elsewhere(nodes: NodeSet) -> str:
    return f", on the {_NODES_LOOKED_INTO} emptiest nodes" * (nodes.bit_count() > _NODES_LOOKED_INTO)


def _ask_for_less(placement: Placement, resource: str, nodes: NodeSet) -> Fix | None:
    """The most that each pod could ask for, with all of them placed."""
    fleet = placement.fleet
    others = {name: value for name, value in placement.requests.items() if name != resource}
    free = fleet.free(resource)
    emptiest = [free.values[at] for at in islice(free.descending(fleet.with_room(others, nodes)), placement.count)]
    most = _largest_share(emptiest, placement.count)
    most = whole(most) if is_device(resource) else most - most % _step(resource)
    if not most or resource == PODS:
        return None
    changes = edit_template(placement.family, placement.spec, capping(resource, most))
    return Fix(f"ask for {named(resource, most)} a pod", changes)


def _largest_share(free: Sequence[int], count: int) -> int:
    low, high = 0, max(free, default=0)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if sum(each // middle for each in free) >= count else (low, middle - 1)
    return low


def _step(resource: str) -> int:
    return 100 if resource == "cpu" else 1000 << 20


def _add_nodes(placement: Placement, model: int) -> Fix:
    fleet, requests = placement.fleet, placement.requests
    node = fleet.nodes[model]
    each_takes = min(fleet.allocatable(name).values[model] // value for name, value in requests.items())
    count = -(-placement.count // max(1, each_takes))
    lacking = (named(name, value) for name, value in requests.items() if value > fleet.allocatable(name).values[model])
    kind = f"like {name_of(node)}" if each_takes else f"with {listed(lacking)}"
    return Fix(f"add {_nodes(count)} {kind}", (nodes_like(node, count, offering=requests),))


def _nodes(count: int) -> str:
    return "a node" if count == 1 else counted(count, "node")


def _own_pod_is_in_the_way(placement: Placement, nodes: NodeSet) -> bool:
    fleet = placement.fleet

    def would_fit(pod: Obj, index: int) -> bool:
        freed = {name: -value for name, value in fleet.held_by(pod).items()}
        return bool(nodes >> index & 1) and fleet.room_for(placement.requests, index, freed) > 0

    placed: Iterable[tuple[Obj, int | None]] = ((pod, fleet.index.get(node_of(pod))) for pod in placement.family.pods)
    return any(would_fit(pod, index) for pod, index in placed if index is not None)
