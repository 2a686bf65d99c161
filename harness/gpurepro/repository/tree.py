"""A repository's files: where it ends, and what its files are called."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpurepro.errors import BadInput

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_UPWARDS = re.compile(rb"^\s*-\s*[\"']?((?:\.\./)+[\w./-]*)", re.MULTILINE)
_FROM_THE_TOP = re.compile(rb"^\s*(?:- )?path:\s*[\"']?(?:\./)?(\w[\w./-]*)", re.MULTILINE)
_PUBLIC_HOST = re.compile(r"git(hub|lab)\.com|raw\.githubusercontent\.com|ghcr\.io|[\w-]+\.github\.io")
_PLAIN_NAME = re.compile(r"([a-z]{1,15}(\d{1,3}[a-z]?)?([-_.]([a-z]{1,15}|v?\d{1,3})){0,6})?")
_MOST_LEVELS = 6


@dataclass(frozen=True)
class Tree:
    root: Path
    """Resolved, as every path that a tree gives is."""
    remotes: tuple[str, ...] = ()
    ignored: frozenset[Path] = frozenset()
    """By git, so no GitOps tool sees them."""
    revision: str = ""
    """For messages, where the files are not the working tree's."""
    absent: frozenset[Path] = frozenset()
    """Submodules that are not checked out."""

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def find(self, folder: Path, reference: str, referrer: str) -> Path | None:
        """What a file refers to, if it exists. Raises BadInput if it is outside the repository."""
        if is_address(reference):
            raise BadInput(f"{referrer}: refers to {shown_address(reference)}, which is outside the repository")
        try:
            path = Path(os.path.realpath(folder / reference))
            if not path.is_relative_to(self.root):
                raise BadInput(f"{referrer}: refers to {reference[:200]}, which is outside the repository")
            return path if path.exists() else None
        except (OSError, ValueError):
            return None

    def get(self, folder: Path, reference: str, referrer: str) -> Path:
        if not (path := self.find(folder, reference, referrer)):
            raise BadInput(f"{referrer}: refers to {reference[:200]}, which does not exist")
        return path

    def entries(self, folder: Path) -> Iterator[Path]:
        """With links followed, in the order of their names. A link that leads nowhere, or out, must be no manifest."""
        for entry in sorted(folder.iterdir()):
            if entry.name == ".git" or entry in self.ignored:
                continue
            target = Path(os.path.realpath(entry))
            if target.is_relative_to(self.root) and (target.is_file() or target.is_dir()):
                yield target
            elif (
                entry.is_symlink() and not entry.name.startswith(".") and entry.suffix in ("", ".yaml", ".yml", ".json")
            ):
                yield self.get(folder, str(entry.readlink()), self.name(entry))

    def is_at(self, address: str, path: str) -> bool:
        """Whether a git address, of which that path is wanted, is this repository's. A mirror keeps the name."""
        names = {_repository_name(remote) for remote in self.remotes if is_address(remote)}
        if names and is_address(address):
            return _repository_name(address) in names
        if os.path.normpath(path.lstrip("/") or ".") == ".":
            return _repository_name(address) == self.root.name.lower()
        return (self.root / path.lstrip("/")).exists()


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATIONS if (folder / name).is_file()), None)


def is_address(reference: str) -> bool:
    return bool(re.match(r"(git::)?([a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+[:/]|github\.com[:/])", reference, re.IGNORECASE))


def shown_address(address: str) -> str:
    """Without a login or a token. Private hosts keep tokens in paths, so only plain words of theirs are shown."""
    place, _, query = re.sub(r"^(\S*?://).*@", r"\1", address).partition("?")
    if (url := re.fullmatch(r"(\S*?://([^/]*))/(.*)", place)) and not _PUBLIC_HOST.fullmatch(url[2]):
        place = "/".join([url[1], *(each if _PLAIN_NAME.fullmatch(each) else "..." for each in url[3].split("/"))])
    revision = re.search(r"(?:^|&)((?:ref|version)=[\w./-]+)", query)
    return place[:200] + (f"?{revision[1]}" if revision else "")


def top_without_git(folder: Path) -> Path:
    """Where an exported repository begins: as far up as its kustomizations' bases and its GitOps paths show."""
    top, waiting, seen = folder, [folder], {folder}
    above = folder.parents[:-1][:_MOST_LEVELS]
    while waiting:
        for file in waiting.pop().rglob("*.y*ml"):
            text = file.read_bytes() if file.is_file() and file.stat().st_size < 1 << 20 else b""
            bases = [(file.parent / each.decode()).resolve() for each in _UPWARDS.findall(text)]
            found = [base for base in bases if file.name in KUSTOMIZATIONS and kustomization_in(base)]
            for path in map(bytes.decode, _FROM_THE_TOP.findall(text) if re.search(b"sourceRef|repoURL", text) else ()):
                if start := next((each for each in (folder, *above) if (each / path).is_dir()), None):
                    top = min(top, start, key=lambda each: len(each.parts))
                    found.append((start / path).resolve())
            for each in found:
                if each not in seen and (common := Path(os.path.commonpath([top, each]))) in (folder, *above):
                    top = common
                    seen.add(each)
                    waiting.append(each)
    return top


def _repository_name(address: str) -> str:
    return re.split(r"[/:]", address.rstrip("/"))[-1].removesuffix(".git").lower()
