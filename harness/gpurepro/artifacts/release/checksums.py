"""Published checksums, and our own record of what each download was."""

import hashlib
import os
import re
import shlex
import tempfile
from pathlib import Path

from gpurepro.artifacts.cache import Cache
from gpurepro.errors import BadInput, ChecksumMismatch, GpureproError

_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_LINE = re.compile(r"^[ \t]*([0-9a-fA-F]{64})(?:[ \t]+\*?(\S.*?))?[ \t]*$", re.MULTILINE)


def published_digest(sums: str, name: str) -> str | None:
    """The digest in a file that holds a bare one, or that of `name` in a `sha256sum` listing."""
    lines = _LINE.findall(sums)
    for digest, path in lines:
        if path.rpartition("/")[2] == name or (not path and len(lines) == 1):
            return f"sha256:{digest.lower()}"
    return None


class FirstSeen:
    """The digest that each address had when it was first downloaded. Pruning the cache keeps these."""

    def __init__(self, cache: Cache) -> None:
        self._folder = cache.root / "digests"

    def compare(self, address: str, digest: str) -> None:
        """Projects do replace a release's files, but so would an attacker, and only the user can tell which."""
        record = self._record(address)
        if not record.exists():
            self._write(address, digest)
        elif (first := record.read_text(errors="replace").partition(" ")[0]) != digest:
            problem = f"{address} has changed since it was first downloaded: it was {first}, and is now {digest}"
            if not _DIGEST.fullmatch(first):
                problem = f"the cached file {record} is damaged: it held the first digest of {address}"
            raise ChecksumMismatch(f"{problem}\n  if you trust the new content: {self._command(address, digest)}")

    def accept(self, address: str, digest: str) -> None:
        """That content will be taken from now on, and no other."""
        if not _DIGEST.fullmatch(digest):
            raise BadInput(f"{digest!r} is not a digest; expected sha256: and 64 hexadecimal digits")
        if not self._record(address).exists():
            raise BadInput(f"{self._folder} has no digest for that address; give it as the error did")
        try:
            self._write(address, digest)
        except OSError as error:
            raise GpureproError(f"cannot write to {self._folder}: {error.strerror}") from None

    def _command(self, address: str, digest: str) -> str:
        cache = f"GPUREPRO_CACHE={shlex.quote(str(self._folder.parent))} " if os.environ.get("GPUREPRO_CACHE") else ""
        return cache + shlex.join(["gpurepro", "cache", "accept", address, digest])

    def _record(self, address: str) -> Path:
        return self._folder / hashlib.sha256(address.encode(errors="replace")).hexdigest()[:32]

    def _write(self, address: str, digest: str) -> None:
        self._folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            draft = Path(scratch) / "record"
            draft.write_text(f"{digest}  {address}\n")
            draft.replace(self._record(address))
