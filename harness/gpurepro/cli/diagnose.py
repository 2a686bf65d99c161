"""`diagnose`."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpurepro.cli import options, output
from gpurepro.errors import BadInput, Exit
from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.text import printable

if TYPE_CHECKING:
    from gpurepro.dump import LineFilter

Paths = Annotated[
    list[str] | None, typer.Argument(metavar="[PATH]...", help="Files, folders or archives; - is standard input.")
]
Kubeconfig = Annotated[
    Path | None, typer.Option("--kubeconfig", metavar="FILE", help="Read this live cluster instead.")
]
Page = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Also write a page: DIR/diagnosis.html, or FILE.html.")
]
Prove = Annotated[bool, typer.Option("--prove", help="Try each fix on a throw-away copy of the cluster.")]


def diagnose(
    paths: Paths = None,
    kubeconfig: Kubeconfig = None,
    as_json: options.AsJson = False,
    out: Page = None,
    prove: Prove = False,
    backend: options.BackendName = "auto",
    binaries: options.Binaries = None,
    offline: options.Offline = False,
    own: options.OwnScenarios = None,
) -> None:
    """Say why workloads are stuck, and name the known failures, in a ticket, a dump or a live cluster."""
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
    if prove:
        from gpurepro.capture import LOG_PHRASES
        from gpurepro.dump import mentioning
        from gpurepro.runner.request import Request
        from gpurepro.runner.session import Session

        session = Session(Request.of(backend, binaries, offline, None, own))
        keep_line = _either(keep_line, mentioning(*LOG_PHRASES))
    if kubeconfig:
        dump = read_cluster(kubeconfig, keep_line, kinds=known_kinds())
    else:
        dump = read_dump(paths or ["-"], keep_line, kinds=known_kinds())
    gc.freeze()  # or each collection would walk the whole dump, which lives to the end
    diagnosis = diagnosing.diagnose(dump, scenarios)
    if prove:
        from gpurepro.cluster.timeline import Timeline
        from gpurepro.diagnose import proving

        diagnosis = proving.prove(diagnosis, session, Timeline("prove").note)
    if out:
        from gpurepro.diagnose.page import write_page

        typer.echo(f"Wrote {printable(str(write_page(diagnosis, out)))}", err=True)
    if as_json:
        output.show_json(forms.as_json(diagnosis) | {"cluster": dump.origin or None})
    else:
        output.show((dump.origin and f"Read the cluster of {dump.origin}\n\n") + forms.as_text(diagnosis))
    raise typer.Exit(Exit.OK if diagnosis.findings or diagnosis.causes else Exit.SURPRISE)


def _either(first: "LineFilter", second: "LineFilter") -> "LineFilter":
    return lambda line: first(line) or second(line)
