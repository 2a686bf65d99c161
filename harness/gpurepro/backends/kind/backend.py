"""Creating and deleting the cluster, through the kind and docker programs."""

import json
import os
import secrets
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from gpurepro.artifacts import Artifacts, tools
from gpurepro.backends.base import Backend, BackendUnusable, Death, Image
from gpurepro.backends.docker import engine_fix
from gpurepro.backends.kind.config import cluster_config
from gpurepro.backends.kind.inside import RealPods, install_kwok, reserve_real_node
from gpurepro.errors import CommandFailed, ComponentDied, GpureproError, Unavailable
from gpurepro.kube.api import Api, ApiError
from gpurepro.kube.waiting import START_SECONDS, Observation
from gpurepro.objects import Obj
from gpurepro.programs import run
from gpurepro.stack import KubernetesSpec
from gpurepro.text import tail
from gpurepro.versions import Version

_RECORD = "kind.json"
_LOG = "kind.log"
_CREATE_SECONDS = 900  # it may have to pull the node's image
_NO_PROGRAM = "/gpurepro-probe"


class KindBackend(Backend):
    name = "kind"
    capabilities = frozenset()
    runs_artifacts = False
    not_yet_run = True
    _pods: RealPods | None = None

    @classmethod
    def needs(cls, kubernetes: Version) -> list[tools.Need]:
        return [tools.NEED_KIND, tools.NEED_KWOK_MANIFESTS, tools.NEED_KUBECTL]

    @classmethod
    def probe(cls, artifacts: Artifacts) -> None:
        if not shutil.which("docker"):
            raise BackendUnusable("there is no docker on PATH", "install Docker")
        try:
            run(["docker", "version", "--format", "{{.Server.Version}}"], timeout=30)
        except CommandFailed as error:
            raise BackendUnusable(f"no Docker engine answers: {_said(error)}", engine_fix(str(error))) from None
        if refusal := _refusal_of_privilege():
            fix = "use --backend container, which needs no privilege"
            raise BackendUnusable(f"the engine cannot run a privileged container: {refusal}", fix)
        try:
            run([artifacts.get(*tools.NEED_KIND).program("kind"), "version"])
        except (Unavailable, CommandFailed) as error:
            fix = "GPUREPRO_SOURCES=local,release,conda,go gpurepro cache fetch --backend kind"
            raise BackendUnusable(_said(error) if isinstance(error, CommandFailed) else str(error), fix) from None

    def start(self, kubernetes: KubernetesSpec, *, definitions: Sequence[Obj], real_node: bool) -> None:
        self._create(kubernetes)
        self.api = Api(self.kubeconfig)
        reserve_real_node(self.api, self._node)
        pods = RealPods(self.api, self._node)
        pods.excuse_all_so_far()  # kubeadm's components may restart while they wait for each other
        self._pods = pods
        install_kwok(self)
        self.define(definitions)

    def load_image(self, image: Image) -> None:
        """The node pulls the official one."""

    def restart_controller_manager(self) -> None:
        def running() -> set[str]:
            return set(self._on_node("crictl", "ps", "--quiet", "--name", "kube-controller-manager").split())

        def replaced() -> Observation:
            return Observation(bool(running() - old), "the kubelet has not started it")

        for container in (old := running()):
            if self._pods:
                self._pods.excuse(container)
            self._on_node("crictl", "stop", container)
        self.wait_for(replaced, "the controller manager to restart", START_SECONDS)

    def deaths(self) -> list[Death]:
        try:
            return self._pods.deaths() if self._pods else []
        except ApiError as error:
            if self.is_running():  # the kubelet restarts the API server, which then tells of its own exit
                return []
            raise ComponentDied(f"kind's node has stopped: {error}") from None

    def logs(self) -> dict[str, str]:
        if not (self.folder / _LOG).exists():
            return {}
        logs = {"kind": (self.folder / _LOG).read_text(errors="replace")}
        with suppress(GpureproError):
            logs["kubelet"] = self._on_node("journalctl", "--no-pager", "--unit=kubelet", "--lines=20000")
        with suppress(GpureproError):
            logs |= self._pods.logs() if self._pods else {}
        return logs

    def detach(self) -> None:
        """The node outlives this process anyway."""

    def is_running(self) -> bool:
        if not (self.folder / _RECORD).exists():
            return False
        try:
            return run(["docker", "inspect", "--format", "{{.State.Running}}", self._node], env=self._env) == "true\n"
        except CommandFailed:
            return False

    def stop(self) -> None:
        if hasattr(self, "api"):
            self.api.close()
        if (self.folder / _RECORD).exists():
            run(self._kind("delete"), env=self._env)
            (self.folder / _RECORD).unlink()

    def _create(self, kubernetes: KubernetesSpec) -> None:
        config = self.folder / "kind.yaml"
        config.write_text(yaml.safe_dump(cluster_config(kubernetes)))
        engine = {name: os.environ.get(name, "") for name in ("DOCKER_HOST", "DOCKER_CONTEXT")}
        (self.folder / _RECORD).write_text(json.dumps({"name": f"gpurepro-{secrets.token_hex(6)}", "engine": engine}))
        # A node that fails is retained for its logs, and `stop` deletes it.
        command = [*self._kind("create"), "--config", str(config), "--retain", "--wait", f"{START_SECONDS:.0f}s"]
        with (self.folder / _LOG).open("wb") as log, suppress(subprocess.TimeoutExpired):
            env = os.environ | self._env
            if not subprocess.run(command, env=env, stdout=log, stderr=log, timeout=_CREATE_SECONDS).returncode:
                return
        log_tail = tail((self.folder / _LOG).read_text(errors="replace"))
        raise ComponentDied(f"kind did not create the cluster (this backend is not yet run); its log ends:\n{log_tail}")

    def _kind(self, verb: str) -> list[str]:
        """Without --kubeconfig, both verbs edit the user's own."""
        kind = self.artifacts.get(*tools.NEED_KIND).program("kind")
        return [str(kind), verb, "cluster", "--name", self._record["name"], "--kubeconfig", str(self.kubeconfig)]

    def _on_node(self, *command: str | Path) -> str:
        return run(["docker", "exec", self._node, *command], env=self._env)

    @property
    def _record(self) -> Obj:
        record: Obj = json.loads((self.folder / _RECORD).read_text())
        return record

    @property
    def _node(self) -> str:
        return f"{self._record['name']}-control-plane"

    @property
    def _env(self) -> dict[str, str]:
        return {**self._record["engine"], "KIND_EXPERIMENTAL_PROVIDER": "docker"}


def _refusal_of_privilege() -> str:
    """Tried with an empty image, so nothing is pulled: a willing engine gets as far as looking for the program."""
    image = f"gpurepro-probe:{secrets.token_hex(6)}"
    try:
        run(["docker", "import", "-", image], stdin="\0" * 1024)
        run(["docker", "run", "--rm", "--pull=never", "--privileged", "--network=none", image, _NO_PROGRAM])
    except CommandFailed as error:
        return "" if _NO_PROGRAM in _said(error) else _said(error)
    finally:
        with suppress(CommandFailed):
            run(["docker", "rmi", "--force", image])
    return ""


def _said(error: CommandFailed) -> str:
    """A program's complaint on one line, without its command line."""
    return " ".join(error.output.partition("\nRun 'docker")[0].split())
