"""The files that paths stand for."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gpurepro.dump.archives import Unpacker
from gpurepro.dump.model import Place
from gpurepro.dump.streams import Budget, Skip, Stream, reason_for
from gpurepro.errors import BadInput


def files_in(paths: Sequence[str | Path], skip: Skip, wanted: Callable[[Path], bool]) -> Iterator[Stream]:
    """Every file in or under the paths, with archives opened. Each is to be read before the next is asked for."""
    listing = Budget()
    files = [file for path in dict.fromkeys(map(str, paths)) for file in _list(path, listing, skip)]
    files = [file for file in files if file == "-" or wanted(Path(file))]
    # Unpacking is far quicker than parsing, so a dry run refuses too much input at once. Pipes can be read only once.
    for _ in _open([file for file in files if file != "-" and Path(file).is_file()], lambda *_: None):
        pass
    yield from _open(files, skip)


def _list(path: str, budget: Budget, skip: Skip) -> Iterator[str]:
    try:
        if path != "-" and Path(path).is_dir():
            os.scandir(path).close()
            yield from _walk(path, budget, skip)
            return
        if path == "-" and sys.stdin is None:
            raise BadInput("standard input is closed")
        if path != "-":
            budget.spend(path, size=os.stat(path).st_size, files=1)  # noqa: PTH116 (Path("") would mean ".")
            if not os.access(path, os.R_OK):
                raise BadInput(f"{Place(path)}: Permission denied")
        yield path
    except (OSError, ValueError) as error:
        raise BadInput(f"{Place(path)}: {reason_for(error)}") from None


def _walk(root: str, budget: Budget, skip: Skip) -> Iterator[str]:
    inside = Path(root).resolve()
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                ordered = sorted(entries, key=lambda entry: entry.name)
            for entry in ordered:
                if entry.is_symlink():
                    # What a link within the folder points to is read under its own name.
                    if not Path(os.path.realpath(entry.path)).is_relative_to(inside):
                        skip(Place(entry.path), "a link out of the folder, not followed")
                elif entry.is_dir():
                    budget.spend(root, folders=1)
                    folders.append(entry.path)
                elif entry.is_file():
                    budget.spend(root, size=entry.stat().st_size, files=1)
                    yield entry.path
                else:
                    skip(Place(entry.path), "not a regular file")
        except OSError as error:
            skip(Place(folder), reason_for(error))


def _open(files: list[str], skip: Skip) -> Iterator[Stream]:
    unpacker = Unpacker(skip)
    for name in files:
        try:
            if name == "-":
                yield from unpacker.files(Stream("standard input", sys.stdin.buffer.read, skip))
                continue
            path = Path(name)
            with path.open("rb") as file:
                size = path.stat().st_size if file.seekable() else None
                yield from unpacker.files(Stream(name, file.read, skip, size), on_disk=file if size else None)
        except OSError as error:
            skip(Place(name), reason_for(error))
