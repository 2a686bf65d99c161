"""`capture`."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from gpurepro.cli import output
from gpurepro.errors import BadInput

_MOST_LINES = 10


def capture(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where stack.yaml and the manifests go.")],
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Files, folders or archives; - is standard input.")
    ] = None,
    kubeconfig: Annotated[
        Path | None, typer.Option("--kubeconfig", metavar="FILE", help="Read this live cluster instead.")
    ] = None,
    shrink: Annotated[
        str | None,
        typer.Option(
            "--shrink", metavar="KIND/NAMESPACE/NAME", help="Keep only what this stuck workload needs for its cause."
        ),
    ] = None,
) -> None:
    """Write a stack file and manifests that mirror a dump or a cluster, without its secrets."""
    from gpurepro.capture import capture_dump, dump_of_cluster, dump_of_paths
    from gpurepro.causes.records import Subject

    if bool(paths) == bool(kubeconfig):
        raise BadInput("capture takes either PATH or --kubeconfig FILE")
    subject = None if shrink is None else Subject(*_parts_of(shrink))
    dump = dump_of_cluster(kubeconfig) if kubeconfig else dump_of_paths(paths or ())
    done = capture_dump(dump, out, origin=str(kubeconfig or ", ".join(paths or ())), shrink_to=subject)
    stack, mirror = done.stack, done.mirror
    # The cluster's address and the dump's paths stay out of the folder, which is for sharing.
    lines = [f"Read the cluster of {dump.origin}"] if dump.origin else []
    lines += [*mirror.summary(), *mirror.notes.lines(_MOST_LINES)]
    guesses = [(name, found) for name, found in dump.versions.items() if found.guess and name in mirror.components]
    lines += [f"Guessed from {found.evidence.place}: {name} {found.version}" for name, found in guesses]
    lines += [f"Not read: {each}" for each in dump.unread[:_MOST_LINES]]
    output.show("\n".join([*lines, "", f"To replay it: gpurepro up --stack {shlex.quote(str(stack))}"]))


def _parts_of(workload: str) -> list[str]:
    """Also as `diagnose` prints it: `Job team-d/train`."""
    parts = re.split(r"\s*/\s*|\s+", workload.strip())
    if len(parts) != 3 or not all(parts):
        raise BadInput("--shrink takes KIND/NAMESPACE/NAME, such as Job/team-d/train")
    return parts
