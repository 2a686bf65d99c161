"""Telling gpurepro's own files from the user's, so that capture neither reads the first nor replaces the second."""

import functools
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from gpurepro.capturing.rules import parsed_json
from gpurepro.errors import BadInput
from gpurepro.model.fields import mapping
from gpurepro.results.folder import CAPTURED_STACK, ResultsFolder

_DIGESTS = ".gpurepro-digests"


def replace_capture(out: Path, files: dict[str, str]) -> None:
    """Replaces an earlier capture, if it is as it was written."""
    try:
        _refuse_users_files(out, list(files))
        folder = ResultsFolder.begin(out, (*files, _DIGESTS))
        folder.write(CAPTURED_STACK, files[CAPTURED_STACK])  # this marks the folder as a capture's
        folder.write(_DIGESTS, json.dumps({name: _digest(text.encode()) for name, text in files.items()}, indent=1))
        for name in sorted(files.keys() - {CAPTURED_STACK}):
            folder.write(name, files[name])
    except OSError as error:
        raise BadInput(f"{out}: cannot hold the capture: {error.strerror}") from None


def not_our_own(paths: Sequence[str]) -> Callable[[Path], bool]:
    """A test for the files under these paths. It fails captures, and the results of runs unless they were asked for."""
    asked_for = {folder for path in map(_real, paths) for folder in (path, *path.parents)}

    @functools.cache
    def written_in(folder: Path) -> frozenset[Path]:
        """By gpurepro, in this folder or in one above it."""
        try:
            names = ResultsFolder(folder).written()
        except OSError:
            names = set()
        own = {folder / name for name in names} if CAPTURED_STACK in names or folder not in asked_for else set()
        above = written_in(folder.parent) if folder != folder.parent else frozenset()
        return above | own if own else above

    def wanted(file: Path) -> bool:
        real = _real(file)
        return not real.name.startswith(".gpurepro-") and real not in written_in(real.parent)

    return wanted


def _refuse_users_files(out: Path, names: list[str]) -> None:
    ours = ResultsFolder(out).written() if out.is_dir() else set()
    if strangers := [name for name in names if name not in ours and os.path.lexists(out / name)]:
        raise BadInput(f"{out}: not written by gpurepro, so left alone: {', '.join(strangers)}; choose another --out")
    earlier = sorted(name for name in ours - {_DIGESTS} if CAPTURED_STACK in ours and os.path.lexists(out / name))
    digests = mapping(parsed_json((out / _DIGESTS).read_bytes())) if (out / _DIGESTS).is_file() else {}
    if changed := [name for name in earlier if not _is_unchanged(out / name, digests.get(name))]:
        cause = "they changed since they were written" if digests else "nothing records what was written to them"
        raise BadInput(
            f"{out}: these files may hold your edits, as {cause}: {', '.join(changed)}\n"
            "Choose another --out, or delete them to capture here again."
        )


def _is_unchanged(file: Path, digest: object) -> bool:
    return file.is_file() and not file.is_symlink() and _digest(file.read_bytes()) == digest


def _digest(content: bytes) -> str:
    """The same after git has changed the line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
