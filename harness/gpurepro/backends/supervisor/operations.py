"""What the host can ask of the sandbox."""

import ctypes
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpurepro.backends.supervisor import etcd
from gpurepro.backends.supervisor.layout import ETCD_PORT
from gpurepro.backends.supervisor.scheduling import coalesce_timers

if TYPE_CHECKING:
    from gpurepro.backends.supervisor.node import Node

_LOGS = Path("/var/log")
_LOG_BYTES = 4 << 20
_PORT_SECONDS = 45
# Short-lived clusters spend much of their start collecting garbage; this trades a little memory for that time.
_GO_TUNING = {"GOGC": "200"}


class Operations:
    def __init__(self) -> None:
        self.detached = False
        self._components: dict[str, subprocess.Popen[bytes]] = {}
        self._changing = threading.RLock()
        self._node: Future[Node] | None = None

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    def make_sparse_folder(self, path: str) -> None:
        """etcd reserves 128 MiB for its log, which tmpfs would fill with zeros. A refusal of ramfs costs only that."""
        Path(path).mkdir(mode=0o700)
        ctypes.CDLL(None).mount(b"ramfs", path.encode(), b"ramfs", ctypes.c_ulong(0), b"mode=700")

    def run(self, name: str, argv: list[str], env: dict[str, str], crowded: bool = False) -> None:
        if name == "kubelet":
            self._real_node()  # it would exit without its runtime and its address
        if crowded:
            coalesce_timers()  # each call has a thread of its own
        env = {"PATH": os.environ["PATH"], "HOME": "/run", **_GO_TUNING, **env}
        with self._changing, (_LOGS / f"{name}.log").open("ab") as log:
            self.kill(name)
            self._components[name] = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)
        if name == "etcd":
            threading.Thread(target=self._end_api_server_after, args=(self._components[name],), daemon=True).start()

    def run_script(self, name: str, source: str, env: dict[str, str]) -> None:
        self._real_node()  # whose address it listens on
        self.write({(file := f"/run/scripts/{name}.py"): source})
        libraries = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        self.run(name, [sys.executable, "-I", "-S", "-u", file], libraries | env)

    def kill(self, name: str) -> None:
        with self._changing:
            if process := self._components.pop(name, None):
                process.kill()
                process.wait()

    def await_port(self, port: int) -> None:
        """Until something listens there, a component has died, or the host is about to give up on the call."""
        deadline = time.monotonic() + _PORT_SECONDS
        while not self.dead_components() and time.monotonic() < deadline:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                return
            time.sleep(0.01)

    def export_etcd(self) -> list[dict[str, str]]:
        return etcd.export_keys()

    def etcd_tallies(self, leaving_out: str) -> dict[str, tuple[int, int]]:
        return etcd.tallies(leaving_out)

    def import_etcd(self, file: str) -> None:
        self.await_port(ETCD_PORT)
        if not self.dead_components():  # the host's next look reports a death, with its log
            etcd.import_keys(json.loads(Path(file).read_bytes()))

    def dead_components(self) -> dict[str, int]:
        with self._changing:
            return {name: code for name, process in self._components.items() if (code := process.poll()) is not None}

    def deaths(self) -> list[dict[str, Any]]:
        ended = [(name, code, _LOGS / f"{name}.log", False) for name, code in self.dead_components().items()]
        if self._node and self._node.done():
            ended += [(each.title, each.exit_code, each.log, True) for each in self._real_node().take_crashes()]
        return [
            {"name": name, "exit_code": code, "log_tail": _read_end(log, 8192), "is_container": is_container}
            for name, code, log, is_container in ended
        ]

    def logs(self) -> dict[str, str]:
        return {log.stem: _read_end(log, _LOG_BYTES) for log in sorted(_LOGS.glob("*.log"))}

    def metrics(self, address: str, port: int, families: list[str], token: str) -> str:
        from gpurepro.backends.supervisor.metrics import scrape

        return scrape(address, port, tuple(families), token)

    def detach(self) -> None:
        self.detached = True

    def shut_down(self) -> None:
        os._exit(0)

    def start_runtime(self, bubblewrap: str) -> None:
        """Returns at once: its imports are slow, and the API server is starting meanwhile."""

        def start() -> "Node":
            os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"  # children exec at once, and gRPC's fork handlers can hang
            from gpurepro.backends.supervisor.node import Node

            return Node(bubblewrap)

        self._node = ThreadPoolExecutor(1).submit(start)

    def load_image(self, **image: Any) -> None:
        self._real_node().load_image(**image)

    def slow_pull(self, image: str, seconds: float) -> None:
        self._real_node().images.pull_seconds[image] = seconds

    def set_paused(self, pod_uid: str, paused: bool) -> None:
        self._real_node().set_paused(pod_uid, paused)

    def start_device_plugin(self, **plugin: Any) -> None:
        self._real_node().start_device_plugin(**plugin)

    def fail_device(self, resource: str, device: int) -> None:
        self._real_node().fail_device(resource, device)

    def stop_device_plugins(self) -> None:
        self._real_node().stop_device_plugins()

    def stop_containers(self) -> None:
        self._real_node().stop_containers()

    def _end_api_server_after(self, store: "subprocess.Popen[bytes]") -> None:
        """Without etcd it would hold each request for a minute, and the run with it."""
        store.wait()
        self.kill("kube-apiserver")

    def _real_node(self) -> "Node":
        if self._node is None:
            raise RuntimeError("this cluster has no real node; a scenario asks for it with real_node = True")
        return self._node.result()


def _read_end(log: Path, size: int) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - size))
        return file.read().decode(errors="replace")
