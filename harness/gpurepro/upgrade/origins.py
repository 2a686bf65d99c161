"""Which files a stack file stands for, and the commit that they are at."""

import os
import shutil
from pathlib import Path

from gpurepro.errors import CommandFailed
from gpurepro.programs import run
from gpurepro.results.rehearsal import Origin
from gpurepro.stack import Stack


def origin_of(file: Path, stack: Stack) -> Origin:
    of_addons = [path for spec in stack.addons.values() for path in (spec.config_file, spec.manifests) if path]
    paths = [file.absolute(), *stack.manifests, *of_addons]
    origin = Origin(name=str(file), files=[os.path.relpath(path) for path in paths])
    if not (file.is_file() and shutil.which("git")):
        return origin

    def git(*arguments: str | Path) -> str:
        options = ("-c", "core.fsmonitor=false", "--no-optional-locks", "--literal-pathspecs")
        return run(["git", *options, *arguments], cwd=file.absolute().parent).strip()

    try:
        git("ls-files", "--error-unmatch", "--", file.name)
        changes = git("status", "--porcelain", "--", *paths)
        return origin.model_copy(update={"commit": git("rev-parse", "HEAD"), "modified": bool(changes)})
    except CommandFailed:  # no one commit holds them all
        return origin
