"""The artifact cache. An entry appears whole or not at all, is checked before use, and has one maker at a time."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from gpurepro.artifacts.contents import DamagedCache, Digests, verify, write_listing
from gpurepro.artifacts.progress import say
from gpurepro.artifacts.recipe import Recipe
from gpurepro.artifacts.records import DIGEST, artifact_digest, verify_by_records
from gpurepro.errors import GpureproError, Unavailable
from gpurepro.results import ArtifactUsed
from gpurepro.versions import Version, releases


@dataclass(frozen=True)
class Artifact:
    name: str
    version: Version
    source: str
    digest: str
    root: Path

    def program(self, name: str) -> Path:
        return self.root / "bin" / name

    @property
    def used(self) -> ArtifactUsed:
        return ArtifactUsed(name=self.name, version=str(self.version), source=self.source, digest=self.digest)


class Cache:
    """Laid out as PLATFORM/NAME/VERSION/SOURCE, with nothing that ties it to its own path."""

    def __init__(self, root: Path | None = None) -> None:
        chosen = root or os.environ.get("GPUREPRO_CACHE") or platformdirs.user_cache_path("gpurepro")
        self.root = Path(chosen).expanduser().resolve()

    def find(self, recipe: Recipe, version: Version, source: str) -> Artifact | None:
        """Raises DamagedCache."""
        entry = self._entry(recipe, version, source)
        whole = _is_whole(entry, lambda digests: verify_by_records(entry, recipe, digests))
        return _artifact(entry) if whole else None

    def versions(self, recipe: Recipe, source: str) -> list[Version]:
        """Damaged ones too, or a minor would quietly take an older patch."""
        entries = (self.root / str(recipe.platform) / recipe.name).glob(f"*/{source}")
        return releases([entry.parent.name for entry in entries])

    def entries(self) -> list[Artifact]:
        digests = sorted(self.root.glob(f"*/*/*/*/{DIGEST}"))
        return [_artifact(digest.parent) for digest in digests if not digest.parent.name.startswith(".")]

    def add(self, recipe: Recipe, version: Version, source: str, fill: Callable[[Path], None]) -> Artifact:
        """A damaged entry is replaced, but only once the new one is whole."""
        entry, digests = self._entry(recipe, version, source), Digests()
        with self._locked(entry):
            with suppress(DamagedCache):
                if found := self.find(recipe, version, source):
                    return found
            with _draft_of(entry, digests) as draft:
                fill(draft)
                for name in recipe.programs:
                    if not (draft / "bin" / name).is_file():
                        raise Unavailable(f"has no program named {name}")
                (draft / DIGEST).write_text(artifact_digest(draft, recipe, digests))
        return _artifact(entry)

    def derived(
        self, kind: str, key: str, fill: Callable[[Path], None], vouch: Callable[[Path], None] | None = None
    ) -> Path:
        """A folder worked out from artifacts, such as rendered manifests. `key` holds everything that shapes it.

        One that has no listing is worked out again, unless `vouch` can check it and raises no DamagedCache.
        """
        entry = self.root / "derived" / kind / hashlib.sha256(key.encode()).hexdigest()[:32]
        unlisted = None if vouch is None else lambda _: vouch(entry)
        with suppress(DamagedCache):
            if _is_whole(entry, unlisted):
                return entry
        with self._locked(entry):
            damage = None
            try:
                if _is_whole(entry, unlisted):
                    return entry
            except DamagedCache as error:
                say(f"  {error}; making it again")
                damage = error
            try:
                with _draft_of(entry, Digests()) as draft:
                    fill(draft)
            except Unavailable as error:
                raise (damage.unmended(str(error)) if damage else error) from None
        return entry

    @contextmanager
    def unless_busy(self, entry: Path) -> Iterator[Path | None]:
        """Locks an entry and gives the path of its draft; or None, at once, if another process is making it."""
        from filelock import Timeout

        with ExitStack() as held:
            try:
                held.enter_context(self._locked(entry, wait=False))
            except Timeout:
                yield None
            else:
                yield _beside(entry, "draft")

    def _entry(self, recipe: Recipe, version: Version, source: str) -> Path:
        return self.root / str(recipe.platform) / recipe.name / str(version) / source

    @contextmanager
    def _locked(self, entry: Path, *, wait: bool = True) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            entry.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(_beside(entry, "lock"), blocking=wait):
                yield
        except Timeout:
            raise
        except OSError as error:
            raise GpureproError(f"cannot write to the cache {self.root}: {error.strerror or error}") from None


def _beside(entry: Path, kind: str) -> Path:
    return entry.with_name(f".{entry.name}.{kind}")


def _is_whole(entry: Path, verify_unlisted: Callable[[Digests], None] | None) -> bool:
    """False if it is not there, or cannot be checked. Raises DamagedCache."""
    digests = Digests()
    try:
        if verify(entry, digests):
            return True
        if not (verify_unlisted and entry.is_dir()):
            return False
        verify_unlisted(digests)
    except DamagedCache:
        if entry.is_dir():
            raise
        return False  # it was pruned meanwhile
    with suppress(OSError):  # a read-only cache still serves
        write_listing(entry, digests)
        verify(entry, digests)  # for its receipt
    return True


@contextmanager
def _draft_of(entry: Path, digests: Digests) -> Iterator[Path]:
    draft = _beside(entry, "draft")
    shutil.rmtree(draft, ignore_errors=True)  # we hold the lock, so this is what a killed process left
    new = draft / "new"
    new.mkdir(parents=True)
    try:
        yield new
        write_listing(new, digests)
        if os.path.lexists(entry):
            entry.rename(draft / "old")  # no reader sees half an entry
        new.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    verify(entry, digests)  # for its receipt


def _artifact(entry: Path) -> Artifact:
    source = entry.name.partition("-")[0]  # local builds are told apart by a suffix
    digest = (entry / DIGEST).read_text(errors="replace")
    return Artifact(entry.parent.parent.name, Version.parse(entry.parent.name), source, digest, entry)


def folder_size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # a draft changes while it is measured
                size += Path(parent, name).lstat().st_size
    return size
