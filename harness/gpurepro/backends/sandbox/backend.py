"""Kubernetes in a sandbox, wherever that sandbox was launched."""

import json
import threading
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpurepro.artifacts import Artifact, tools
from gpurepro.backends.base import Backend, Capability, Death, DevicePlugin, Image, Tally
from gpurepro.backends.sandbox import flags
from gpurepro.backends.sandbox.control import Control
from gpurepro.backends.sandbox.credentials import Credentials
from gpurepro.backends.supervisor.layout import API_PORT, ARTIFACTS
from gpurepro.errors import ComponentDied, GpureproError
from gpurepro.kube.api import Api, ApiError
from gpurepro.kube.waiting import START_SECONDS, seen
from gpurepro.model.kinds import CRD, SERVICE, Kind
from gpurepro.objects import Obj, describe, uid_of
from gpurepro.paths import CLUSTERS
from gpurepro.stack import KubernetesSpec
from gpurepro.text import last_words, tail
from gpurepro.versions import Version

# Each sleeps for a second before it finds its work done in the copy of etcd. Other components can start meanwhile.
_BOOTSTRAP_HOOKS = ("rbac/bootstrap-roles", "scheduling/bootstrap-system-priority-classes")
_ONLY_LOOKING = ("deaths", "etcd_tallies", "logs", "metrics")
_COPY_FORMAT = 2  # raise it when a copy of etcd must hold something else


