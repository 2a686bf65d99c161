"""The `local` source: programs that the user names with --binary."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gpurepro.artifacts.cache import Artifact, Cache
from gpurepro.artifacts.contents import file_digest
from gpurepro.artifacts.identity import contradicts, stated_version
from gpurepro.artifacts.recipe import Recipe
from gpurepro.errors import BadInput
from gpurepro.text import unknown
from gpurepro.versions import Version


@dataclass(frozen=True)
class LocalBinary:
    name: str
    version: Version
    programs: Mapping[str, Path]

    def cached(self, recipe: Recipe, cache: Cache, source: str = "local") -> Artifact:
        """A copy keyed by content: a rebuilt file is never mistaken for the last, nor for the release."""
        content = hashlib.sha256("".join(map(file_digest, self.programs.values())).encode()).hexdigest()
        return cache.add(recipe, self.version, f"{source}-{content[:16]}", self._copy)

    def _copy(self, into: Path) -> None:
        (into / "bin").mkdir()
        for name, path in self.programs.items():
            shutil.copyfile(path, into / "bin" / name)
            (into / "bin" / name).chmod(0o755)


def parse_binaries(arguments: Iterable[str], recipes: Iterable[Recipe]) -> list[LocalBinary]:
    runnable = {recipe.name: recipe for recipe in recipes if recipe.programs}
    binaries = []
    for argument in arguments:
        try:
            binaries.append(_parse(argument, runnable))
        except ValueError as error:
            raise BadInput(f"--binary {argument}: {error}") from None
    return binaries


def _parse(argument: str, recipes: Mapping[str, Recipe]) -> LocalBinary:
    what, _, where = argument.partition("=")
    name, _, written = what.partition("@")
    if not (name and written and where):
        raise ValueError("expected NAME@VERSION=PATH")
    if name not in recipes:
        raise ValueError(unknown("component", name, recipes))
    version = Version.parse(written)
    if version.patch is None:
        raise ValueError(f"give the whole version, such as {version}.0")
    path, wanted = Path(where).expanduser().absolute(), recipes[name].programs
    if len(wanted) > 1 and not path.is_dir():
        raise ValueError(f"{name} needs a folder that holds {', '.join(wanted)}")
    programs = {program: path / program if path.is_dir() else path for program in wanted}
    for file in programs.values():
        if not file.is_file() or not os.access(file, os.R_OK):
            raise ValueError(f"{file} does not exist or cannot be read")
        if contradicts(stated := stated_version(file, recipes[name]), version):
            raise ValueError(f"{file} says that it is {stated}, not {version}")
    return LocalBinary(name, version, programs)
