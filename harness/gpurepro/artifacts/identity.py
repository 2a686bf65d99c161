"""The release that a program says it is."""

import mmap
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from gpurepro.artifacts.recipe import GoBuild, Recipe, VersionCommand
from gpurepro.errors import CommandFailed
from gpurepro.programs import run
from gpurepro.versions import Version

# The Go linker puts what `go version -m` prints between these.
_BUILD_INFO_BEGINS = bytes.fromhex("3077af0c9274080241e1c107e6d618e6") + b"path\t"
_BUILD_INFO_ENDS = bytes.fromhex("f932433186182072008242104116d8f2")
_NUMBER = re.compile(r"v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?(?![\d.])", re.ASCII)
# An unstamped build, a project's main branch, or a commit that Go has named after the next patch.
_DEVELOPMENT = re.compile(r"^v?(0\.0\.0|99\.99\.99)\b|-dev(el)?\b|\d{14}-[0-9a-f]{12}")


def contradicts(text: str, version: Version) -> bool:
    """Whether a version or a tag names another release. A suffix is ignored, and `1.34` fits any of its patches."""
    if not (match := _NUMBER.match(text)) or _DEVELOPMENT.search(text):
        return False
    parts = zip(match.groups(), (version.major, version.minor, version.patch), strict=True)
    return any(said is not None and ours is not None and int(said) != ours for said, ours in parts)


def stated_version(program: Path, recipe: Recipe) -> str:
    """Empty if it says nothing."""
    return (_printed(program, recipe.version_command) if recipe.version_command else "") or _built_in(program, recipe)


def _printed(program: Path, command: VersionCommand) -> str:
    # It may be for another system, or need a library that only the sandbox has.
    with suppress(CommandFailed, OSError), tempfile.TemporaryDirectory() as empty:
        if not os.access(program, os.X_OK):  # as it is after a download
            program = Path(shutil.copy(program, empty))
            program.chmod(0o700)
        output = run([program, *command.arguments], cwd=Path(empty), env={"KUBECONFIG": os.devnull}, timeout=60)
        if match := re.search(rf"^[ \t]*{re.escape(command.before)}(v?\d[\w.+-]*)", output, re.MULTILINE):
            return match[1]
    return ""


def _built_in(program: Path, recipe: Recipe) -> str:
    """What the linker was told to stamp, else the version of the project's own module."""
    build = next((origin for origin in recipe.origins if isinstance(origin, GoBuild)), None)
    stamps = [variable for variable, value in build.stamps.items() if "{version}" in value] if build else []
    patterns = [rf"-X[ =]'?{re.escape(variable)}=([\w.+-]+)" for variable in stamps]
    module = build.module if build else recipe.go_module
    patterns += [rf"^mod\t{re.escape(module)}\t(\S+)"] if module else []
    info = _go_build_info(program)
    found = (match[1] for pattern in patterns if (match := re.search(pattern, info, re.MULTILINE)))
    return next(filter(_NUMBER.match, found), "")


def _go_build_info(program: Path) -> str:
    """Read in place, since it must work without Go, and for a Linux program on a Mac."""
    with (
        suppress(OSError, ValueError),
        program.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if (start := data.find(_BUILD_INFO_BEGINS)) >= 0 and (end := data.find(_BUILD_INFO_ENDS, start)) >= 0:
            return data[start:end].decode(errors="replace")
    return ""
