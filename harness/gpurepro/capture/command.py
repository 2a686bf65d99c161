"""Capturing, for `capture` and for the commands that work on a copy of the user's cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpurepro.addons.registry import known_kinds
from gpurepro.capture.folder import not_our_own
from gpurepro.capture.gates import LOG_PHRASES
from gpurepro.capture.mirror import Mirror, mirror_of
from gpurepro.capture.shrinking.search import MOST_TRIALS, shrink
from gpurepro.capture.writing import write_mirror
from gpurepro.causes.records import Subject
from gpurepro.dump import Dump, mentioning, read_cluster, read_dump


@dataclass(frozen=True)
class Capture:
    stack: Path
    """Its stack file."""
    mirror: Mirror


def dump_of_cluster(kubeconfig: Path) -> Dump:
    """With GET requests only."""
    return read_cluster(kubeconfig, mentioning(*LOG_PHRASES), kinds=known_kinds())


def dump_of_paths(paths: Sequence[str]) -> Dump:
    """Captures and results that lie under them are passed over."""
    return read_dump(paths, mentioning(*LOG_PHRASES), not_our_own(paths), kinds=known_kinds())


def capture_dump(dump: Dump, out: Path, *, origin: str = "the dump", shrink_to: Subject | None = None) -> Capture:
    """Raises BadInput, which begins with `origin` if the dump is at fault."""
    mirror = _least_mirror(dump, shrink_to, origin) if shrink_to else mirror_of(dump, origin)
    return Capture(write_mirror(mirror, out), mirror)


def _least_mirror(dump: Dump, subject: Subject, origin: str) -> Mirror:
    shrunk = shrink(dump, subject, origin)
    mirror = mirror_of(shrunk.dump, origin)
    mirror.notes.assume("the rest of the cluster", f"it is left out, as {shrunk.workload} has its cause without it")
    if not shrunk.is_least:
        mirror.notes.differs(f"shrinking stopped at its limit of {MOST_TRIALS:,} trials, so less may do")
    return replace(mirror, purpose=f" what {shrunk.workload} needs for its cause, {shrunk.cause}")
