"""A results folder. Only files that gpurepro wrote there are ever replaced."""

import errno
import json
import os
import re
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from gpurepro.errors import BadInput, NotWritten
from gpurepro.results.locking import lock_folder
from gpurepro.text import read_text

RESULTS = "results.json"
UPGRADE = "upgrade.json"
CAPTURED_STACK = "stack.yaml"
_LEDGER = ".gpurepro-files"
_DRAFT = re.compile(r"\.(.+)\.\d+\.\d+")

Model = TypeVar("Model", bound=BaseModel)


class ResultsFolder:
    """One command has it at a time. That command's processes may write at once, each to its own files."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def begin(cls, path: Path | None, writes: tuple[str, ...] = (RESULTS,)) -> "ResultsFolder":
        """A folder cleared of gpurepro's earlier output. Refuses one where `writes` would replace a stranger's file."""
        try:
            folder = cls(path or _dated_folder(Path("results")))
            folder.path.mkdir(parents=True, exist_ok=True)
            folder.lock()
            ours = folder.written()
            if ours and (CAPTURED_STACK in ours) != (CAPTURED_STACK in writes):
                held = "a capture" if CAPTURED_STACK in ours else "the results of another gpurepro command"
                raise BadInput(f"{path}: holds {held}; choose another --out")
            for name in writes:
                if os.path.lexists(folder.path / name) and name not in ours:
                    raise BadInput(f"{folder.path / name}: not written by gpurepro, so it stays; choose another --out")
            folder._clear(ours)
        except OSError as error:
            raise BadInput(f"{path or 'results'}: cannot hold results: {error.strerror}") from None
        return folder

    def lock(self) -> None:
        """Keeps other commands out until this process ends. Refuses a folder that one has, or that is read-only."""
        try:
            if not os.access(self.path, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            lock_folder(self.path)
        except BlockingIOError:
            raise BadInput(f"{self.path}: another run has this folder; wait for it, or choose another --out") from None
        except OSError as error:
            raise BadInput(f"{self.path}: cannot hold results: {error.strerror}") from None

    def write(self, name: str, content: str | bytes) -> Path:
        """Writes a file whole or not at all. A stranger's file of that name stays, and ours goes beside it."""
        try:
            return self._write(name, content.encode(errors="replace") if isinstance(content, str) else content)
        except OSError as error:
            raise NotWritten(f"{self.path / name}: cannot be written: {error.strerror}") from None

    def _write(self, name: str, content: bytes) -> Path:
        target = self.path / name
        while os.path.lexists(target) and name not in self.written():
            name = str(Path(name).with_stem(Path(name).stem + "_"))
            target = self.path / name
        if not target.exists():
            with (self.path / _LEDGER).open("a", encoding="utf-8") as ledger:
                ledger.write(json.dumps(name) + "\n")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.{threading.get_ident()}")
        try:
            draft.write_bytes(content)
            return draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()

    def save(self, name: str, record: BaseModel) -> None:
        self.write(name, json.dumps(record.model_dump(mode="json"), indent=2) + "\n")

    def load(self, name: str, model: type[Model]) -> Model:
        path = self.path / name
        try:
            return model.model_validate_json(read_text(path, limit_mib=256))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise BadInput(f"{path}: not gpurepro's {name}: {where and where + ': '}{problem['msg']}") from None

    def written(self) -> set[str]:
        """The names of the files that gpurepro put here."""
        ledger = self.path / _LEDGER
        lines = ledger.read_text(encoding="utf-8", errors="replace").splitlines() if ledger.exists() else []
        names = set()
        for line in lines:
            try:
                names.add(str(json.loads(line)))
            except ValueError:
                continue  # a killed run can leave half a line
        return names

    def _clear(self, names: set[str]) -> None:
        root = self.path.resolve()
        for name in names | self._drafts_of(names):
            parent = (self.path / name).parent.resolve()
            if not parent.is_relative_to(root) or (self.path / name).is_dir():
                continue
            (self.path / name).unlink(missing_ok=True)
            while parent != root and parent.is_dir() and not any(parent.iterdir()):
                parent.rmdir()
                parent = parent.parent
        (self.path / _LEDGER).write_text("")

    def _drafts_of(self, names: set[str]) -> set[str]:
        """What a run left that was killed as it wrote."""
        return {
            str(parent / file.name)
            for parent in {Path(name).parent for name in names}
            for file in (self.path / parent).glob(".*")
            if (draft := _DRAFT.fullmatch(file.name)) and str(parent / draft[1]) in names
        }


def _dated_folder(parent: Path) -> Path:
    parent.mkdir(exist_ok=True)
    stamp = datetime.now().strftime("%Y-%m-%dT%H-%M-%S")
    folder, number = parent / stamp, 1
    while True:
        try:
            folder.mkdir()
            break
        except FileExistsError:
            number += 1
            folder = parent / f"{stamp}.{number}"
    latest = parent / "latest"
    if latest.is_symlink() or not latest.exists():
        draft = parent / f".latest.{os.getpid()}"
        draft.symlink_to(folder.name)
        draft.replace(latest)
    return folder
