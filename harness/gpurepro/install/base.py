"""What an add-on provides, and what it may use of a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from gpurepro.artifacts import Artifacts, Recipe
from gpurepro.artifacts.tools import Need
from gpurepro.backends.base import Backend
from gpurepro.kube.api import Api
from gpurepro.kube.timers import Timer
from gpurepro.kube.waiting import REACT_SECONDS, Check, Observation
from gpurepro.objects import Obj
from gpurepro.stack import KUBERNETES, AddonSpec, Stack
from gpurepro.versions import Version

CANARY_PREFIX = "gpurepro-canary"


@dataclass(frozen=True)
class ManualStep:
    """What the harness did by hand to get past a point where the user's own apply would fail."""

    addon: str
    what: str
    """Such as `Deployment NAMESPACE/NAME`."""
    reason: str
    command: str
    """For the user to do the same."""


@dataclass(frozen=True)
class Requirement:
    """Another add-on that must be in the stack, and is installed first."""

    component: str
    versions: str
    because: str
    when: str = ""
    """The range of its own versions that need it."""


class ClusterAccess(Protocol):
    """A cluster, as the add-ons see it."""

    stack: Stack
    backend: Backend
    artifacts: Artifacts
    edits: list[str]
    manual_steps: list[ManualStep]
    cleanup: ExitStack

    @property
    def api(self) -> Api: ...

    @property
    def folder(self) -> Path: ...

    def wait_for(self, check: Check, what: str, timeout: float = REACT_SECONDS) -> Observation: ...

    def create(self, obj: Obj) -> Obj: ...

    def await_next_second(self) -> None: ...

    def attach(self, name: str, text: str) -> None: ...

    def new_events(self) -> list[Obj]: ...


@dataclass(frozen=True)
class Canary:
    """Harmless objects, and the check that a live controller has dealt with them."""

    objects: Sequence[Obj]
    reconciled: Check


class Installer(ABC):
    name: str
    recipe: Recipe
    """Its releases are the add-on's versions."""
    runs_in_cluster = True
    kubernetes: ClassVar[Mapping[str, str]] = {}
    """For a range of its versions, the releases of Kubernetes that it can run on."""
    releases = ""
    """The range of its versions that can be installed."""
    requires: tuple[Requirement, ...] = ()
    default_release: str | None = None
    """One that is known to work, for where a dump or a repository names none and the default stack has none."""
    older_release: str | None = None
    """One to suggest where the default release cannot run on a customer's Kubernetes."""
    guards_workloads = False
    """Its webhooks intercept other add-ons' pods, so it is installed after them."""
    settings: frozenset[str] = frozenset()
    """The keys of a stack file that it takes besides `version`."""
    stopped_queues: frozenset[str] = frozenset()
    """Work queues that it shuts down as it starts. Their metrics keep whatever was left in them."""
    heartbeats: ClassVar[Mapping[str, Obj]] = {}
    """By kind, a merge patch that removes what it rewrites when nothing has happened."""

    def kubernetes_range(self, version: Version) -> str:
        return ",".join(needed for versions, needed in self.kubernetes.items() if version.within(versions))

    def release_on(self, kubernetes: Version, usual: str) -> str:
        """For a guess: the usual release, or an older one where that cannot run."""
        fits = not usual or kubernetes.within(self.kubernetes_range(Version.parse(usual)))
        return usual if fits else self.older_release or usual

    @abstractmethod
    def needs(self, spec: AddonSpec, *, programs: bool) -> list[Need]:
        """`programs` is false where the node pulls images itself."""

    def check_spec(self, spec: AddonSpec, artifacts: Artifacts) -> None:  # noqa: B027
        """Raises BadInput for a file of the user's that cannot work, before any cluster starts."""

    def check_release(self, spec: AddonSpec, artifacts: Artifacts) -> None:  # noqa: B027
        """The same, once it is known which patch a minor stands for."""

    def conflicts(self, stack: Stack, artifacts: Artifacts) -> Iterator[str]:
        """Each reason why this release cannot work with the rest of the stack."""
        version, kubernetes = stack.version(self.name), stack.version(KUBERNETES)
        if not kubernetes.within(needed := self.kubernetes_range(version)):
            yield f"{self.name} {version} needs Kubernetes {needed}, and the stack has {kubernetes}"
        for each in self.requires:
            has = stack.version(each.component) if each.component in stack.addons else None
            if version.within(each.when) and not (has and has.within(each.versions)):
                needs = f"{self.name} {version} needs {each.component} {each.versions}"
                yield f"{needs}, since {each.because}, and the stack has {has or 'none'}"

    def rendered(self, spec: AddonSpec, artifacts: Artifacts) -> list[Obj]:
        """What the user's own apply or `helm template` gives, but for CRDs, before `config` and any edit of ours."""
        return []

    def definitions(self, cluster: ClusterAccess) -> list[Obj]:
        """Its CRDs and cluster-wide roles, which a cluster may start with, from a copy."""
        return []

    @abstractmethod
    def install(self, cluster: ClusterAccess) -> None:
        """Returns once its pods exist. `ready` tells when they run."""

    def upgrade(self, cluster: ClusterAccess) -> None:
        """To what `cluster.stack` now says, in place."""
        self.install(cluster)

    @abstractmethod
    def ready(self, cluster: ClusterAccess) -> Observation: ...

    def pods(self, cluster: ClusterAccess) -> list[Obj]:
        """Its controllers' pods. Deleting them restarts it."""
        return []

    def restart(self, cluster: ClusterAccess) -> None:
        """Has its pods replaced. It need not wait for the new ones."""
        for pod in self.pods(cluster):
            cluster.api.delete(pod)

    def end_old_lease(self, cluster: ClusterAccess) -> None:  # noqa: B027
        """Spares a new pod the wait for the lease of one that is gone."""

    def canary(self, cluster: ClusterAccess, name: str) -> Canary | None:
        return None

    def samples(self) -> list[Obj] | None:
        """For a rehearsal with no manifests, where one `sample` of each of its workload types will not do."""
        return None

    def modelled(self, cluster: ClusterAccess) -> list[str]:
        """What stands in here for something that it calls."""
        return []

    def metrics_ports(self, cluster: ClusterAccess) -> list[tuple[Obj, int]]:
        """Each pod whose work queues must be empty at rest, with the port of its metrics."""
        return []

    def batch_seconds(self, cluster: ClusterAccess) -> float:
        """The longest that it gathers changes before it acts on them, if that is over a second."""
        return 0

    def timers(self, objects: Sequence[Obj]) -> Iterator[Timer]:
        """What it has said, in these objects, that it will do later."""
        return iter(())

    def queued(self, objects: Sequence[Obj]) -> set[str]:
        """The uids of the workloads that it suspends and resumes itself."""
        return set()

    def warnings(self, cluster: ClusterAccess) -> list[str]:
        """What an upgrade left behind that may do harm later."""
        return []

    def unserved(self, cluster: ClusterAccess) -> list[Obj]:
        """Those of its manifests whose kind the cluster does not serve."""
        return []

    def effective_config(self, cluster: ClusterAccess) -> Obj | None:
        """Its settings with every default filled in, if the running controller tells them."""
        return None
