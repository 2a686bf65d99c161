"""A container: a known image's program under bubblewrap, or a placeholder that runs nothing."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gpurepro.backends.supervisor.network import PodNetwork
from gpurepro.backends.supervisor.pausing import pause

_EXIT_VARIABLE = "PLACEHOLDER_EXIT_CODE"
_POD_FILE = re.compile(
    r"(/var/lib/kubelet/pods/[^/]+)/(?:volume-subpaths/([^/]+)/.*|volumes/.*|containers/.*|etc-hosts)"
)
_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64")


@dataclass(frozen=True)
class KnownImage:
    bubblewrap: str
    programs: dict[str, str]
    folders: dict[str, str]
    env: dict[str, str]
    shell: bool

    def command(self, config: Any, status_fd: int) -> list[str]:
        argv = [*(config.command or list(self.programs)[:1]), *config.args]
        program = next((path for path in self.programs if argv[0] in (path, Path(path).name)), None)
        if program is None:
            raise PermissionError(f"{argv[0]} is not a program of this image")
        command = [self.bubblewrap, "--unshare-pid", "--as-pid-1", "--unshare-uts", "--cap-drop", "ALL"]
        command += ["--info-fd", str(status_fd), "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        for library in (*_LIBRARIES, *(["/bin/sh"] if self.shell else [])):
            command += ["--ro-bind-try", library, library]
        for target, source in (*self.folders.items(), *self.programs.items()):
            if not any(Path(target).is_relative_to(folder) and target != folder for folder in self.folders):
                command += ["--ro-bind", source, target]
        for mount in sorted(config.mounts, key=lambda mount: len(mount.container_path)):
            if not _is_kubelets_own(mount.host_path):
                raise PermissionError(f"{mount.container_path}: host paths are never mounted")
            command += ["--ro-bind" if mount.readonly else "--bind", mount.host_path, mount.container_path]
        # Set by bubblewrap for the program alone: LD_PRELOAD must not reach bubblewrap itself.
        for name, value in ({"HOME": "/tmp"} | self.env | environment(config)).items():
            command += ["--setenv", name, value]
        return [*command, "--", program, *argv[1:]]


class Container:
    def __init__(self, sandbox_id: str, sandbox_config: Any, config: Any, image: KnownImage | None) -> None:
        self.sandbox_id, self.config, self.image = sandbox_id, config, image
        pod = sandbox_config.metadata
        self.pod_uid: str = pod.uid
        self.title = f"container {config.metadata.name} of pod {pod.namespace}/{pod.name}"
        self.kubelet_log = Path(sandbox_config.log_directory) / config.log_path
        # The kubelet deletes its copy with the pod, and evidence needs the old controller's log too.
        self.log = Path("/var/log") / f"{pod.namespace}_{pod.name}_{config.metadata.name}.log"
        self.created_at, self.started_at, self.finished_at = time.time_ns(), 0, 0
        self.exit_code, self.pid, self.crashed = 0, 0, False
        self._hostname: str = sandbox_config.hostname or pod.name
        self._stopping = False
        self._ended = threading.Event()

    def start(self, network: PodNetwork | None) -> None:
        self.kubelet_log.parent.mkdir(parents=True, exist_ok=True)
        self.kubelet_log.touch()
        if self.image and network:
            self._launch(self.image, network)
            return
        self.started_at = time.time_ns()
        if (code := environment(self.config).get(_EXIT_VARIABLE, "")).isdecimal():
            self._end(int(code) % 256)

    def stop(self, grace_seconds: float) -> None:
        self._stopping = True
        if self.pid:
            self._send(signal.SIGTERM)
            if not self._ended.wait(grace_seconds):
                self._send(signal.SIGKILL)
                self._ended.wait()
        elif not self.finished_at:
            self._end(128 + (signal.SIGTERM if grace_seconds else signal.SIGKILL))

    def set_paused(self, paused: bool) -> None:
        if not paused:
            self._send(signal.SIGCONT)
        elif pid := self.pid:
            with suppress(ProcessLookupError, FileNotFoundError):  # it has ended, which is reported as a death
                pause(pid)

    def _send(self, number: signal.Signals) -> None:
        if pid := self.pid:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def _launch(self, image: KnownImage, network: PodNetwork) -> None:
        reading, writing = os.pipe()
        with os.fdopen(reading) as status:
            try:
                bubblewrap, *arguments = image.command(self.config, writing)
                process = network.inside(
                    lambda: subprocess.Popen(
                        [bubblewrap, "--hostname", self._hostname, *arguments],
                        env={},
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.STDOUT,
                        pass_fds=[writing],
                    )
                )
            finally:
                os.close(writing)
            self.pid = json.loads(status.read() or "{}").get("child-pid", 0)
        self.started_at = time.time_ns()
        threading.Thread(target=self._follow, args=(process,), daemon=True).start()

    def _follow(self, process: "subprocess.Popen[bytes]") -> None:
        with process, self.log.open("ab", buffering=0) as plain, self.kubelet_log.open("ab", buffering=0) as stamped:
            for line in process.stdout or ():
                plain.write(line)
                stamped.write(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ} stdout F ".encode() + line)
        self.pid = 0
        self._end(process.returncode)
        self.crashed = not self._stopping

    def _end(self, exit_code: int) -> None:
        self.exit_code, self.finished_at = int(exit_code), time.time_ns()
        self._ended.set()


def environment(config: Any) -> dict[str, str]:
    return {variable.key: variable.value for variable in config.envs}


def _is_kubelets_own(path: str) -> bool:
    """A volume that the kubelet filled itself. A subPath of a hostPath volume only looks like one."""
    match = _POD_FILE.fullmatch(os.path.realpath(path))
    return bool(match and (not match[2] or any(Path(match[1]).glob(f"volumes/*/{match[2]}"))))
