"""What every backend does, and the capabilities that only some have."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, NamedTuple, NoReturn

from gpurepro.artifacts import Artifacts
from gpurepro.artifacts.tools import Need
from gpurepro.backends.supervisor.layout import NODE_ADDRESS
from gpurepro.errors import ComponentDied, GpureproError, LacksCapability
from gpurepro.kube.api import Api
from gpurepro.kube.waiting import REACT_SECONDS, Check, Observation, wait_until
from gpurepro.model.kinds import CRD, Kind
from gpurepro.objects import Obj
from gpurepro.stack import KubernetesSpec
from gpurepro.versions import Version

CONTROLLERS = ("kube-controller-manager", "kube-scheduler")
_KILLED = (-9, 137)
# How a controller ends when a busy machine has kept it from renewing its lease.
_LOST_LEASE = re.compile("leader ?election lost", re.IGNORECASE)
SCRIPT_ADDRESS = NODE_ADDRESS


class Capability(StrEnum):
    PAUSE = "pause a pod's process"
    KUBELET = "restart the kubelet"
    DEVICE_PLUGIN = "run a fake device plugin"
    SLOW_PULL = "make a pull slow"
    CERTIFICATE = "issue a webhook's certificate"
    SCRIPT = "run a script beside the control plane"
    UPGRADE = "upgrade Kubernetes in place"


class BackendUnusable(GpureproError):
    """This machine cannot run the backend."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}\n  fix: {fix}")
        self.problem, self.fix = problem, fix


@dataclass(frozen=True)
class Image:
    """An add-on's official image, and how to stand it up from artifacts where there is no container runtime."""

    reference: str
    namespace: str
    """Only pods there run the real programs."""
    programs: Mapping[str, Path]
    """Path inside the container to file. The first is the entrypoint, and nothing else can be a command."""
    folders: Mapping[str, Path] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    shell: bool = False
    """The programs call /bin/sh themselves."""


@dataclass(frozen=True)
class Death:
    name: str
    exit_code: int
    log_tail: str
    is_container: bool


@dataclass(frozen=True)
class DevicePlugin:
    resource: str
    advertises: int
    grants: int
    numa_nodes: int = 0
    one_each: bool = False
    """It refuses a container more than one, as NVIDIA's does for shared GPUs with `failRequestsGreaterThanOne`."""


class Tally(NamedTuple):
    """Of one kind's objects. Any write raises `latest`, and any deletion lowers `objects`."""

    objects: int = 0
    latest: int = 0
    """The greatest resourceVersion."""