class SandboxBackend(Backend):
    capabilities = frozenset(Capability)
    _control: Control
    _credentials: Credentials
    _kubernetes: KubernetesSpec
    _real_node: bool

    @abstractmethod
    def _launch(self) -> Control:
        """Starts a supervisor that sees the cache at ARTIFACTS, and that ends with this process unless detached."""

    @abstractmethod
    def _supervisor_log(self) -> str: ...

    @abstractmethod
    def _release(self) -> None:
        """Returns once the sandbox is gone, whether or not its supervisor was told to go."""

    @classmethod
    def needs(cls, kubernetes: Version) -> list[tools.Need]:
        return [(tools.KUBERNETES, kubernetes), tools.NEED_ETCD, tools.NEED_KWOK, tools.NEED_BUBBLEWRAP]

    def start(self, kubernetes: KubernetesSpec, *, definitions: Sequence[Obj], real_node: bool) -> None:
        self._kubernetes, self._real_node = kubernetes, real_node
        self._control = self._launch()
        self._control.save(self.folder)
        self._call("make_sparse_folder", path=flags.ETCD_DATA)
        self._run(self.artifacts.get(*tools.NEED_ETCD), "etcd", flags.etcd(crowded=self.crowded), self._storage_env)
        self._credentials = credentials = Credentials.fresh()
        self.kubeconfig.touch(mode=0o600)
        self.kubeconfig.write_text(credentials.kubeconfig(self._control.api_port))
        files = {f"{flags.PKI}/{name}": text for name, text in credentials.files.items()} | {
            flags.KUBECONFIG: credentials.kubeconfig(API_PORT),
            flags.KUBELET_CONFIG: (CLUSTERS / "kubelet.yaml").read_text(),
            flags.KWOK_CONFIG: (CLUSTERS / "kwok-stages.yaml").read_text(),
        }
        self._call("write", files=files)
        if real_node:
            bubblewrap = self.artifacts.get(*tools.NEED_BUBBLEWRAP).program("bwrap")
            self._call("start_runtime", bubblewrap=self._inside(bubblewrap))
        self._start_api_server(definitions)
        # Their first requests wait in the API server's backlog, so they lose no time to a back-off.
        self._call("await_port", port=API_PORT)
        self._run_scheduler_and_kubelet()
        self._run(self.artifacts.get(*tools.NEED_KWOK), "kwok", flags.kwok())
        self._await_api_server(*_BOOTSTRAP_HOOKS)
        self.await_discovery(definitions)
        threading.Thread(target=self._open_storage, args=(definitions,), daemon=True).start()

    def upgrade(self, kubernetes: KubernetesSpec) -> None:
        self._kubernetes = kubernetes
        for name in ("kube-controller-manager", "kube-scheduler", "kubelet"):
            self._call("kill", name=name)
        self._run_api_server()
        self._await_api_server()
        self.api.forget_kinds()
        self._run_scheduler_and_kubelet()
        self.restart_controller_manager()

    def restart_controller_manager(self) -> None:
        self._await_api_server()  # it would look for itself, but only once a second
        self._run(self._release_in_use(), "kube-controller-manager", flags.controller_manager(self._kubernetes))

    def webhook_certificate(self, host: str) -> dict[str, str]:
        return self._credentials.for_webhook(host)

    def load_image(self, image: Image) -> None:
        self._call(
            "load_image",
            reference=image.reference,
            namespace=image.namespace,
            programs={target: self._inside(file) for target, file in image.programs.items()},
            folders={target: self._inside(folder) for target, folder in image.folders.items()},
            env=dict(image.env),
            shell=image.shell,
        )

    def set_paused(self, pod: Obj, paused: bool) -> None:
        self._call("set_paused", pod_uid=uid_of(pod), paused=paused)

    def restart_kubelet(self, *, reboot: bool = False, without_plugins: bool = False) -> None:
        self._call("kill", name="kubelet")
        if reboot or without_plugins:
            self.stop_device_plugins()
        if reboot:
            self._call("stop_containers")
        self._run_kubelet()

    def start_device_plugin(self, plugin: DevicePlugin) -> None:
        self._call("start_device_plugin", **asdict(plugin))

    def stop_device_plugins(self) -> None:
        self._call("stop_device_plugins")

    def fail_device(self, resource: str, device: int) -> None:
        self._call("fail_device", resource=resource, device=device)

    def slow_pull(self, image: str, seconds: float) -> None:
        self._call("slow_pull", image=image, seconds=seconds)

    def run_script(self, name: str, source: str) -> None:
        self._call("run_script", name=name, source=source, env=flags.SCRIPT_ENV)

    def control_plane_metrics(self, families: Sequence[str]) -> dict[str, str]:
        return {
            name: self._call("metrics", address="127.0.0.1", port=port, families=families, token="")
            for name, port in flags.METRICS_PORTS.items()
        }

    def pod_metrics(self, pod: Obj, port: int, families: Sequence[str]) -> str:
        address, token = pod["status"]["podIP"], self._credentials.metrics_token
        return str(self._call("metrics", address=address, port=port, families=families, token=token))

    def etcd_tallies(self, leaving_out: str) -> dict[str, Tally]:
        return {folder: Tally(*each) for folder, each in self._call("etcd_tallies", leaving_out=leaving_out).items()}

    def deaths(self) -> list[Death]:
        return [Death(**{**death, "log_tail": last_words(death["log_tail"])}) for death in self._call("deaths")]

    def logs(self) -> dict[str, str]:
        logs = {"supervisor": self._supervisor_log()}
        if hasattr(self, "_control"):  # a start may fail before the launch
            with suppress(GpureproError):
                logs |= self._call("logs")
        return logs

    def detach(self) -> None:
        self._call("detach")

    def is_running(self) -> bool:
        control = Control.load(self.folder)
        try:
            return control is not None and not control.call("dead_components")
        except GpureproError:
            return False

    def stop(self) -> None:
        if hasattr(self, "api"):
            self.api.close()
        if control := Control.load(self.folder):
            with suppress(GpureproError):  # it exits instead of replying
                control.call("shut_down")
        self._release()

    def _start_api_server(self, definitions: Sequence[Obj]) -> None:
        """From a copy of what an earlier API server stored before any controller ran. It holds no credential."""

        def start() -> None:
            self._run_api_server()
            self.api = Api(self.kubeconfig)

        def start_from_nothing(copy: Path) -> None:
            start()
            self._await_api_server()
            # A pod finds the API server by this Service, and from a copy it may start before a new one would be made.
            self.wait_for(lambda: seen(describe(self.api.get(SERVICE, "kubernetes"))), "the API server's Service")
            self.define(definitions)
            (copy / "keys.json").write_text(json.dumps(self._call("export_etcd")))

        shape = json.dumps(
            [_COPY_FORMAT, self._release_in_use().digest, flags.api_server(self._kubernetes), definitions]
        )
        copy = self.artifacts.cache.derived("etcd", shape, start_from_nothing)
        if not hasattr(self, "api"):
            self._call("import_etcd", file=self._inside(copy / "keys.json"))
            start()

    def _open_storage(self, definitions: Sequence[Obj]) -> None:
        """The API server does so at a kind's first request, and tells that client to come back in a second."""
        for crd in definitions:
            if crd["kind"] == CRD.kind:
                with suppress(ApiError):
                    self.api.list(Kind.defined_by(crd))

    def _run_api_server(self) -> None:
        env = flags.API_SERVER_ENV | self._storage_env
        self._run(self._release_in_use(), "kube-apiserver", flags.api_server(self._kubernetes), env)

    @property
    def _storage_env(self) -> dict[str, str]:
        return (flags.CROWDED_ENV if self.crowded else {}) | (flags.LARGE_ENV if self.is_large else {})

    def _run_scheduler_and_kubelet(self) -> None:
        self._run(self._release_in_use(), "kube-scheduler", flags.scheduler(self._kubernetes))
        if self._real_node:
            self._run_kubelet()

    def _run_kubelet(self) -> None:
        arguments = flags.kubelet(self._kubernetes, crowded=self.crowded, topology_policy=self.topology_policy)
        self._run(self._release_in_use(), "kubelet", arguments)

    def _await_api_server(self, *but_for: str) -> None:
        path = "/readyz?" + "&".join(f"exclude=poststarthook/{hook}" for hook in but_for)
        self.wait_for(lambda: seen(self.api.request("get", path)), "the API server to be ready", START_SECONDS)

    def _release_in_use(self) -> Artifact:
        return self.artifacts.get(tools.KUBERNETES, Version.parse(self._kubernetes.version))

    def _run(self, artifact: Artifact, program: str, arguments: list[str], env: Mapping[str, str] = {}) -> None:
        """Starts a component, in place of any that runs under that name."""
        argv = [self._inside(artifact.program(program)), *arguments]
        self._call("run", name=program, argv=argv, env=dict(env), crowded=self.crowded)

    def _inside(self, cached: Path) -> str:
        return f"{ARTIFACTS}/{cached.relative_to(self.artifacts.cache.root).as_posix()}"

    def _call(self, operation: str, **arguments: Any) -> Any:
        self.interventions += operation not in _ONLY_LOOKING
        try:
            return self._control.call(operation, **arguments)
        except ComponentDied as error:
            log = tail(self._supervisor_log())
            raise ComponentDied(f"{error}; its log ends:\n{log}" if log else str(error)) from None
