"""`diagnose`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gpurepro.cli import options, output
from gpurepro.errors import BadInput, Exit
from gpurepro.scenario.catalogue import load_catalogue

Paths = Annotated[
    list[str] | None, typer.Argument(metavar="[PATH]...", help="Files, folders or archives; - is standard input.")
]
Kubeconfig = Annotated[
    Path | None, typer.Option("--kubeconfig", metavar="FILE", help="Read this live cluster instead.")
]


def diagnose(
    paths: Paths = None,
    kubeconfig: Kubeconfig = None,
    as_json: options.AsJson = False,
    own: options.OwnScenarios = None,
) -> None:
    """Name the known failures in a ticket, a dump or a live cluster."""
    from gpurepro import diagnose as diagnosing
    from gpurepro.addons.registry import known_kinds
    from gpurepro.diagnose import output as forms
    from gpurepro.dump import read_cluster, read_dump

    if paths and kubeconfig:
        raise BadInput("give either paths or --kubeconfig, not both")
    if not paths and not kubeconfig and sys.stdin.isatty():
        raise BadInput("nothing to read: give a path, - for standard input, or --kubeconfig FILE")
    scenarios = load_catalogue(own or ()).values()
    keep_line = diagnosing.lines_of_interest(scenarios)
    if kubeconfig:
        dump = read_cluster(kubeconfig, keep_line, kinds=known_kinds())
    else:
        dump = read_dump(paths or ["-"], keep_line, kinds=known_kinds())
    diagnosis = diagnosing.diagnose(dump, scenarios)
    if as_json:
        output.show_json(forms.as_json(diagnosis) | {"cluster": dump.origin or None})
    else:
        output.show((dump.origin and f"Read the cluster of {dump.origin}\n\n") + forms.as_text(diagnosis))
    raise typer.Exit(Exit.OK if diagnosis.findings else Exit.SURPRISE)
