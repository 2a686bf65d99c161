"""What a component tells a rehearsal, as the target of `Component.upgrade`. No hook needs a cluster."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gpurepro.model import Graph, Kind
from gpurepro.objects import Obj
from gpurepro.results.rehearsal import Action, Concern
from gpurepro.stack import Stack


@dataclass(frozen=True)
class Settings:
    """A component's, on one side of an upgrade."""

    stack: Stack
    effective: Obj
    """As the running controller tells them."""
    written: Sequence[Obj] = ()
    """What the user gives: Helm's values, and each configuration."""


@dataclass(frozen=True)
class Consequences:
    touching: Sequence[str] = ()
    """The top-level settings whose change bears on these workloads."""
    harm: Sequence[Concern] = ()
    actions: Sequence[Action] = ()


class UpgradeHooks:
    def references(self, obj: Obj) -> Iterable[tuple[Kind, str]]:
        """Its own objects that an object of any kind names, and cannot work without."""
        return ()

    def resumes(self, workload: Obj) -> bool:
        """Whether it will start this workload, which was submitted as suspended."""
        return False

    def with_samples(self, stack: Stack, samples: list[Obj]) -> list[Obj]:
        """For a stack with no manifests: the sample workloads, changed and added to so that they make use of it."""
        return samples

    def consequences(self, before: Settings, after: Settings, manifests: Graph, live: Graph) -> Consequences:
        """Of a change of its settings, for TO's manifests. `live` is the cluster before the upgrade."""
        return Consequences()