class Backend(ABC):
    """One cluster. Its credentials and other files go in `folder`, which only this user can read."""

    name: ClassVar[str]
    capabilities: ClassVar[frozenset[Capability]]
    runs_artifacts: ClassVar[bool] = True
    """Add-ons run from programs in the cache. Otherwise the node pulls their images."""
    not_yet_run: ClassVar[bool] = False
    api: Api

    def __init__(self, folder: Path, artifacts: Artifacts) -> None:
        self.folder = folder
        self.artifacts = artifacts
        self.crowded = False
        """More clusters run than there are cores, so CPU time counts for more than delay. Set it before `start`."""
        self.topology_policy = "none"
        """Of the kubelet's topology manager, from its next start."""
        self.is_large = False
        """So many add-ons or nodes come that memory counts for more than CPU time. Set it before `start`."""
        self.interventions = 0
        """How often something was done to the cluster other than through its API."""
        self._containers_may_exit = False

    @classmethod
    @abstractmethod
    def needs(cls, kubernetes: Version) -> list[Need]: ...

    @classmethod
    def title(cls) -> str:
        return f"{cls.name} (not yet run)" if cls.not_yet_run else cls.name

    @classmethod  # noqa: B027
    def prepare(cls, artifacts: Artifacts) -> None:
        """Puts in the cache whatever it needs besides `needs`."""

    @classmethod
    @abstractmethod
    def probe(cls, artifacts: Artifacts) -> None:
        """Tries the machine for real, and raises BackendUnusable."""

    @abstractmethod
    def start(self, kubernetes: KubernetesSpec, *, definitions: Sequence[Obj], real_node: bool) -> None:
        """Leaves `api` serving `definitions`, and kwok running. A controller manager may be left for later."""

    @abstractmethod
    def load_image(self, image: Image) -> None: ...

    @abstractmethod
    def restart_controller_manager(self) -> None:
        """Or starts it. Its garbage collector otherwise learns of a new CRD only every 30 s."""

    @abstractmethod
    def deaths(self) -> list[Death]:
        """What has ended unasked since the last call. A dead control plane is reported every time."""

    @abstractmethod
    def logs(self) -> dict[str, str]:
        """By component, and by `NAMESPACE_POD_CONTAINER` for real containers."""

    @abstractmethod
    def detach(self) -> None:
        """Lets the cluster outlive this process."""

    @abstractmethod
    def is_running(self) -> bool:
        """Like `stop`, this works in a later process too, from the folder alone."""

    @abstractmethod
    def stop(self) -> None:
        """Safe at any moment, after a failed start too."""

    def upgrade(self, kubernetes: KubernetesSpec) -> None:
        self._lacks(Capability.UPGRADE)

    def webhook_certificate(self, host: str) -> dict[str, str]:
        """A Secret's files, for a webhook that the API server will trust without a caBundle."""
        self._lacks(Capability.CERTIFICATE)

    def set_paused(self, pod: Obj, paused: bool) -> None:
        """A pause has taken effect when this returns."""
        self._lacks(Capability.PAUSE)

    def restart_kubelet(self, *, reboot: bool = False, without_plugins: bool = False) -> None:
        """A reboot also ends every container. After either option, device plugins stay away until started again."""
        self._lacks(Capability.KUBELET)

    def start_device_plugin(self, plugin: DevicePlugin) -> None:
        self._lacks(Capability.DEVICE_PLUGIN)

    def stop_device_plugins(self) -> None:
        self._lacks(Capability.DEVICE_PLUGIN)

    def fail_device(self, resource: str, device: int) -> None:
        self._lacks(Capability.DEVICE_PLUGIN)

    def slow_pull(self, image: str, seconds: float) -> None:
        self._lacks(Capability.SLOW_PULL)

    def run_script(self, name: str, source: str) -> None:
        """Python with the standard library alone, to answer a controller for a program that never runs here.

        It lasts as long as the cluster. Its environment has LISTEN_ADDRESS, which pods reach as SCRIPT_ADDRESS, and
        API_SERVER with the files API_AUTHORITY, API_CERTIFICATE and API_KEY.
        """
        self._lacks(Capability.SCRIPT)

    def control_plane_metrics(self, families: Sequence[str]) -> dict[str, str]:
        """By component, the samples of those families in Prometheus' text format. Empty where none can be reached."""
        return {}

    def pod_metrics(self, pod: Obj, port: int, families: Sequence[str]) -> str:
        """The same of a real pod. Empty too if it serves none there; an error if it does not answer."""
        return ""

    def etcd_tallies(self, leaving_out: str) -> dict[str, Tally] | None:
        """By folder (`pods`, `GROUP/PLURAL`), without the names that hold that text. None if etcd is out of reach."""
        return None

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    def check_alive(self) -> None:
        for death in self.deaths():
            if not (death.is_container and self._containers_may_exit):
                log = f"; its log ends:\n{death.log_tail}" if death.log_tail else ", and logged nothing"
                controller = death.name if death.is_container or death.name in CONTROLLERS else ""
                of_stack = bool(controller) or death.name in ("kube-apiserver", "kubelet")
                gave_up = of_stack and death.exit_code not in _KILLED and not _LOST_LEASE.search(death.log_tail)
                raise ComponentDied(
                    f"{death.name} exited with code {death.exit_code}{log}", controller, gave_up=gave_up
                )

    def wait_for(self, check: Check, what: str, timeout: float = REACT_SECONDS) -> Observation:
        return wait_until(check, what, guard=self.check_alive, timeout=timeout, unhurried=self.crowded)

    @contextmanager
    def containers_may_exit(self) -> Iterator[None]:
        """A controller that loses the API server for long gives up its lease and exits, by design."""
        self._containers_may_exit = True
        try:
            yield
            self.check_alive()
        finally:
            self._containers_may_exit = False

    def define(self, definitions: Sequence[Obj]) -> None:
        """Applies CRDs and cluster-wide roles, and waits until the new kinds are served."""
        for obj in definitions:
            self.api.apply(obj)
        self.await_discovery(definitions)

    def await_discovery(self, definitions: Sequence[Obj]) -> None:
        """Discovery lags a CRD's own status, and is what a starting garbage collector goes by."""
        wanted = {Kind.defined_by(obj) for obj in definitions if obj["kind"] == CRD.kind}

        def listed() -> Observation:
            missing = wanted - self.api.discovered()
            return Observation(not missing, f"not served: {', '.join(kind.kind for kind in missing)}")

        if wanted:
            self.wait_for(listed, "the CRDs to be served")

    def _lacks(self, capability: Capability) -> NoReturn:
        raise LacksCapability(f"the {self.name} backend cannot {capability}")
