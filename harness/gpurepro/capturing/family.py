"""One piece of work: a workload with all that was made from it."""

from dataclasses import dataclass, field
from functools import cached_property

from gpurepro.model import Key, Kind
from gpurepro.model.fields import word
from gpurepro.model.kinds import POD
from gpurepro.objects import Obj, is_deleting


@dataclass
class Family:
    head: Key
    """What is replayed, or else the topmost owner, which may be missing from the dump."""
    replayable: bool
    members: dict[Key, Obj] = field(default_factory=dict)

    def of_kind(self, kind: Kind) -> list[Obj]:
        return [obj for key, obj in self.members.items() if key[:2] == kind.group_kind]

    @cached_property
    def pods(self) -> list[Obj]:
        """Those that have not ended."""
        pods = self.of_kind(POD)
        return [
            pod for pod in pods if word(pod, "status", "phase") not in ("Succeeded", "Failed") and not is_deleting(pod)
        ]

    @cached_property
    def nodes(self) -> list[str]:
        """Where those pods are, a name for each that has a node."""
        return list(filter(None, (word(pod, "spec", "nodeName") for pod in self.pods)))

    @cached_property
    def created(self) -> str:
        return min(
            filter(None, (word(obj, "metadata", "creationTimestamp") for obj in self.members.values())), default=""
        )
