"""Whether a workload has its cause among some objects, by the sums alone."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from gpurepro.addons.snapshots import snapshot_of
from gpurepro.capturing.fields import replaced
from gpurepro.causes.explaining import explain_one
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.words import Cause
from gpurepro.model import Graph, Key
from gpurepro.model.fields import items
from gpurepro.model.kinds import RESOURCE_QUOTA
from gpurepro.model.workload import without_status
from gpurepro.objects import Obj


class Verdict(NamedTuple):
    """What must stay the same. Work that waits for others is not the same as work that could never run."""

    cause: Cause
    where: Subject | None
    is_blocked: bool

    @classmethod
    def of(cls, found: Explanation) -> "Verdict":
        return cls(found.cause, found.where, any(each != found.subject for each in found.blockers))


def verdict_among(objects: Iterable[Obj], member: Key, listed: Set[str]) -> Verdict | None:
    graph = Graph(map(_silent, objects))
    found = (obj := graph.get(member)) and explain_one(snapshot_of(graph, listed=listed), obj)
    return Verdict.of(found) if found else None


def _silent(obj: Obj) -> Obj:
    """Messages and totals speak of the whole cluster, and would hold whatever was left out."""
    if obj["kind"] == RESOURCE_QUOTA.kind:
        return without_status(obj)
    if not (conditions := items(obj, "status", "conditions")) or obj["kind"] == "Node":
        return obj
    return dict(replaced(obj, ("status", "conditions"), [each | {"message": ""} for each in conditions]))
