"""Snapshots that know every installed component."""

from collections.abc import Iterable, Set

from gpurepro.addons.registry import hooks, known_kinds
from gpurepro.causes.snapshot import Snapshot
from gpurepro.dump import Dump, Event
from gpurepro.model import Graph


def snapshot_of_dump(dump: Dump) -> Snapshot:
    return Snapshot.of_dump(dump, known_kinds(), hooks("causes"), lambda _: None)


def snapshot_of(graph: Graph, events: Iterable[Event] = (), listed: Set[str] | None = None) -> Snapshot:
    """`listed` names the kinds that the graph holds in full. None means all of them."""
    return Snapshot(graph, known_kinds(), hooks("causes"), events=events, listed=listed)
