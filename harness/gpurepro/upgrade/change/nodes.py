"""The nodes of a rehearsal. Derived ones come from FROM, so that a typo in TO never gets a node of its own."""

from collections.abc import Sequence

from gpurepro.addons.registry import known_kinds
from gpurepro.backends.nodes import nodes_of
from gpurepro.model import Key
from gpurepro.model.fields import quantity
from gpurepro.objects import Obj
from gpurepro.replay import OwnManifests, with_fitting_nodes
from gpurepro.stack import KUBERNETES, NodePool, Stack
from gpurepro.upgrade.change.manifests import Change
from gpurepro.upgrade.names import key_of


def derived_pools(stack: Stack, objects: Sequence[Obj]) -> tuple[NodePool, ...]:
    return with_fitting_nodes(stack.model_copy(update={"nodes": None}), OwnManifests(list(objects))).nodes or ()


def nodes_in(pools: Sequence[NodePool], stack: Stack) -> list[Obj]:
    return [node for pool in pools for node in nodes_of(pool, stack.version(KUBERNETES))]


def pools_for(stack: Stack, change: Change, unmet: set[Key]) -> tuple[NodePool, ...]:
    """FROM's, with room for what TO scales up. Only workloads that FROM has not get nodes of another sort."""
    is_workload = known_kinds().is_workload
    grown = [obj for obj in filter(is_workload, change.changed) if key_of(obj) not in unmet]
    old = derived_pools(stack, [*change.before.values(), *grown])
    if not any(map(is_workload, change.added)):
        return old
    new = derived_pools(stack, [*(obj for obj in change.before.values() if not is_workload(obj)), *change.added])
    new = tuple(pool.model_copy(update={"name": f"added-{number}"}) for number, pool in enumerate(new, 1))
    return (*_with_room_for(old, new), *_with_room_for(new, old))


def _with_room_for(pools: Sequence[NodePool], others: Sequence[NodePool]) -> list[NodePool]:
    """The pods of either may land on both."""
    more = others[0].resources if others else {}
    return [
        pool.model_copy(
            update={
                "resources": {n: str(int(quantity(a) + quantity(more.get(n, 0)))) for n, a in pool.resources.items()}
            }
        )
        for pool in pools
    ]
