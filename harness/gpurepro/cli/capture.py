"""`capture`."""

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
) -> None:
    """Write a stack file and manifests that mirror a dump or a cluster, without its secrets."""
    from gpurepro.addons.registry import known_kinds
    from gpurepro.capture import LOG_PHRASES, mirror_of, not_our_own, write_mirror
    from gpurepro.dump import mentioning, read_cluster, read_dump

    if bool(paths) == bool(kubeconfig):
        raise BadInput("capture takes either PATH or --kubeconfig FILE")
    flags = mentioning(*LOG_PHRASES)
    if kubeconfig:
        dump = read_cluster(kubeconfig, flags, kinds=known_kinds())
    else:
        dump = read_dump(paths or (), flags, not_our_own(paths or ()), kinds=known_kinds())
    mirror = mirror_of(dump, str(kubeconfig or ", ".join(paths or ())))
    stack = write_mirror(mirror, out)
    # The cluster's address and the dump's paths stay out of the folder, which is for sharing.
    lines = [f"Read the cluster of {dump.origin}"] if dump.origin else []
    lines += [*mirror.summary(), *mirror.notes.lines(_MOST_LINES)]
    guesses = [(name, found) for name, found in dump.versions.items() if found.guess and name in mirror.components]
    lines += [f"Guessed from {found.evidence.place}: {name} {found.version}" for name, found in guesses]
    lines += [f"Not read: {each}" for each in dump.unread[:_MOST_LINES]]
    output.show("\n".join([*lines, "", f"To replay it: gpurepro up --stack {shlex.quote(str(stack))}"]))
