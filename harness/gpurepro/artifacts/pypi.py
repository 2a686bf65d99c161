"""Python environments from PyPI, through uv."""

import sys
from collections.abc import Sequence
from pathlib import Path

from gpurepro.artifacts.recipe import Platform, PythonPackage, Recipe
from gpurepro.errors import CommandFailed, Unavailable
from gpurepro.programs import run
from gpurepro.versions import Version


class PypiSource:
    name = "pypi"

    def carries(self, recipe: Recipe) -> bool:
        return any(isinstance(origin, PythonPackage) for origin in recipe.origins)

    def versions(self, recipe: Recipe, series: Version | None) -> list[Version]:
        package = recipe.origin(PythonPackage)
        wanted = package.name + (f"=={series}.*" if series else "")
        pinned = _uv(
            "pip", "compile", "-", "--no-deps", "--no-header", "--python-version", package.python, stdin=wanted
        )
        return [Version.parse(pinned.split()[0].partition("==")[2])]

    def fetch(self, recipe: Recipe, version: Version, into: Path) -> None:
        # A plain folder of packages, unlike a virtual environment, still works when the cache is copied.
        package = recipe.origin(PythonPackage)
        # uv would link to the files in its own cache, so that damage to one would come back with the next fetch.
        target = ["--no-cache", "--link-mode=copy", "--target", str(into / "site")]
        _uv("pip", "install", "--python", interpreter(package), *target, f"{package.name}=={version}")


def install_wheels(requirements: Sequence[str], into: Path, *, python: str, platform: Platform, glibc: str) -> None:
    """For a Linux that need not be this system."""
    machine = {"amd64": "x86_64", "arm64": "aarch64"}[platform.arch]
    target = [f"--python-version={python}", f"--python-platform={machine}-manylinux_{glibc.replace('.', '_')}"]
    _uv("pip", "install", "--python", sys.executable, *target, "--only-binary=:all:", "--target", into, *requirements)


def interpreter(package: PythonPackage) -> Path:
    try:
        return Path(_uv("python", "find", "--no-project", package.python).strip())
    except Unavailable:
        raise Unavailable(f"{package.name} needs Python {package.python}: uv python install {package.python}") from None


def _uv(*arguments: str | Path, stdin: str = "") -> str:
    from uv import find_uv_bin

    try:
        return run([find_uv_bin(), "--no-config", *arguments], stdin=stdin, timeout=None)
    except CommandFailed as error:
        raise Unavailable(" ".join(error.output.split())[:300]) from None
