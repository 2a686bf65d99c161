"""One place to ask for an artifact: the user's binaries, then the cache, then each source in order."""

import functools
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from gpurepro.artifacts.cache import Artifact, Cache, folder_size
from gpurepro.artifacts.conda import CondaSource
from gpurepro.artifacts.contents import DamagedCache
from gpurepro.artifacts.go import GoSource
from gpurepro.artifacts.local import LocalBinary
from gpurepro.artifacts.parallel import side_by_side
from gpurepro.artifacts.progress import activity, say
from gpurepro.artifacts.pypi import PypiSource
from gpurepro.artifacts.recipe import GoBuild, OnPath, Recipe, Source
from gpurepro.artifacts.release.source import ReleaseSource
from gpurepro.artifacts.system import installed
from gpurepro.artifacts.tools import NEED_GO, Need
from gpurepro.errors import BadInput, Unavailable
from gpurepro.text import printable, unknown
from gpurepro.versions import Version


class Artifacts:
    def __init__(
        self, binaries: Sequence[LocalBinary] = (), *, offline: bool = False, cache: Cache | None = None
    ) -> None:
        self.cache = cache or Cache()
        self.offline = offline
        self.sources = self._chosen_sources(bool(binaries))
        self.missing: dict[str, str] = {}
        """Why each `name version` could not be had, so that no source is asked twice in a run."""
        self.resolved: dict[str, str] = {}
        """The release that each `name minor` stands for in this run."""
        self.binaries = binaries
        self._found: dict[str, Artifact] = {}
        self._damage: dict[str, DamagedCache] = {}
        self._refusals: dict[str, dict[str, str]] = {}

    def resolve(self, recipe: Recipe, wanted: Version, *, quick: bool = False) -> Version:
        """An exact version as it is; a minor's newest patch in the first source that has that minor."""
        key = f"{recipe.name} {wanted}"
        if wanted.patch is not None:
            return wanted
        if key not in self.resolved and key not in self.missing:
            reasons = [self._offline_reason] if self.offline else []
            for offered in self._offers(recipe, wanted, quick, reasons):
                if patches := [version for version in offered if version.series == wanted]:
                    self.resolved[key] = str(max(patches))
                    break
            else:
                self.missing[key] = "; ".join(["no source lists a release of that minor", *reasons])
        if key not in self.resolved:
            raise self._unavailable(key)
        return Version.parse(self.resolved[key])

    def releases(self, recipe: Recipe) -> list[Version]:
        """Every release that a source lists, but for those that need a slow build."""
        return sorted({version for offered in self._offers(recipe, None, True, []) for version in offered})

    def get(self, recipe: Recipe, wanted: Version) -> Artifact:
        version = self.resolve(recipe, wanted)
        key = f"{recipe.name} {version}"
        if key in self.missing:
            raise self._unavailable(key)
        if key not in self._found:
            self._found[key] = self._at_hand(recipe, version) or self._fetch(recipe, version)
        return self._found[key]

    def get_all(self, needs: Sequence[Need], *, thrifty: bool = False) -> list[Artifact]:
        """Unavailable names every one that is missing. `thrifty` tries no slow build once another is missing."""
        errors: list[Unavailable] = []
        for recipe, wanted in sorted(needs, key=lambda need: self._builds_slowly(need[0])):
            if thrifty and errors and self._builds_slowly(recipe):
                continue
            try:
                self.get(recipe, wanted)
            except Unavailable as error:
                errors.append(error)
        if errors:
            releases = [each for error in errors for each in error.releases]
            raise Unavailable("\n".join(dict.fromkeys(map(str, errors))), releases)
        return [self.get(*need) for need in needs]

    def prefetch(self, *sets: Sequence[Need]) -> None:
        """Says what is not at hand, and gets it. What cannot be had is remembered, for `get` to raise."""
        hopeful = [
            needs for needs in sets if not any(f"{each.name} {wanted}" in self.missing for each, wanted in needs)
        ]
        asked = {f"{recipe.name} {wanted}": (recipe, wanted) for needs in hopeful for recipe, wanted in needs}
        lacking = {f"{need[0].name} {need[1]}": need for need in side_by_side(self._lacking, asked.values()) if need}
        if lacking and not self.offline:
            say(f"To download or build, once, into {self.cache.root}: {', '.join(lacking)}")
            side_by_side(self._download, lacking.values())
        for needs in hopeful:  # a Go build takes every core, so they go one at a time
            told = set(self.missing)
            with suppress(Unavailable):
                self.get_all(needs, thrifty=True)
            for key in [key for key in self.missing if key not in told]:
                say(f"  {self._unavailable(key)}")

    def _builds_slowly(self, recipe: Recipe) -> bool:
        return _is_slow(recipe) and not self.offline and any(isinstance(each, GoSource) for each in self.sources)

    def _lacking(self, need: Need) -> Need | None:
        recipe, wanted = need
        try:
            version = self.resolve(recipe, wanted)
        except Unavailable as error:
            say(f"  {error}")
            return None
        key = f"{recipe.name} {version}"
        if key not in self.missing and key not in self._found:
            if not (artifact := self._at_hand(recipe, version)):
                return recipe, version
            self._found[key] = artifact
        return None

    def _download(self, need: Need) -> None:
        """Tries the sources that come before `go`."""
        recipe, version = need
        self._first_of(takewhile(lambda each: not isinstance(each, GoSource), self._carriers(recipe)), recipe, version)

    def _at_hand(self, recipe: Recipe, version: Version) -> Artifact | None:
        for binary in reversed(self.binaries):
            if (binary.name, binary.version) == (recipe.name, version):
                return binary.cached(recipe, self.cache)
        for source in self.sources:
            try:
                if found := self.cache.find(recipe, version, source.name):
                    return found
            except DamagedCache as error:
                if self._damage.setdefault(f"{recipe.name} {version}", error) is error and not self.offline:
                    say(f"  {error}")
        return None

    def _fetch(self, recipe: Recipe, version: Version) -> Artifact:
        key = f"{recipe.name} {version}"
        if not self.offline and (artifact := self._first_of(self._carriers(recipe), recipe, version)):
            return artifact
        reasons = [f"{source}: {reason}" for source, reason in self._refusals.get(key, {}).items()]
        if damage := self._damage.get(key):
            raise damage.unmended("--offline was given" if self.offline else "; ".join(reasons))
        if self.offline:
            reasons.append(self._offline_reason)
        elif not reasons:
            advice = f"; pass a build with --binary {recipe.name}@{version}=PATH" if recipe.programs else ""
            reasons.append(f"no source in use carries it{advice}")
        if OnPath() in recipe.origins:
            try:
                return installed(recipe, self.cache)
            except Unavailable as error:
                reasons.append(f"system: {error}")
        self.missing[key] = "; ".join(reasons)
        raise self._unavailable(key)

    def _first_of(self, sources: Iterable[Source], recipe: Recipe, version: Version) -> Artifact | None:
        refusals = self._refusals.setdefault(f"{recipe.name} {version}", {})
        for source in sources:
            if source.name not in refusals:
                fill = functools.partial(_fetch_aloud, source, recipe, version)
                try:
                    return self.cache.add(recipe, version, source.name, fill)
                except Unavailable as error:
                    refusals[source.name] = printable(str(error))
        return None

    @property
    def _offline_reason(self) -> str:
        return f"not in the cache {self.cache.root}, and --offline was given"

    def _offers(
        self, recipe: Recipe, series: Version | None, quick: bool, reasons: list[str]
    ) -> Iterable[list[Version]]:
        yield [binary.version for binary in self.binaries if binary.name == recipe.name]
        slow = quick and _is_slow(recipe)
        for source in self._carriers(recipe):
            offered = self.cache.versions(recipe, source.name)
            if not self.offline and not (slow and isinstance(source, GoSource)):
                try:
                    offered += source.versions(recipe, series)
                except Unavailable as error:
                    reasons.append(printable(f"{source.name}: {error}"))
            yield offered

    def _carriers(self, recipe: Recipe) -> list[Source]:
        return [source for source in self.sources if source.carries(recipe)]

    def _unavailable(self, key: str) -> Unavailable:
        return Unavailable(f"{key} is unavailable ({self.missing[key]})", [key])

    def _chosen_sources(self, has_binaries: bool) -> list[Source]:
        known: list[Source] = [
            ReleaseSource(self.cache),
            CondaSource(self.cache.root / "conda-index"),
            GoSource(lambda: self.get(*NEED_GO).program("go")),
        ]
        by_name = {source.name: source for source in known}
        names = os.environ.get("GPUREPRO_SOURCES", "").replace(",", " ").split() or ["local", *by_name]
        for name in names:
            if name != "local" and name not in by_name:
                raise BadInput(f"GPUREPRO_SOURCES: {unknown('source', name, ['local', *by_name])}")
        if has_binaries and "local" not in names:
            raise BadInput("--binary needs the `local` source, which GPUREPRO_SOURCES leaves out")
        return [*(by_name[name] for name in names if name != "local"), PypiSource()]


def _is_slow(recipe: Recipe) -> bool:
    return any(isinstance(origin, GoBuild) and origin.slow for origin in recipe.origins)


def _fetch_aloud(source: Source, recipe: Recipe, version: Version, into: Path) -> None:
    builds = isinstance(source, GoSource) and recipe.programs
    label = f"{'building' if builds else 'downloading'} {recipe.name} {version} ({source.name})"
    with activity(label, None if builds else lambda: folder_size(into)):
        source.fetch(recipe, version, into)
