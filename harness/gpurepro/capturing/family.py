"""One piece of work: a workload with all that was made from it."""

from dataclasses import dataclass, field
from functools import cached_property

from gpurepro.causes.family import created
from gpurepro.causes.nodes.fleet import has_ended, node_of
from gpurepro.model import Key, Kind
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
        return [pod for pod in self.of_kind(POD) if not has_ended(pod) and not is_deleting(pod)]

    @cached_property
    def nodes(self) -> list[str]:
        """Where those pods are, a name for each that has a node."""
        return list(filter(None, map(node_of, self.pods)))

    @cached_property
    def created(self) -> str:
        return min(filter(None, map(created, self.members.values())), default="")
