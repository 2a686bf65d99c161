"""The working tree and the revisions of a git repository.

Only commands that read objects are used. They run no hook or filter, and write nothing.
"""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from gpurepro.errors import BadInput, CommandFailed
from gpurepro.programs import run
from gpurepro.repository.tree import Tree, top_without_git

_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
_LINK, _SUBMODULE = "120000", "160000"
_LARGEST_FILE = 64 << 20


def working_tree(path: Path) -> Tree:
    """The one that a resolved path lies in."""
    folder = next(each for each in (path, *path.parents) if each.is_dir())
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if not root:
        return Tree(top_without_git(folder))
    listed = _ask(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = frozenset(root / name for name in listed.split("\0") if name)
    remotes = [
        line.partition(" ")[2] for line in _ask(root, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
    ]
    absent = _absent_submodules(root, root, "ls-files", "-z", "--stage")
    return Tree(root, tuple(remotes), ignored, absent=absent)


def head_of(tree: Tree) -> str | None:
    return _commit(tree.root, "HEAD") if (tree.root / ".git").exists() else None


def differs_from_head(tree: Tree, files: Iterable[str]) -> bool:
    """By their hashes, since `git status` would run the clean filters."""
    if not head_of(tree):
        return False
    entries = (entry.partition("\t") for entry in _ask(tree.root, "ls-tree", "-r", "-z", "HEAD").split("\0"))
    committed = {name: about.split()[2] for about, _, name in entries if name}
    names = list(files)
    hashes = run([*_GIT, "-C", tree.root, "hash-object", "--no-filters", "--stdin-paths"], stdin="\n".join(names))
    return hashes.split() != [committed.get(name) for name in names]


def commits(tree: Tree, revisions: str) -> list[tuple[str, str]]:
    """The name and commit of `A`, or of both ends of `A..B`. `A...B` starts where they parted, as in `git diff`."""
    if not shutil.which("git"):
        raise BadInput("--git needs the program git, which is not on the PATH")
    if not (tree.root / ".git").exists():
        raise BadInput(f"--git: {tree.root} is not in a git repository")
    _git(tree.root, "rev-parse", "--git-dir")  # git's own words, if it distrusts the folder's owner
    first, dots, last = revisions.partition("..." if "..." in revisions else "..")
    found = []
    for name in (first or "HEAD", last or "HEAD") if dots else (revisions,):
        if not (commit := _commit(tree.root, name)):
            other = f"origin/{name}"
            hint = f"did you mean {other}?" if _commit(tree.root, other) else "a shallow clone has to fetch it first"
            raise BadInput(f"--git: unknown revision {name[:200]!r}; {hint}")
        found.append((name, commit))
    if dots == "...":
        if not (base := _ask(tree.root, "merge-base", found[0][1], found[1][1]).strip()):
            raise BadInput(f"--git: {first} and {last} have no commit in common; a shallow clone has to fetch more")
        found[0] = (f"the merge base with {found[0][0]}", base)
    return found


def tree_at(tree: Tree, name: str, commit: str, scratch: Path) -> Tree:
    """That commit's files, written under `scratch`."""
    root = scratch / tree.root.name
    for link, target in list(_write_files(tree.root, commit, root)):  # last, so that nothing is written through one
        if link.parent.resolve() == link.parent and not os.path.lexists(link):
            link.symlink_to(target)
    absent = _absent_submodules(tree.root, root, "ls-tree", "-r", "-z", "--full-tree", commit)
    return replace(tree, root=root, ignored=frozenset(), revision=name, absent=absent)


def _absent_submodules(repository: Path, root: Path, *listing: str) -> frozenset[Path]:
    entries = (entry.partition("\t") for entry in _ask(repository, *listing).split("\0"))
    return frozenset(
        root / name
        for about, _, name in entries
        if about.startswith(_SUBMODULE) and not (repository / name / ".git").exists()
    )


def _write_files(repository: Path, commit: str, root: Path) -> Iterator[tuple[Path, str]]:
    """Yields the links, which it does not write."""
    root.mkdir(parents=True, exist_ok=True)
    command = [*_GIT, "-C", str(repository), "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as git:
        assert git.stdin
        assert git.stdout
        for entry in filter(None, _git(repository, "ls-tree", "-r", "-z", "--full-tree", commit).split("\0")):
            about, _, name = entry.partition("\t")
            mode, _, blob = about.split()
            if {"..", ".git", ""} & set(name.split("/")):
                continue
            (path := root / name).parent.mkdir(parents=True, exist_ok=True)
            if mode == _SUBMODULE:
                path.mkdir(exist_ok=True)
                if (repository / name / ".git").exists():
                    if not _commit(repository / name, blob):
                        raise BadInput(f"--git: the submodule {name} lacks its commit {blob[:12]}; fetch it first")
                    yield from _write_files(repository / name, blob, path)
                continue
            git.stdin.write(f"{blob}\n".encode())
            git.stdin.flush()
            size = git.stdout.readline().split()[2:]
            if not size:  # a link to nothing, which is an error only where the file is needed
                yield path, f"{path.name}.not-in-this-clone"
                continue
            content = git.stdout.read(int(size[0]) + 1)[:-1]
            if mode == _LINK:
                yield path, os.fsdecode(content)
            else:
                path.write_bytes(content[: _LARGEST_FILE + 1])


def _commit(root: Path, name: str) -> str | None:
    return _ask(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}").strip() or None


def _git(root: Path, *arguments: str) -> str:
    try:
        return run([*_GIT, "-C", root, *arguments])
    except CommandFailed as error:
        raise BadInput(str(error)) from None


def _ask(root: Path, *arguments: str) -> str:
    """Empty where git has no answer."""
    try:
        return _git(root, *arguments)
    except BadInput:
        return ""
