"""Taking a file or a folder out of a tarball, or a file out of an image's stack of them.

Names and links are resolved in memory, and only a file's content is written, to a path of our choosing.
So nothing in an archive can reach outside the artifact's folder.
"""

import gzip
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from gpurepro.errors import Unavailable

_ROOT = PurePosixPath("/")
_MOST_LINKS = 40
_FOLDER = tarfile.TarInfo()
_FOLDER.type = tarfile.DIRTYPE


class Layer:
    def __init__(self, archive: Path) -> None:
        self._archive = archive
        with self._open() as tar:
            self.entries = {_rooted(entry.name): entry for entry in tar}
        for path in list(self.entries):
            for parent in path.parents:
                self.entries.setdefault(parent, _FOLDER)

    def hides(self, path: PurePosixPath) -> bool:
        """Whether it removes what lower layers have at that path."""
        whiteouts = [step.with_name(f".wh.{step.name}") for step in (path, *path.parents) if step != _ROOT]
        opaque = [parent / ".wh..wh..opq" for parent in path.parents]
        replaced = any(not self.entries.get(parent, _FOLDER).isdir() for parent in path.parents)
        return replaced or any(marker in self.entries for marker in (*whiteouts, *opaque))

    def copy(self, entry: tarfile.TarInfo, target: Path) -> None:
        with self._open() as tar, target.open("wb") as file:
            content = tar.extractfile(entry)
            assert content
            shutil.copyfileobj(content, file)

    def copy_folder(self, folder: str, target: Path) -> None:
        """The plain files of a folder that lies under the archive's top folder, whatever that is called."""
        with self._open() as tar:
            for entry in tar:
                path = PurePosixPath(*_rooted(entry.name).parts[2:])
                if entry.isfile() and PurePosixPath(folder) in path.parents and (content := tar.extractfile(entry)):
                    (file := target / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                    with file.open("wb") as copy:
                        shutil.copyfileobj(content, copy)
        if not target.exists():
            raise Unavailable(f"has no folder {folder}")

    @contextmanager
    def _open(self) -> Iterator[tarfile.TarFile]:
        try:
            with tarfile.open(self._archive) as tar:
                yield tar
        except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error):
            raise Unavailable("holds an archive that is not a whole tar or tar.gz file") from None


class Layers:
    """`layers` come lowest first. Each is called for only when those above it leave the question open."""

    def __init__(self, layers: Sequence[Callable[[], Layer]]) -> None:
        self._layers = layers

    def copy(self, path: str, target: Path) -> None:
        found = self._resolve(path)
        if found and found[1].islnk():
            # A hard link keeps the content that it was made with, whatever higher layers do to the other name.
            found = self._find(_rooted(found[1].linkname), below=found[0] + 1)
        if not found or not found[1].isfile():
            raise Unavailable(f"has no file {path}")
        self._layers[found[0]]().copy(found[1], target)

    def _resolve(self, path: str) -> tuple[int, tarfile.TarInfo] | None:
        """Follows symbolic links as a kernel would with the image as its root."""
        here, steps, links, found = _ROOT, path.split("/"), 0, None
        while steps:
            step = steps.pop(0)
            if step in ("", ".", ".."):
                here, found = here.parent if step == ".." else here, None
                continue
            found = self._find(here / step, below=len(self._layers))
            if not found or links > _MOST_LINKS:
                return None
            if found[1].issym():
                links += 1
                steps = found[1].linkname.split("/") + steps
                here = _ROOT if found[1].linkname.startswith("/") else here
            else:
                here /= step
        return found

    def _find(self, path: PurePosixPath, below: int) -> tuple[int, tarfile.TarInfo] | None:
        for level in reversed(range(below)):
            layer = self._layers[level]()
            if path in layer.entries:
                return level, layer.entries[path]
            if layer.hides(path):
                break
        return None


def _rooted(name: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath("/" + name.lstrip("/")))
