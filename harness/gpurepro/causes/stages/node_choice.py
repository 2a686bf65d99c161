"""A pod that no node would take even if it were empty: for its labels, what it offers, or its taints."""

from itertools import chain, islice

from gpurepro.causes.amounts import named
from gpurepro.causes.edits import edit_template, nodes_like, patch, renaming, selecting, tolerating
from gpurepro.causes.nodes.fleet import CORDON, LOST_KEYS
from gpurepro.causes.nodes.sets import NodeSet, members
from gpurepro.causes.records import Explanation, Fix
from gpurepro.causes.selectors import HOSTNAME, NODE_NAME, Requirement, Taint, spelled_terms, tolerates
from gpurepro.causes.stages.placement import Placement, is_special
from gpurepro.causes.wording import counted, listed, nearest
from gpurepro.causes.words import Cause
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import name_of

_NODES_LOOKED_AT = 20


def no_labels(placement: Placement) -> Explanation:
    fleet, family, term = placement.fleet, placement.family, next(iter(placement.terms), ())
    unmet = next((each for each in term if not fleet.meeting(each)), None)
    blamed = unmet or next((each for each in term if fleet.matching([_without(term, each)])), None)
    key = blamed.key if blamed else ""
    rest = fleet.matching([_without(term, blamed)]) if blamed else 0
    values = [value for value, nodes in islice(fleet.by_label(key).items(), 200) if unmet or nodes & rest]
    usable = fleet.with_room(placement.requests, fleet.tolerated(placement.tolerations, rest))
    wanted = blamed.values[0] if blamed and blamed.operator == "In" and blamed.values else None
    meant = nearest(wanted, values, 0.75) if wanted else ""
    has_key = f"the nodes' {key} is {listed(sorted(values))}" if values else f"no node has the label {key}"
    fixes = []
    if meant:
        fixes.append(Fix(f"ask for {key}={meant}", edit_template(family, placement.spec, selecting(key, meant))))
    if wanted and usable and key not in (HOSTNAME, NODE_NAME):
        node = fleet.nodes[next(members(usable))]
        label = patch(node, {"metadata": {"labels": {key: wanted}}})
        fixes.append(Fix(f"give a node the label {key}={wanted}, such as {name_of(node)}", (label,)))
    if blamed:
        fixes.append(Fix(f"stop asking for {blamed}", edit_template(family, placement.spec, selecting(key, None))))
    return family.explain(
        Cause.NODE_SELECTOR,
        placement.by_nodes,
        "No node has the labels that it asks for.",
        facts=[("it needs", f"a node{placement.with_labels}"), ("there are", has_key if key else "")],
        evidence=[f"{counted(len(fleet.nodes), 'node')} read, and none with {spelled_terms(placement.terms)}"],
        fixes=fixes or [Fix("add a node with those labels")],
        shared=spelled_terms(placement.terms),
    )


def not_advertised(placement: Placement) -> Explanation:
    fleet, family, labelled = placement.fleet, placement.family, placement.labelled
    special = list(filter(is_special, placement.requests))
    resource = next((each for each in special if not fleet.allocatable(each).total(labelled)), special[-1])
    offered = [each for each in sorted(fleet.resources) if is_special(each) and fleet.allocatable(each).total(labelled)]
    sample = [fleet.nodes[index] for index in islice(members(labelled), _NODES_LOOKED_AT)]
    withdrawn = [name_of(each) for each in sample if resource in mapping(each, "status", "allocatable")]
    elsewhere = fleet.allocatable(resource).at_least(1, fleet.all & ~labelled)
    meant = "" if withdrawn else nearest(resource, set(offered) - set(special))
    total = {each: named(each, fleet.allocatable(each).total(labelled)) for each in offered}
    added = nodes_like(sample[0], 1, offering={resource: placement.requests[resource] * placement.count})
    return family.explain(
        Cause.RESOURCE_NOT_ADVERTISED,
        placement.by_nodes,
        f"No node{placement.with_labels} offers {resource}{' with the rest' * (resource in offered)}.",
        facts=[
            ("it needs", placement.needs(resource)),
            ("on offer", listed(total.values()) or "no device at all"),
            (
                "at zero",
                (withdrawn and f"{listed(withdrawn)}: a device plugin is down, or finds no healthy device") or "",
            ),
            ("elsewhere", f"{counted(elsewhere.bit_count(), 'other node')} with it" if elsewhere else ""),
        ],
        evidence=[
            family.snapshot.cite(each, f"has no {resource} allocatable")
            for each in sample[:1]
            if resource not in offered
        ],
        fixes=[
            Fix(f"ask for {meant}", edit_template(family, placement.spec, renaming(resource, meant)))
            if meant
            else None,
            Fix(f"have the device plugin advertise {resource}, or add a node that offers it", (added,)),
        ],
        shared=resource + placement.with_labels,
    )


