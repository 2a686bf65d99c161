"""What a component adds to a drill. `Component.operations` refers to a `DrillHooks`.

An operation only says what to write, and a hook only reads objects, so neither needs a cluster.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from gpurepro.model.component import KnownKinds
from gpurepro.model.graph import Graph, Key
from gpurepro.model.workload import Path, PodSet, WorkloadType
from gpurepro.objects import Obj
from gpurepro.text import count


@dataclass(frozen=True)
class Step:
    """One operation on one target. It names no node and no generated pod, so it means the same on any cluster."""

    operation: str
    target: str
    """A workload, as `Job batch/train`, or a component. An operation on a node or a queue takes that workload's."""
    pod: str = ""
    """`last`, in the order of names and indexes. Otherwise an operation on a pod takes the first."""
    value: str = ""
    with_next: bool = False
    """The next step follows at once, with no rest between them."""

    def __str__(self) -> str:
        which = f"pod={self.pod}" if self.pod else ""
        return " ".join(filter(None, (self.operation, self.target.rpartition(" ")[2], which, self.value)))


class Topic(StrEnum):
    POD = "pods"
    WORKLOAD = "workload"
    QUEUE = "queue"
    NODE = "nodes"
    CONTROLLER = "controllers"


@dataclass(frozen=True)
class Exercise:
    """Steps that begin on the platform as it started, and that undo whatever can be undone."""

    topic: Topic
    steps: tuple[Step, ...]
    about: str = ""
    """A queue, say, where one such exercise for it is enough, whichever workload is its target."""
    brief: bool = False
    """It is among the few that a rehearsal has time for."""
    alone: bool = False
    """It proves little if the same is done at that time to a workload that shares its quota."""
    once_a_queue: bool = False
    """In a rehearsal, one workload does it for its whole queue."""

    def __str__(self) -> str:
        return ", ".join(map(str, self.steps))


# What an operation writes


@dataclass(frozen=True)
class Edit:
    obj: Obj
    values: Mapping[Path, Any]
    """None removes a field."""
    subresource: str = ""


@dataclass(frozen=True)
class Create:
    obj: Obj


@dataclass(frozen=True)
class Apply:
    obj: Obj


@dataclass(frozen=True)
class Delete:
    obj: Obj
    orphan: bool = False
    """What it owns stays, until the step is undone."""
    at_once: bool = False
    """With no grace period."""
    replacement: Obj | None = None
    """What undoing the step creates."""


@dataclass(frozen=True)
class Drain:
    obj: Obj


@dataclass(frozen=True)
class Restart:
    component: str


class Plugin(StrEnum):
    """What the real node's device plugin does."""

    FAIL_GPU = "report a GPU as unhealthy"
    STOP = "stop"
    START = "start again"


Write = Edit | Create | Apply | Delete | Drain | Restart | Plugin


@dataclass(frozen=True)
class Subject:
    """A workload among the objects around it: its manifests when a drill is planned, and a cluster's as it runs."""

    workload: Obj
    graph: Graph
    kinds: KnownKinds
    queue: str = ""

    @property
    def type(self) -> WorkloadType:
        known = self.kinds.workload_type(self.workload)
        if known is None:
            raise LookupError(f"{Key.of(self.workload)} is no workload")
        return known

    @property
    def pod_sets(self) -> list[PodSet]:
        return self.type.pod_sets(self.workload, self.graph)

    def step(self, operation: str, *, pod: str = "", value: object = "", with_next: bool = False) -> Step:
        return Step(operation, str(Key.of(self.workload)), pod, str(value), with_next)


@dataclass(frozen=True)
class Scene(Subject):
    """A step about to be taken. Where its target does not exist, `workload` is the manifest."""

    manifest: Obj = field(default_factory=dict)
    exists: bool = True
    pod: str = ""
    value: str = ""


@dataclass(frozen=True)
class Operation:
    name: str
    writes: Callable[[Scene], Sequence[Write]]
    """Nothing, where it does not apply."""
    undo: str = ""
    """The name of the step that takes those writes back."""
    ends_pods: bool = False
    """A workload may end of it, as its spec has it."""
    reaches: Callable[[Scene], Iterable[Obj]] = lambda _: ()
    """Objects whose workloads it is meant to disturb, besides its target and those that it writes."""
    needs_target: bool = True
    evicts: bool = False
    """It makes a queue take back what it had admitted."""


# What the rules are told


class Fit(StrEnum):
    """Whether something that waits could go ahead, by the sums."""

    FITS = "fits"
    NO_ROOM = "no room"
    """Others use the quota or the nodes, or are ahead of it."""
    NOWHERE = "nowhere"
    """Nothing would take it, even if empty."""
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Entry:
    """A place in a queue. It belongs to the workloads that own its object."""

    key: str
    queue: str
    asked_pods: int
    reserved_pods: int = 0
    devices: dict[str, int] = field(default_factory=dict)
    """The extended resources that are reserved for those pods, in thousandths."""
    admitted: bool = False
    priority: int = 0
    usage: dict[str, dict[str, int]] = field(default_factory=dict)
    """All that is reserved, by flavor and then by resource."""
    conditions: tuple[str, ...] = ()
    """Those that are true."""
    fit: Fit = Fit.UNKNOWN
    is_shared: bool = False
    """It is a bare pod's part of an entry that a group of them has."""
    is_out_of_time: bool = False
    """It has run for as long as it was allowed to."""


@dataclass(frozen=True)
class Tally:
    """Something that a status says, beside the range that the objects allow."""

    of: str
    field: str
    says: int
    least: int
    most: int | None
    counted: str
    """What the objects show, such as `it has 2 ready pods`."""

    @classmethod
    def exact(cls, obj: Obj, field: str, says: int, counted: int, noun: str) -> "Tally":
        return cls(str(Key.of(obj)), field, says, counted, counted, f"it has {count(counted, noun)}")

    @property
    def agrees(self) -> bool:
        return self.least <= self.says and (self.most is None or self.says <= self.most)


@dataclass(frozen=True)
class Queue:
    key: str
    counts: dict[str, int] = field(default_factory=dict)
    conditions: tuple[str, ...] = ()
    tallies: tuple[Tally, ...] = ()
    excess: str = ""
    """How its reservations exceed the quota that it can have, if they do."""
    overdrawn: tuple[tuple[str, str], ...] = ()
    """Each flavor and resource in which they do."""

    def is_overdrawn_by(self, entry: Entry) -> bool:
        """Where the resources are not told, or a group shares them, any entry may be to blame."""
        is_to_blame = any(resource in entry.usage.get(flavor, ()) for flavor, resource in self.overdrawn)
        return bool(self.excess) and (is_to_blame or entry.is_shared or not self.overdrawn)


@dataclass(frozen=True, kw_only=True)
class DrillHooks:
    operations: Sequence[Operation] = ()
    exercises: Callable[[Subject], Iterable[Exercise]] = lambda _: ()
    """For one workload of each shape, of any kind."""
    queue_of: Callable[[Obj], str] = lambda _: ""
    """The queue that a workload names."""
    pool_of: Callable[[Subject], str] = lambda _: ""
    """The same for all workloads that can take quota from one another."""
    entries: Callable[[Graph], Iterable[tuple[Obj, Entry]]] = lambda _: ()
    """Those that have not finished, each with its object."""
    queues: Callable[[Graph], Iterable[Queue]] = lambda _: ()
    tallies: Callable[[Obj, Graph], Iterable[Tally]] = lambda _obj, _graph: ()
    """It is asked of each workload, and of each that a workload owns."""
