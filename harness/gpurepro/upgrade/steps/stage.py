"""What the steps share."""

from dataclasses import dataclass, field

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster import Cluster
from gpurepro.cluster.timeline import Timeline
from gpurepro.kube.waiting import START_SECONDS
from gpurepro.model import Key
from gpurepro.objects import Obj
from gpurepro.replay.settling import NoRest, settle
from gpurepro.upgrade.history import Asked, History, Moment
from gpurepro.upgrade.steps.looking import moment_of


@dataclass
class Stage:
    cluster: Cluster
    history: History
    timeline: Timeline
    held: dict[Key, Obj] = field(default_factory=dict)
    """The manifests that the cluster took, each in the form that it last took."""
    served: set[tuple[str, str]] = field(default_factory=set)
    """The groups and kinds that FROM served."""

    @property
    def workloads(self) -> list[Obj]:
        return list(filter(known_kinds().is_workload, self.held.values()))

    def at_rest(self, step: str, asked: dict[str, Asked] | None = None, patience: float = START_SECONDS) -> Moment:
        """A cluster that does not come to rest is looked at all the same."""
        try:
            settle(self.cluster, self.workloads, patience=patience)
        except NoRest as error:
            return self.look(step, asked).model_copy(update={"unrest": str(error)})
        return self.look(step, asked)

    def look(self, step: str, asked: dict[str, Asked] | None = None) -> Moment:
        return moment_of(self.cluster, list(self.held.values()), step).model_copy(update={"asked": asked or {}})