def tainted(placement: Placement, nodes: NodeSet) -> Explanation:
    """These nodes would suit it, but for their taints."""
    fleet, family = placement.fleet, placement.family
    nodes = fleet.with_room(placement.requests, nodes) or fleet.large_enough(placement.requests, nodes) or nodes
    barring = {
        index: [each for each in fleet.taints.on[index] if not tolerates(placement.tolerations, each)]
        for index in islice(members(nodes), _NODES_LOOKED_AT)
    }
    index = min(barring, key=lambda at: len(barring[at]))
    node, taints = fleet.nodes[index], barring[index]
    in_the_way = list(dict.fromkeys(chain(taints, *barring.values())))[:4]
    is_lost = any(each.key in LOST_KEYS for each in taints)
    lasting = [each for each in taints if not each.key.startswith("node.kubernetes.io/")]
    kept = [each for each in items(node, "spec", "taints") if word(each, "key") not in {taint.key for taint in taints}]
    cleared = (patch(node, {"spec": {"unschedulable": None, "taints": kept}}),)
    if is_lost:
        fixes = [Fix(f"repair or replace {name_of(node)}", (nodes_like(node, placement.count),))]
    elif taints == [CORDON]:
        fixes = [Fix(f"uncordon {name_of(node)}", cleared)]
    elif lasting == taints:
        fixes = [
            Fix(f"tolerate {listed(taints)}", edit_template(family, placement.spec, tolerating(taints))),
            Fix(f"take that taint off {name_of(node)}", cleared),
        ]
    else:
        fixes = [Fix(f"end what has left {name_of(node)} {listed(map(_as_state, taints))}", cleared)]
    states = "; ".join(
        f"{_as_state(each)}: {_names(placement, nodes & fleet.taints.nodes[each])}" for each in in_the_way
    )
    full = placement.open.bit_count()
    return family.explain(
        Cause.NODE_LOST if is_lost else Cause.NODE_TAINT,
        placement.by_pods if fleet.large_enough(placement.requests, placement.open) else placement.by_nodes,
        f"The nodes that {'have room for' if full else 'suit'} it are {listed(dict.fromkeys(map(_as_state, taints)))}.",
        facts=[
            ("it needs", placement.needs()),
            ("nodes", states),
            ("besides", f"{counted(full, 'node')} without room for it" if full else ""),
        ],
        evidence=[family.snapshot.cite(node, f"is {listed(map(_as_state, taints))}, which it does not tolerate")],
        fixes=fixes,
        shared=f"{listed(taints)} {name_of(node)}",
    )


def _as_state(taint: Taint) -> str:
    return "cordoned" if taint == CORDON else "not ready" if taint.key in LOST_KEYS else f"tainted {taint}"


def _names(placement: Placement, nodes: NodeSet) -> str:
    return listed(islice(placement.fleet.names(nodes), 4), nodes.bit_count())


def _without(term: tuple[Requirement, ...], requirement: Requirement) -> tuple[Requirement, ...]:
    return tuple(each for each in term if each != requirement)
