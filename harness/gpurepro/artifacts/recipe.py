"""What an artifact holds, and where each source finds it."""

import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from gpurepro.errors import Unavailable
from gpurepro.versions import Version

Origin = TypeVar("Origin")


@dataclass(frozen=True)
class Platform:
    os: str
    arch: str

    def __str__(self) -> str:
        return f"{self.os}-{self.arch}"

    @classmethod
    def host(cls) -> "Platform":
        machine = platform.machine().lower()
        return cls(sys.platform, {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine))

    @classmethod
    def node(cls) -> "Platform":
        """Where a cluster's own programs run: Linux, even on a Mac."""
        return cls("linux", cls.host().arch)


@dataclass(frozen=True)
class CondaPackages:
    names: tuple[str, ...]
    """The first carries the version."""
    whole_prefix: bool = False
    """Keep helper programs too, as git needs."""


@dataclass(frozen=True)
class GoBuild:
    module: str
    packages: Mapping[str, str]
    """Program name to package, relative to the module."""
    stamps: Mapping[str, str] = field(default_factory=dict)
    """Variables for the linker to set. Values may use {version}, {major} and {minor}."""
    slow: bool = False
    """So long a build that `matrix` and `bisect` never choose it by themselves."""


@dataclass(frozen=True)
class GoFiles:
    module: str
    folders: tuple[str, ...]


@dataclass(frozen=True)
class PythonPackage:
    name: str
    python: str


@dataclass(frozen=True)
class OnPath:
    """If no source has the recipe's one program, the user's own will do, whatever its version."""


@dataclass(frozen=True)
class VersionCommand:
    arguments: tuple[str, ...]
    before: str
    """What stands before the version, on its line of the output."""


@dataclass(frozen=True)
class Recipe:
    name: str
    programs: tuple[str, ...] = ()
    """Whatever the source, each ends up in the artifact's bin/."""
    origins: tuple[object, ...] = ()
    on_host: bool = False
    """It runs beside gpurepro, not inside the cluster."""
    version_command: VersionCommand | None = None
    """Makes each program print its version and exit. Without one, a user's build is never run to ask it."""
    go_module: str = ""
    """The main module of its programs, where no GoBuild names it."""

    @property
    def platform(self) -> Platform:
        return Platform.host() if self.on_host else Platform.node()

    def origin(self, kind: type[Origin]) -> Origin:
        for origin in self.origins:
            if isinstance(origin, kind):
                return origin
        raise Unavailable("does not carry it")


class Source(Protocol):
    """Each method raises Unavailable to pass to the next source."""

    name: str

    def carries(self, recipe: Recipe) -> bool: ...

    def versions(self, recipe: Recipe, series: Version | None) -> list[Version]:
        """The releases on offer. It need not list those outside `series`."""

    def fetch(self, recipe: Recipe, version: Version, into: Path) -> None:
        """Fills an empty folder, which is then moved into the cache."""
