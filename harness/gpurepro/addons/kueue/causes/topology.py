"""Whether a rack, block or host has room for a pod set together."""

from collections import Counter
from typing import NamedTuple

from gpurepro.addons.kueue.causes.flavors import Assignment, topology_levels
from gpurepro.addons.kueue.causes.workloads import Demand
from gpurepro.addons.kueue.component import FLAVOR, GROUP, TOPOLOGY
from gpurepro.causes.amounts import PODS, devices_first, named
from gpurepro.causes.blockers import held_by, ranked
from gpurepro.causes.edits import edit_template, nodes_like
from gpurepro.causes.family import Family, families
from gpurepro.causes.nodes.sets import NodeSet, members
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.selectors import HOSTNAME, Requirement, equalities, required_terms
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.stages.placement import ASK_NODES
from gpurepro.causes.wording import counted, listed
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import NODE, POD
from gpurepro.objects import Obj, name_of


class _Domain(NamedTuple):
    name: str
    room: int
    """For how many of the pods."""
    nodes: NodeSet


def no_fit(family: Family, workload: Obj, assignment: Assignment) -> Explanation | None:
    """Each pod set is tried alone, so what this finds would not fit beside the others either."""
    snapshot = family.snapshot
    for demand, names in assignment.flavors if snapshot.fleet.nodes else ():
        flavors = [snapshot.graph.find(FLAVOR, name) or {} for name in names]
        if all(topology_levels(snapshot, each) for each in flavors):
            domains = [_domains(snapshot, demand, each) for each in flavors]
            if not any(each and each[0].room >= demand.count for each in domains):
                return _explained(family, workload, demand, flavors[0], domains[0])
    return None


def _explained(family: Family, workload: Obj, demand: Demand, flavor: Obj, domains: list[_Domain]) -> Explanation:
    snapshot, fleet = family.snapshot, family.snapshot.fleet
    level, requests = word(demand.topology, "required"), fleet.requests(demand.spec)
    resource = min(requests, key=devices_first)
    each = f" of {named(resource, requests[resource])}" if resource != PODS else ""
    rooms = listed((f"{domain.room} in {domain.name}" for domain in domains[:4]), len(domains))
    holders = snapshot.once(_holders, domains[0].nodes, resource) if domains else ()
    topology = word(flavor, "spec", "topologyName")
    fixes = []
    if level and sum(domain.room for domain in domains) >= demand.count:
        fixes.append(
            Fix(f"prefer one {level} instead of requiring it", edit_template(family, demand.spec, _preferring))
        )
    if domains and level != HOSTNAME:
        model, short = fleet.nodes[next(members(domains[0].nodes))], demand.count - domains[0].room
        more = nodes_like(model, short, offering=requests)
        fixes.append(Fix(f"add room for {counted(short, 'more pod')} to {domains[0].name}", (more,)))
    return family.explain(
        Cause.TOPOLOGY_NO_FIT,
        Confidence.CERTAIN
        if snapshot.lists(NODE, POD) and items(workload, "status", "conditions")
        else Confidence.LIKELY,
        f"No one {level} has room for all its pods."
        if level
        else f"The topology {topology} has too little room for it.",
        facts=[
            ("it needs", f"{counted(demand.count, 'pod')}{each}{f' in one {level}' * bool(level)}"),
            (
                "room for",
                rooms or f"none: no ready node of flavor {name_of(flavor)} suits it and has each level's label",
            ),
            ("held by", held_by(holders, resource)),
        ],
        blockers=tuple(subject for subject, _ in holders),
        evidence=[snapshot.cite(workload, f"asks for {counted(demand.count, 'pod')} in the topology {topology}")],
        fixes=fixes
        or [Fix(f"ask for less, or add nodes with the labels of flavor {name_of(flavor)} and its topology")],
        ask=ASK_NODES,
        where=Subject(TOPOLOGY.kind, "", topology),
    )


def _domains(snapshot: Snapshot, demand: Demand, flavor: Obj) -> list[_Domain]:
    """The roomiest first."""
    fleet, levels = snapshot.fleet, topology_levels(snapshot, flavor)
    always = equalities(mapping(flavor, "spec", "nodeLabels")) + tuple(Requirement(each, "Exists") for each in levels)
    tolerations = items(demand.spec, "tolerations") + items(flavor, "spec", "tolerations")
    nodes = fleet.matching([always])
    # Kueue looks at single nodes' taints and labels only where the lowest level is the host.
    if levels[-1] == HOSTNAME:
        nodes = fleet.tolerated(tolerations, nodes & fleet.matching(required_terms(demand.spec)))
    level = word(demand.topology, "required")
    keys = tuple(levels[: levels.index(level) + 1]) if level in levels else ()
    return snapshot.once(_room_by_domain, nodes, keys, tuple(fleet.requests(demand.spec).items()))


def _room_by_domain(
    snapshot: Snapshot, nodes: NodeSet, keys: tuple[str, ...], requests: tuple[tuple[str, int], ...]
) -> list[_Domain]:
    fleet, asked = snapshot.fleet, dict(requests)
    roomy = fleet.with_room(asked, nodes)
    found = (
        _Domain(name, sum(fleet.room_for(asked, index) for index in members(each & roomy)), each)
        for name, each in snapshot.once(_split, nodes, keys).items()
    )
    return sorted(found, key=lambda each: -each.room)


def _split(snapshot: Snapshot, nodes: NodeSet, keys: tuple[str, ...]) -> dict[str, NodeSet]:
    domains: dict[str, NodeSet] = {}
    for index in members(nodes):
        name = ",".join(f"{key}={snapshot.fleet.labels[index][key]}" for key in keys) or "the flavor's nodes"
        domains[name] = domains.get(name, 0) | 1 << index
    return domains


def _holders(snapshot: Snapshot, nodes: NodeSet, resource: str) -> tuple[tuple[Subject, int], ...]:
    fleet = snapshot.fleet
    held: Counter[Subject] = Counter()
    for pod in (pod for index in members(nodes) for pod in fleet.pods_on[index]):
        held[families(snapshot).of(pod).subject] += fleet.held_by(pod).get(resource, 0)
    return ranked(held)


def _preferring(template: Obj) -> None:
    marks = mapping(template, "metadata", "annotations")
    if level := marks.pop(f"{GROUP}/podset-required-topology", None):
        marks[f"{GROUP}/podset-preferred-topology"] = level
