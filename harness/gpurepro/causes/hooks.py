"""What a component adds to an explanation. `Component.causes` refers to a `CauseHooks`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gpurepro.causes.family import Family
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.model import Kind


@dataclass(frozen=True)
class Gauge:
    """How much of one resource a queue or a pool of nodes has in use, in thousandths."""

    of: Subject
    resource: str
    size: int
    used: int
    part: str = ""
    """Such as a flavor."""
    waiting: int = 0
    reach: int = 0
    """The most that it could have by borrowing."""
    available: int = 0
    """What it could take now."""


@dataclass(frozen=True, kw_only=True)
class CauseHooks:
    """The functions get customers' objects, in which any field may be missing or of another shape."""

    stand_ins: tuple[Kind, ...] = ()
    """Kinds that stand for a workload in a queue. Each joins its owner's family, even where that is not shown."""
    holds: Callable[[Family], Explanation | None] | None = None
    """Why the component keeps back a workload that does not run. It is asked before the pods are looked at."""
    others: Callable[[Snapshot], Iterable[Explanation]] | None = None
    """The causes of its own objects that are no workloads."""
    gauges: Callable[[Snapshot], Iterable[Gauge]] | None = None
    """Its queues' use, to be drawn."""


def hooks_of(snapshot: Snapshot) -> list[CauseHooks]:
    return [each for each in snapshot.hooks if isinstance(each, CauseHooks)]
