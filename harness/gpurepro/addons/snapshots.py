"""Snapshots that know every installed component."""

from collections.abc import Callable, Iterable, Set
from functools import partial

from gpurepro.addons.registry import hooks, known_kinds
from gpurepro.causes.dumps import snapshot_from
from gpurepro.causes.fragments import Messages, from_fragments, keeping_messages, read_message
from gpurepro.causes.records import Explanation
from gpurepro.causes.snapshot import Snapshot
from gpurepro.dump import Dump, Event, LineFilter
from gpurepro.model import Graph


def snapshot_of_dump(dump: Dump) -> Snapshot:
    return snapshot_from(dump, known_kinds(), hooks("causes").values(), _message_reader())


def snapshot_of(graph: Graph, events: Iterable[Event] = (), listed: Set[str] | None = None) -> Snapshot:
    """`listed` names the kinds that the graph holds in full. None means all of them."""
    return Snapshot(
        graph, known_kinds(), hooks("causes").values(), read_message=_message_reader(), events=events, listed=listed
    )


def explain_fragments(dump: Dump) -> list[Explanation]:
    return from_fragments(dump, known_kinds(), _messages())


def keeping_components_messages(also: LineFilter) -> LineFilter:
    return keeping_messages(also, _messages())


def _messages() -> tuple[Messages, ...]:
    return tuple(hooks("messages").values())


def _message_reader() -> Callable[[str], Explanation | None]:
    return partial(read_message, messages=_messages())
