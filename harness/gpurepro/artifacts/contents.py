"""The list of what a cache entry held when it was made, and checking the entry against it."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpurepro.errors import GpureproError

LISTING = "gpurepro.contents"
RECEIPT = "gpurepro.verified"
"""How the files stood when they last matched the listing. Reading them all takes seconds, and this a millisecond."""

_EXECUTABLE = " executable"
_FOLDER = "folder"
_DAY_SECONDS = 86_400


class DamagedCache(GpureproError):
    """Not Unavailable, for which a run may pass over a scenario and still succeed."""

    @classmethod
    def of(cls, file: Path, how: str = "its content has changed") -> "DamagedCache":
        return cls(f"the cached file {file} is damaged: {how}")

    def unmended(self, why: str) -> "DamagedCache":
        advice = "run the command again with a network and without --offline, or copy the cache again"
        return DamagedCache(f"{self}. It could not be fetched again ({why})\n  fix: {advice}")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Digests:
    """Reads each file once, under however many names: git's folder has 150 for one program."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], str] = {}

    def of(self, path: Path) -> str:
        """Raises DamagedCache."""
        try:
            status = path.stat()
            if (key := (status.st_dev, status.st_ino)) not in self._known:
                self._known[key] = file_digest(path)
        except OSError as error:
            raise _unreadable(path, error) from None
        return self._known[key]


def write_listing(entry: Path, digests: Digests) -> None:
    listing = {path.relative_to(entry).as_posix(): _describe(path, digests) for path in _members(entry)}
    (entry / LISTING).write_text(json.dumps(listing, indent=0, sort_keys=True))


def verify(entry: Path, digests: Digests) -> bool:
    """Raises DamagedCache. False if the entry has no listing that can be read."""
    with suppress(OSError):  # a read-only cache still serves
        os.utime(entry)  # records the use, for pruning, and reads the file system's clock
    try:
        began, text = entry.stat().st_ctime_ns, (entry / LISTING).read_text()
        listing: dict[str, str] = dict(json.loads(text))
    except (OSError, ValueError, TypeError):
        return False
    files = [_status(entry / name) for name in listing]
    # No write leaves ctime as it was. A failing disk does, so a receipt lasts only for the day.
    state = [(each.st_ino, each.st_mode, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in files]
    receipt = hashlib.sha256(f"{text} {state} {time.time() // _DAY_SECONDS}".encode()).hexdigest().encode()
    with suppress(OSError):
        if (entry / RECEIPT).read_bytes() == receipt:
            return True
    for name, listed in listing.items():
        _compare(entry / name, listed, digests)
    if all(each.st_ctime_ns < began for each in files):  # else a write within this tick of the clock would not show
        with suppress(OSError):
            (entry / RECEIPT).write_bytes(receipt)
    return True


def require_executable(file: Path) -> None:
    if not _status(file).st_mode & stat.S_IXUSR:
        raise DamagedCache.of(file, "it is no longer executable")


def _compare(path: Path, listed: str, digests: Digests) -> None:
    # Some file systems make every file executable, so only the loss of that bit counts.
    if _describe(path, digests).removesuffix(_EXECUTABLE) != listed.removesuffix(_EXECUTABLE):
        raise DamagedCache.of(path)
    if listed.endswith(_EXECUTABLE):
        require_executable(path)


def _describe(path: Path, digests: Digests) -> str:
    """A link counts as what it leads to, so a copy that followed links is whole too."""
    mode = _status(path).st_mode
    return _FOLDER if stat.S_ISDIR(mode) else digests.of(path) + (_EXECUTABLE if mode & stat.S_IXUSR else "")


def _members(entry: Path) -> Iterator[Path]:
    """Files, and links that will still lead somewhere once the entry has moved. Python rewrites its bytecode."""
    for parent, folders, files in os.walk(entry):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for path in (Path(parent, name) for name in (*folders, *files)):
            if not path.is_symlink():
                if path.is_file() and path not in (entry / LISTING, entry / RECEIPT):
                    yield path
            elif _leads_within(path, entry):
                yield path


def _leads_within(link: Path, entry: Path) -> bool:
    return link.exists() and not link.readlink().is_absolute() and link.resolve().is_relative_to(entry.resolve())


def _status(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: OSError) -> DamagedCache:
    missing = isinstance(error, FileNotFoundError)
    return DamagedCache.of(path, "it is missing" if missing else f"it cannot be read ({error.strerror})")
