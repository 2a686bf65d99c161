"""A Docker engine. testcontainers finds it and its ports, and the client beneath does what that cannot."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gpurepro.backends.container.image import ImageArchive
from gpurepro.backends.supervisor.layout import ARTIFACTS
from gpurepro.errors import GpureproError

LABEL = "io.gpurepro.sandbox"
_NOBODY = "65532:65532"
# Docker's default profiles forbid new namespaces and mounts, even those that need no privilege.
_SECURITY = ["seccomp=unconfined", "apparmor=unconfined", "label=type:spc_t", "no-new-privileges"]


class EngineError(GpureproError):
    """The engine does not answer, or refuses."""


class Engine:
    def __init__(self, address: str | None = None) -> None:
        """`address` is an earlier Engine's; without it, the user's current engine is taken."""
        from testcontainers.core.docker_client import DockerClient, get_docker_host

        self.address: str = (get_docker_host() or "") if address is None else address
        with _translated(f"no Docker engine answers at {self.address or 'the default socket'}"):
            self._client = DockerClient(environment={**os.environ, "DOCKER_HOST": self.address})
        self._api: Any = self._client.client.api

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self._api.close()

    def load(self, image: ImageArchive) -> None:
        with _translated("the engine cannot import the image"):
            if not self._api.images(image.tag, quiet=True):
                self._api.import_image_from_file(str(image.file), *image.tag.split(":"))

    def create(
        self, name: str, image: str, command: Sequence[str], env: Mapping[str, str], cache: Path, ports: Sequence[int]
    ) -> None:
        """testcontainers' DockerContainer cannot unmask /proc or attach, and would pull its reaper's image."""
        settings = self._api.create_host_config(
            auto_remove=True,
            read_only=True,
            cap_drop=["ALL"],
            security_opt=_SECURITY,
            port_bindings=dict.fromkeys(ports, ("127.0.0.1",)),
            mounts=[{"Type": "bind", "Source": str(cache), "Target": ARTIFACTS, "ReadOnly": True}],
            tmpfs={"/tmp": ""},
        )
        # The kernel refuses a new /proc while part of the old one is covered.
        settings |= {"MaskedPaths": [], "ReadonlyPaths": []}
        with _translated("the engine cannot create the container"):
            self._api.create_container(
                image,
                list(command),
                name=name,
                user=f"{os.getuid()}:{os.getgid()}" if os.getuid() else _NOBODY,
                environment=dict(env),
                ports=list(ports),
                labels=[LABEL],
                stdin_open=True,
                host_config=settings,
                use_config_proxy=False,
            )

    def start_attached(self, name: str, log: Path) -> threading.Thread:
        """The engine closes the container's input when this process ends. The thread ends with the container."""
        from docker.utils.socket import frames_iter

        with _translated("the engine cannot start the container"):
            stream = self._api.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
            output = log.open("wb", buffering=0)

            def copy() -> None:
                with output, stream, suppress(OSError):
                    for _, data in frames_iter(stream, tty=False):
                        output.write(data)

            follower = threading.Thread(target=copy, daemon=True)
            follower.start()
            self._api.start(name)
        return follower

    def published(self, name: str, port: int) -> int:
        with _translated("the container ended"):
            return int(self._client.port(name, port))

    def remove(self, name: str) -> None:
        from docker.errors import APIError, NotFound

        with _translated(f"the engine cannot remove the container {name}"), suppress(NotFound):
            try:
                self._api.remove_container(name, force=True)
            except APIError as error:
                if error.status_code != 409:  # the engine is already removing it
                    raise
                self._api.wait(name, timeout=60, condition="removed")


@contextmanager
def _translated(problem: str) -> Iterator[None]:
    from docker.errors import DockerException

    try:
        yield
    except (DockerException, OSError) as error:
        raise EngineError(f"{problem}: {getattr(error, 'explanation', None) or _root_cause(error)}") from None


def _root_cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return getattr(error, "strerror", None) or str(error)
