"""The `kwok` backend: the sandbox as plain processes in unprivileged namespaces."""

import fcntl
import importlib.util
import os
import secrets
import socket
import subprocess
import sys
from pathlib import Path

import gpurepro
from gpurepro.artifacts import Artifacts, tools
from gpurepro.backends.base import BackendUnusable
from gpurepro.backends.sandbox.backend import SandboxBackend
from gpurepro.backends.sandbox.bubblewrap import SEARCH_PATH, SYSTEM_PATHS, bubblewrap_command, user_namespace_fix
from gpurepro.backends.sandbox.control import Control
from gpurepro.backends.supervisor.layout import TOKEN_VARIABLE
from gpurepro.errors import CommandFailed
from gpurepro.programs import run

_LOG = "supervisor.log"


class KwokBackend(SandboxBackend):
    name = "kwok"
    _process: "subprocess.Popen[bytes] | None" = None

    @classmethod
    def probe(cls, artifacts: Artifacts) -> None:
        if sys.platform != "linux":
            raise BackendUnusable("it needs Linux", "use --backend container")
        try:
            run([*sandbox_command(artifacts), sys.executable, "-c", "import gpurepro"], env=_python_env())
        except CommandFailed as error:
            raise BackendUnusable(f"the sandbox does not start: {str(error).splitlines()[-1]}", _fix()) from None
        _compile_supervisor()

    def _launch(self) -> Control:
        token = secrets.token_hex(16)
        # Bound here and passed in, these sockets stay on the host's loopback, which the sandbox cannot otherwise reach.
        with (
            socket.create_server(("127.0.0.1", 0)) as control,
            socket.create_server(("127.0.0.1", 0)) as relay,
            (self.folder / _LOG).open("wb") as log,
        ):
            fcntl.flock(log, fcntl.LOCK_EX)  # held for as long as a process of the sandbox has the log open
            sockets = (control.fileno(), relay.fileno())
            supervisor = [sys.executable, "-m", "gpurepro.backends.supervisor", *map(str, sockets)]
            self._process = subprocess.Popen(
                [*sandbox_command(self.artifacts), *supervisor],
                env={TOKEN_VARIABLE: token, **_python_env()},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=sockets,
                start_new_session=True,
            )
            return Control(control.getsockname()[1], relay.getsockname()[1], token)

    def _supervisor_log(self) -> str:
        log = self.folder / _LOG
        return log.read_text(errors="replace") if log.exists() else ""

    def _release(self) -> None:
        if self._process:
            self._process.communicate()  # closes the owner's pipe, then waits
        elif (self.folder / _LOG).exists():
            with (self.folder / _LOG).open("rb") as log:
                fcntl.flock(log, fcntl.LOCK_EX)


def sandbox_command(artifacts: Artifacts) -> list[str]:
    bubblewrap = artifacts.get(*tools.NEED_BUBBLEWRAP).program("bwrap")
    return bubblewrap_command(str(bubblewrap), str(artifacts.cache.root), _python_folders())


def _compile_supervisor() -> None:
    """The sandbox cannot save bytecode, and uv installs none, so each cluster would compile these libraries again."""
    library = importlib.util.find_spec("pyroute2")
    if library and library.cached and not Path(library.cached).exists():
        imports = "import gpurepro.backends.supervisor.__main__, gpurepro.backends.supervisor.node"
        serving = "import grpc; grpc.server(None)"  # gRPC imports its server only when it makes one
        run([sys.executable, "-c", f"{imports}; {serving}"], env={"PYTHONDONTWRITEBYTECODE": ""})


def _import_path() -> list[str]:
    """Where gpurepro and its libraries are, without the user's working folder."""
    libraries = (entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages"))
    return list(dict.fromkeys([str(Path(gpurepro.__file__).parent.parent), *libraries]))


def _python_folders() -> list[str]:
    folders = {sys.prefix, sys.base_prefix, *_import_path()}
    link = Path(sys.executable)
    while link.is_symlink():  # a virtual environment's python may take several hops
        link = Path(os.path.normpath(link.parent / link.readlink()))
        folders.add(str(link.parent.parent if link.parent.parent.is_symlink() else link.parent))
    outermost = [one for one in folders if not any(Path(other) in Path(one).parents for other in folders)]
    return sorted(one for one in outermost if not any(Path(one).is_relative_to(system) for system in SYSTEM_PATHS))


def _python_env() -> dict[str, str]:
    env = {"PYTHONPATH": os.pathsep.join(_import_path()), "PATH": SEARCH_PATH, "HOME": "/run"}
    return env | {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


def _fix() -> str:
    return user_namespace_fix() or "allow user namespaces (a seccomp profile may forbid them), or use --backend kind"
