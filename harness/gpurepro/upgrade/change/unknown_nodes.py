"""What derived nodes would hide: they have no taints, and grow with what is asked of them."""

from collections.abc import Iterator, Sequence

from gpurepro.addons.registry import known_kinds
from gpurepro.causes.amounts import ONE, amounts, is_device, pod_requests
from gpurepro.causes.selectors import Requirement, Taint, required_terms, tolerates
from gpurepro.model import Graph, Key
from gpurepro.model.fields import items, word
from gpurepro.objects import Obj
from gpurepro.replay.loading import pod_sets_of
from gpurepro.upgrade.change.manifests import Change, Unmet
from gpurepro.upgrade.findings import Listed
from gpurepro.upgrade.names import key_of

_DEVICES_OF_A_COMMON_NODE = 8 * ONE
# Taints that pass, or are on nodes that take no ordinary work.
_NOT_OF_A_POOL = ("node.kubernetes.io/", "node-role.kubernetes.io/", "CriticalAddonsOnly")


def lost_tolerations(change: Change) -> Iterator[Unmet]:
    """A toleration in FROM is taken to show a taint on the nodes that it is for."""
    before, after = change.graphs
    is_workload = known_kinds().is_workload
    known = {taint for obj in before for each in _tolerations(obj, before).values() for taint in _taints(each)}
    gained: dict[bool, list[Obj]] = {True: [], False: []}
    lost: list[tuple[Obj, Taint, list[Taint]]] = []
    for obj in after:
        was = _tolerations(old, before) if (old := before.get(Key.of(obj))) else {}
        if is_workload(obj) and (not old or _moves(_selected(old, before), _selected(obj, after))):
            continue
        for part, now in _tolerations(obj, after).items():
            gained[is_workload(obj)] += (new := [each for each in now if each not in was.get(part, ())])
            strangers = [taint for taint in _taints(new) if taint not in known]
            lost += [(obj, taint, strangers) for taint in _taints(was.get(part, ())) if not tolerates(now, taint)]
    for obj, taint, strangers in lost:
        if tolerates(gained[not is_workload(obj)], taint):  # it moved between the pods and their flavor or class
            continue
        # A toleration of any value does not show which value the taint has.
        if instead := [each for each in strangers if taint.value or each.key != taint.key]:
            reason = f"it tolerates {instead[0]} in place of {taint}, and nothing shows that a node has that taint"
            yield Unmet(Key.of(obj), Listed.STUCK, reason, stops_pods=False)
        else:
            reason = f"it no longer tolerates {taint}; give `nodes`, with their taints"
            yield Unmet(Key.of(obj), Listed.UNTESTED, reason, stops_pods=False)


def outgrown_nodes(change: Change, nodes: Sequence[Obj]) -> Iterator[Unmet]:
    """`nodes` are FROM's, each of which holds all of its pods."""
    largest = amounts(nodes[0], "status", "allocatable") if nodes else {}
    for workload in filter(known_kinds().is_workload, change.changed):
        for each in pod_sets_of(workload, change.graphs[1]):
            for name, asked in pod_requests(each.spec).items():
                if name in largest and asked > max(largest[name], _DEVICES_OF_A_COMMON_NODE * is_device(name)):
                    reason = f"one pod now asks for more {name} than all of FROM's together; give `nodes`"
                    yield Unmet(key_of(workload), Listed.UNTESTED, reason, stops_pods=False)


def _selected(workload: Obj, manifests: Graph) -> set[Requirement]:
    return {rule for each in pod_sets_of(workload, manifests) for term in required_terms(each.spec) for rule in term}


def _moves(before: set[Requirement], after: set[Requirement]) -> bool:
    """To other nodes, with other taints."""
    return bool(before - after and after - before)


def _tolerations(obj: Obj, manifests: Graph) -> dict[str, list[Obj]]:
    """By pod set. A flavor or a runtime class adds its own to pods."""
    if known_kinds().is_workload(obj):
        return {each.name: items(each.spec, "tolerations") for each in pod_sets_of(obj, manifests)}
    return {"": [*items(obj, "spec", "tolerations"), *items(obj, "scheduling", "tolerations")]}


def _taints(tolerations: Sequence[Obj]) -> list[Taint]:
    named = (
        Taint(word(each, "key"), word(each, "value"), word(each, "effect") or "NoSchedule") for each in tolerations
    )
    return [
        each
        for each in named
        if each.key and not each.key.startswith(_NOT_OF_A_POOL) and each.effect != "PreferNoSchedule"
    ]
