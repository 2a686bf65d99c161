"""`upgrade`."""

from pathlib import Path
from typing import Annotated

import typer

from gpurepro.cli import options, output
from gpurepro.errors import Exit
from gpurepro.results.files import RUN_FILES
from gpurepro.results.folder import UPGRADE
from gpurepro.results.rehearsal import Rehearsal
from gpurepro.results.summary import sections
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
    from gpurepro.upgrade.command import rehearse

    request = Request.of(backend, binaries, offline, out, own)
    with results_folder(out, (*RUN_FILES, UPGRADE)) as begin:
        rehearsal, run = rehearse(
            stacks, request, begin, with_scenarios=not no_scenarios, workers=options.worker_count(workers)
        )
        write_reports(folder := begin(), run, rehearsal)
    output.show(f"\n{rehearsal_text(rehearsal)}\nResults: {output.nearby(folder.path)}")
    raise typer.Exit(Exit.INTERRUPTED if run.interrupted else rehearsal.exit_code)


def rehearsal_text(rehearsal: Rehearsal) -> str:
    concerns = {
        "No longer accepted": rehearsal.rejected,
        "No longer running": rehearsal.stuck,
        "Untested": rehearsal.untested,
        "Skipped": rehearsal.skipped,
    }
    titled = {
        "The upgrade itself failed": [rehearsal.failure] if rehearsal.failure else [],
        "Pods replaced or restarted": rehearsal.restarted,
        "Objects deleted": rehearsal.deleted,
        **{title: [f"{each.what}: {each.reason}" for each in listed] for title, listed in concerns.items()},
        "Bugs gained": rehearsal.gained,
        "Accepted bugs": [f"{each.what}: {each.terms}" for each in rehearsal.accepted],
        "Bugs lost": rehearsal.lost,
        "Changed defaults": [f"{each.addon} {each.setting}: {each.change}" for each in rehearsal.changed_defaults],
        "Warnings": rehearsal.warnings,
        "Modelled": rehearsal.modelled,
        "What a rehearsal cannot show": rehearsal.limits,
    }
    route = " -> ".join(", ".join(f"{name} {version}" for name, version in stack.items()) for stack in rehearsal.stacks)
    return "\n".join([*sections(titled), route, f"Verdict:  {rehearsal.verdict}"])
