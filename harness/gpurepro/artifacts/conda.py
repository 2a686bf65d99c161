"""The `conda` source: conda-forge's builds, through py-rattler."""

import shutil
import tempfile
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar

from gpurepro.artifacts.recipe import CondaPackages, Platform, Recipe
from gpurepro.concealing import without_credentials
from gpurepro.errors import ChecksumMismatch, Unavailable
from gpurepro.versions import Version, releases

_SUBDIRS = {
    "linux-amd64": "linux-64",
    "linux-arm64": "linux-aarch64",
    "darwin-amd64": "osx-64",
    "darwin-arm64": "osx-arm64",
}
_UNUSED = ("include/", "share/man/", "share/doc/")
Value = TypeVar("Value")


class CondaSource:
    name = "conda"

    def __init__(self, index_cache: Path, channel: str = "conda-forge") -> None:
        self._index_cache = index_cache
        self._channel = channel

    def carries(self, recipe: Recipe) -> bool:
        return any(isinstance(origin, CondaPackages) for origin in recipe.origins)

    def versions(self, recipe: Recipe, series: Version | None) -> list[Version]:
        package = recipe.origin(CondaPackages).names[0]
        query = self._gateway().query([self._channel], [_subdir(recipe.platform)], [package], recursive=False)
        return releases([str(record.version) for records in _finish(query) for record in records])

    def fetch(self, recipe: Recipe, version: Version, into: Path) -> None:
        origin = recipe.origin(CondaPackages)
        self.install([f"{origin.names[0]}=={version}", *origin.names[1:]], recipe.platform, into)
        for file in (into / "bin").iterdir():
            if not is_kept(f"bin/{file.name}", recipe.programs, origin):
                file.unlink()

    def install(self, specs: Sequence[str], platform: Platform, prefix: Path) -> None:
        import rattler

        subdir = _subdir(platform)
        solving = rattler.solve(
            [self._channel],
            specs,
            gateway=self._gateway(),
            platforms=[subdir, "noarch"],
            virtual_packages=_virtual_packages(platform),
        )
        records = _finish(solving)
        with tempfile.TemporaryDirectory(dir=prefix) as downloads:
            installing = rattler.install(
                records,
                prefix,
                cache_dir=Path(downloads),
                platform=rattler.Subdir(subdir),
                execute_link_scripts=False,
                show_progress=False,
            )
            _finish(installing)
        for unused in _UNUSED:
            shutil.rmtree(prefix / unused, ignore_errors=True)

    def _gateway(self) -> Any:
        import rattler

        return rattler.Gateway(cache_dir=self._index_cache)


def is_kept(path: str, programs: Sequence[str], origin: CondaPackages) -> bool:
    """Whether an artifact has this file of its packages."""
    if path.startswith("bin/") and not origin.whole_prefix:
        return path.removeprefix("bin/") in programs
    return not path.startswith(_UNUSED)


def _subdir(platform: Platform) -> Any:
    if str(platform) not in _SUBDIRS:
        raise Unavailable(f"has no builds for {platform}")
    return _SUBDIRS[str(platform)]


def _virtual_packages(platform: Platform) -> list[Any]:
    import rattler

    if platform == Platform.host():
        return list(rattler.VirtualPackage.detect())
    linux = {"__unix": "0", "__linux": "5.10", "__glibc": "2.28"}
    return [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in linux.items()
    ]


def _finish(work: Coroutine[Any, Any, Value]) -> Value:
    import asyncio

    try:
        return asyncio.run(work)
    except Exception as error:  # rattler's exceptions share no base class
        message = " ".join(without_credentials(str(error)).split())
        if "hash mismatch" in message.lower():
            raise ChecksumMismatch(f"conda: {message}") from None
        if "No space left" in message:
            raise OSError(28, "No space left on device") from None
        raise Unavailable("has no such release" if "No candidates" in message else message[:300]) from None
