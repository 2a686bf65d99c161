"""The one place that knows a kind of workload, as a `WorkloadType`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from gpurepro.model.fields import mapping
from gpurepro.model.graph import Graph
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj, dig

Path = tuple[str | int, ...]
EACH = "*"
"""In a path, every item of a list or value of a mapping."""


class State(StrEnum):
    WAITING = "waiting"
    """Also where it asks for no pods, or is being deleted."""
    RUNNING = "running"
    """All that it asks for is ready."""
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"

    @property
    def has_ended(self) -> bool:
        return self in (State.SUCCEEDED, State.FAILED)


@dataclass(frozen=True)
class PodSet:
    """Like pods, from one template."""

    name: str
    template: Obj
    """With `metadata` and `spec`."""
    path: Path | None
    """Of the template in the workload. None where it lies in another object."""
    count: int
    """Of pods, in all groups together, once the workload is not suspended."""
    group_size: int = 1
    """How many pods start and restart together, those of other sets included."""

    @classmethod
    def at(cls, workload: Obj, path: Path, count: int, *, name: str = "main", group_size: int = 1) -> "PodSet":
        return cls(name, mapping(workload, *path), path, count, group_size)

    @property
    def spec(self) -> Obj:
        return mapping(self.template, "spec")


def without_status(obj: Obj) -> Obj:
    return {key: value for key, value in obj.items() if key != "status"}


@dataclass(frozen=True, kw_only=True)
class WorkloadType:
    """Its functions also get customers' objects, in which any field may be missing or of another shape."""

    kind: Kind
    pod_sets: Callable[[Obj, Graph], list[PodSet]]
    state: Callable[[Obj], State]
    sample: Callable[[str], Obj]
    """A small workload of that name that asks for a GPU, with its pods labelled `app=NAME`."""
    suspend: Path | None = None
    counts: tuple[Path, ...] = ()
    """The fields that scale it."""
    as_submitted: Callable[[Obj], Obj] = without_status
    """Without what its own controller wrote."""

    def pod_count(self, workload: Obj, graph: Graph) -> int:
        return sum(each.count for each in self.pod_sets(workload, graph))

    def is_suspended(self, workload: Obj) -> bool:
        return self.suspend is not None and dig(workload, *self.suspend) is True


def paths_in(value: Any, pattern: Path) -> list[Path]:
    """The pattern with each `EACH` filled in, in every way that the value allows."""
    if EACH not in pattern:
        return [pattern]
    at = pattern.index(EACH)
    inner = dig(value, *pattern[:at])
    steps = range(len(inner)) if isinstance(inner, list) else inner if isinstance(inner, dict) else ()
    return [(*pattern[:at], step, *rest) for step in steps for rest in paths_in(inner[step], pattern[at + 1 :])]
