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
    stacks: Annotated[list[Path], typer.Argument(metavar="FROM.yaml [STEP.yaml]... TO.yaml")],
    no_scenarios: Annotated[bool, typer.Option("--no-scenarios", help="Rehearse the workloads only.")] = False,
    workers: options.Workers = "auto",
    backend: options.BackendName = "auto",
    binaries: options.Binaries = None,
    offline: options.Offline = False,
    out: options.Out = None,
    own: options.OwnScenarios = None,
) -> None:
    """Rehearse an upgrade under your own manifests, and give a verdict."""
    from gpurepro.report import results_folder, write_reports
    from gpurepro.report.terminal import rehearsal_text
    from gpurepro.upgrade.command import Options, rehearse
    from gpurepro.upgrade.route import stop_from_file

    request = Request.of(backend, binaries, offline, out, own)
    with results_folder(out, (*RUN_FILES, UPGRADE)) as begin:
        chosen = Options(scenarios=not no_scenarios, workers=options.worker_count(workers))
        rehearsal, run = rehearse([*map(stop_from_file, stacks)], request, begin, chosen)
        write_reports(folder := begin(), run, rehearsal)
    output.show(f"\n{rehearsal_text(rehearsal, run)}\nResults: {output.nearby(folder.path)}")
    raise typer.Exit(Exit.INTERRUPTED if run.interrupted else rehearsal.exit_code)
