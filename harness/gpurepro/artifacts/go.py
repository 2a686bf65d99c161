"""The `go` source: builds, and the files that a module carries, from the Go module proxy."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gpurepro.artifacts.recipe import GoBuild, GoFiles, Recipe
from gpurepro.concealing import without_credentials
from gpurepro.errors import ChecksumMismatch, CommandFailed, Unavailable
from gpurepro.programs import run
from gpurepro.text import tail
from gpurepro.versions import Version, releases

_DEFAULT_PROXY = "https://proxy.golang.org"


class GoSource:
    name = "go"

    def __init__(self, fetch_toolchain: Callable[[], Path]) -> None:
        self._fetch_toolchain = fetch_toolchain

    def carries(self, recipe: Recipe) -> bool:
        return any(isinstance(origin, GoBuild | GoFiles) for origin in recipe.origins)

    def versions(self, recipe: Recipe, series: Version | None) -> list[Version]:
        module = recipe.origin(GoBuild).module if recipe.programs else recipe.origin(GoFiles).module
        with tempfile.TemporaryDirectory() as empty:
            return releases(self._go(Path(empty), "list", "-m", "-versions", module).split())

    def fetch(self, recipe: Recipe, version: Version, into: Path) -> None:
        with tempfile.TemporaryDirectory(dir=into) as scratch:
            wrapper = Path(scratch)
            (wrapper / "go.mod").write_text("module wrapper\n")
            if recipe.programs:
                self._build(recipe, version, wrapper, into)
                return
            origin = recipe.origin(GoFiles)
            source = Path(self._download(origin.module, version, wrapper)["Dir"])
            for folder in origin.folders:
                _copy_writable(source / folder, into / folder)

    def _build(self, recipe: Recipe, version: Version, wrapper: Path, into: Path) -> None:
        origin = recipe.origin(GoBuild)
        module = self._download(origin.module, version, wrapper)
        declared = json.loads(self._go(wrapper, "mod", "edit", "-json", module["GoMod"]))
        (wrapper / "go.mod").write_text(wrapper_module(origin.module, version, declared))
        if (sums := Path(module["Dir"]) / "go.sum").exists():
            shutil.copyfile(sums, wrapper / "go.sum")
        fields = {"version": version, "major": version.major, "minor": version.minor}
        stamps = [f"-X {variable}={value.format(**fields)}" for variable, value in origin.stamps.items()]
        # Debug information costs a tenth of the build, and stack dumps do not need it.
        flags = ["-trimpath", "-gcflags=all=-dwarf=false", f"-ldflags={' '.join(['-s', '-w', *stamps])}"]
        target = {"GOOS": recipe.platform.os, "GOARCH": recipe.platform.arch}
        for program, package in origin.packages.items():
            output = str(into / "bin" / program)
            path = f"{origin.module}/{package}".removesuffix("/.")
            self._go(wrapper, "build", *flags, "-o", output, path, needs=declared.get("Go"), env=target)

    def _download(self, module: str, version: Version, wrapper: Path) -> dict[str, str]:
        found: dict[str, str] = json.loads(self._go(wrapper, "mod", "download", "-json", f"{module}@v{version}"))
        return found

    def _go(self, cwd: Path, *arguments: str, needs: str | None = None, env: dict[str, str] | None = None) -> str:
        go = self._toolchain(needs)
        settings = {
            "GOPROXY": proxies_only(run([go, "env", "GOPROXY"], cwd=cwd)),
            "GONOPROXY": "none",
            "GOVCS": "*:off",
            "GOFLAGS": "-mod=mod -buildvcs=false",
            "GOWORK": "off",
            "GOROOT": "",
            "CGO_ENABLED": "0",
            "GOGC": "400",  # the compiler trades memory for time
            **(env or {}),
        }
        done = subprocess.run([go, *arguments], cwd=cwd, env=os.environ | settings, capture_output=True, text=True)
        if done.returncode:
            raise _failure(without_credentials(done.stdout + done.stderr, settings["GOPROXY"]))
        return done.stdout

    def _toolchain(self, needs: str | None) -> Path:
        """The user's Go if it is new enough, else conda-forge's."""
        if installed := shutil.which("go"):
            try:
                has = re.search(r"go(\d+\.\d+(\.\d+)?)", run([installed, "env", "GOVERSION"]))
            except CommandFailed:
                has = None
            if has and Version.parse(needs or "1.21") <= Version.parse(has[1]):
                return Path(installed)
        return self._fetch_toolchain()


def proxies_only(setting: str) -> str:
    """GOPROXY without `direct`, which would clone from any host that a module names."""
    kept = [entry for entry in re.split(r"[,|]", setting.strip()) if entry not in ("", "direct")]
    return ",".join(kept) or _DEFAULT_PROXY


def wrapper_module(module: str, version: Version, declared: dict[str, Any]) -> str:
    """A go.mod that builds `module` as a dependency, where its own `replace` lines would be ignored."""
    lines = ["module wrapper", f"go {declared.get('Go', '1.21')}", f"require {module} v{version}"]
    for replace in declared.get("Replace") or ():
        old, new = replace["Old"], replace["New"]
        if "Version" in new:
            lines.append(f"replace {old['Path']} {old.get('Version', '')} => {new['Path']} {new['Version']}")
        elif "/staging/" in new["Path"]:  # Kubernetes 1.X.Y publishes these as v0.X.Y
            lines.append(f"replace {old['Path']} => {old['Path']} v0.{version.minor}.{version.patch}")
    return "\n".join(lines) + "\n"


def _failure(output: str) -> Exception:
    if "checksum mismatch" in output:
        return ChecksumMismatch(f"go: {tail(output)}")
    if "no space left on device" in output:
        return OSError(28, "No space left on device")
    if refused := re.search(r"\b(403 Forbidden|404 Not Found|410 Gone)", output):
        return Unavailable(f"the module proxy does not serve it ({refused[1]})")
    return Unavailable(tail("\n".join(line for line in output.splitlines() if "downloading" not in line), 6))


def _copy_writable(source: Path, target: Path) -> None:
    """Go's module cache is read-only, and a copy with its modes could not be pruned."""
    for file in filter(Path.is_file, source.rglob("*")):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
