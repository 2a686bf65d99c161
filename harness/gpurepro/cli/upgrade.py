"""`upgrade`."""

from pathlib import Path
from typing import Annotated

import typer

from gpurepro.cli import options, output
from gpurepro.errors import Exit
from gpurepro.results.files import RUN_FILES
from gpurepro.results.folder import UPGRADE
from gpurepro.runner.request import Request


def upgrade(
    stacks: Annotated[
        list[Path] | None, typer.Argument(metavar="FROM [STEP]... [TO]", help="Stack files or folders.")
    ] = None,
    revisions: Annotated[
        str | None,
        typer.Option("--git", metavar="REV", help="Compare one path at REV with the working tree; or A..B."),
    ] = None,
    kubeconfig: Annotated[
        Path | None, typer.Option("--kubeconfig", metavar="FILE", help="Capture FROM from that cluster, by GET only.")
    ] = None,
    sets: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="COMPONENT=VERSION", help="Change TO. With --git, fill in what no file says."),
    ] = None,
    froms: Annotated[
        list[str] | None, typer.Option("--from", metavar="COMPONENT=VERSION", help="Say what runs today.")
    ] = None,
    variables: options.Variables = None,
    no_scenarios: Annotated[bool, typer.Option("--no-scenarios", help="Rehearse the workloads only.")] = False,
    no_drills: Annotated[bool, typer.Option("--no-drills", help="Judge the cluster only at rest.")] = False,
    drain: Annotated[
        bool | None,
        typer.Option("--drain/--no-drain", help="Drain every node. By default, for a new Kubernetes minor."),
    ] = None,
    no_prune: Annotated[bool, typer.Option("--no-prune", help="Keep what TO's manifests no longer hold.")] = False,
    workers: options.Workers = "auto",
    backend: options.BackendName = "auto",
    binaries: options.Binaries = None,
    offline: options.Offline = False,
    out: options.Out = None,
    own: options.OwnScenarios = None,
) -> None:
    """Rehearse an upgrade under your own manifests, and give a verdict."""
    from gpurepro.artifacts.progress import never_silent
    from gpurepro.cli.route import route_of
    from gpurepro.report import results_folder, write_reports
    from gpurepro.report.terminal import rehearsal_text
    from gpurepro.upgrade.command import Options, rehearse

    request = Request.of(backend, binaries, offline, out, own)
    with results_folder(out, (*RUN_FILES, UPGRADE)) as begin:
        chosen = Options(
            scenarios=not no_scenarios,
            workers=options.worker_count(workers),
            drills=not no_drills,
            drain=drain,
            prune=not no_prune,
        )
        with never_silent(lambda: "Still reading the stacks"):
            route = route_of(
                stacks or (),
                request.artifacts(),
                revisions=revisions,
                kubeconfig=kubeconfig,
                sets=sets or (),
                froms=froms or (),
                variables=variables or (),
            )
        rehearsal, run = rehearse(route, request, begin, chosen)
        write_reports(folder := begin(), run, rehearsal)
    output.show(f"\n{rehearsal_text(rehearsal, run)}\nResults: {output.nearby(folder.path)}")
    raise typer.Exit(Exit.INTERRUPTED if run.interrupted else rehearsal.exit_code)
