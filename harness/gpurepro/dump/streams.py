"""Bytes that are read once, and the limits on how many there may be."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable

from gpurepro.dump.model import Place
from gpurepro.errors import BadInput

MAX_BYTES = 4 << 30
MAX_FILES = 200_000
MAX_ARCHIVE_DEPTH = 3
BLOCK = 1 << 18

# What the standard library raises for a damaged, encrypted or exotic archive.
DAMAGE = (OSError, EOFError, ValueError, RuntimeError, OverflowError, zlib.error, lzma.LZMAError)
ARCHIVE_DAMAGE = (*DAMAGE, IndexError, tarfile.TarError, zipfile.BadZipFile)

Skip = Callable[[Place, str], None]


def reason_for(error: BaseException) -> str:
    if isinstance(error, EOFError):
        return "cut short"
    # A library's own message may quote the input, which may be a credential.
    return getattr(error, "strerror", None) or "damaged"


class Budget:
    """How much has been unpacked so far."""

    def __init__(self) -> None:
        self.bytes = 0
        self.files = 0
        self.folders = 0

    def check(self, name: str, *, size: int = 0, files: int = 0, depth: int = 0) -> None:
        """Refuses if this much more would pass a limit."""
        if self.bytes + size > MAX_BYTES:
            limit = f"{MAX_BYTES / 2**30:g} GiB unpacked"
        elif max(self.files + files, self.folders) > MAX_FILES:
            limit = f"{MAX_FILES:,} files"
        elif depth > MAX_ARCHIVE_DEPTH:
            limit = f"{MAX_ARCHIVE_DEPTH} archives deep"
        else:
            return
        raise BadInput(f"{Place(name)}: past the limit of {limit}")

    def spend(self, name: str, *, size: int = 0, files: int = 0, folders: int = 0) -> None:
        self.bytes += size
        self.files += files
        self.folders += folders
        self.check(name)


class Stream:
    """A file's bytes. Damage ends it early and is reported, so that what came before can still be used."""

    def __init__(self, name: str, read: Callable[[int], bytes], skip: Skip, size: int | None = None) -> None:
        self.name = name
        self.size = size
        self.on_read: Callable[[int], None] = lambda _: None
        self._read = read
        self._skip = skip
        self._count = 0
        self._ended = False
        self._pending = b""
        self.head = self.peek(4096)

    def peek(self, size: int) -> bytes:
        """What `read` would return, left to be read."""
        parts = [self._pending]
        missing = size - len(self._pending)
        while missing > 0 and not self._ended:
            parts.append(self._next(min(missing, BLOCK)))
            missing -= len(parts[-1])
        self._pending = b"".join(parts)
        return self._pending[:size]

    def read(self, size: int, /) -> bytes:
        """Fewer bytes than were asked for only at the end."""
        data = self.peek(size)
        self._pending = self._pending[size:]
        self.on_read(len(data))
        return data

    def drain(self) -> None:
        while self.read(BLOCK):
            pass

    def _next(self, size: int) -> bytes:
        left = size if self.size is None else min(size, self.size - self._count)
        try:
            data = self._read(left) if left > 0 else b""
            if left > 0 and not data and self.size is not None:
                raise EOFError
        except ARCHIVE_DAMAGE as error:
            self._skip(Place(self.name), reason_for(error))
            data = b""
        self._count += len(data)
        self._ended = not data
        Budget().check(self.name, size=self._count)
        return data
