"""`matrix`, `bisect` and `report`: one catalogue across many versions and machines."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpurepro.addons.registry import recipe_of
from gpurepro.cli import options, output
from gpurepro.cli.run import run_and_report
from gpurepro.errors import BadInput, Exit
from gpurepro.results import Result, Run
from gpurepro.results.files import RUN_FILES, save_run
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.summary import grid, summary
from gpurepro.runner.request import Request, Target, parse_shard
from gpurepro.scenario.catalogue import load_catalogue, one
from gpurepro.scenario.declaration import Scenario
from gpurepro.stack import KUBERNETES
from gpurepro.text import unknown
from gpurepro.versions import Version

if TYPE_CHECKING:
    from gpurepro.matrix.bisection import Bisection

Vary = Annotated[
    list[str] | None,
    typer.Option("--vary", metavar="COMPONENT=V1,V2", help="Default: each Kubernetes minor to be had."),
]


def matrix(
    ids: options.Ids = None,
    vary: Vary = None,
    stack: options.StackFile = None,
    sets: options.Sets = None,
    workers: options.Workers = "auto",
    repeat: options.Repeat = 1,
    shard: options.Shard = None,
    strict: options.Strict = False,
    fail_on_affected: options.FailOnAffected = False,
    backend: options.BackendName = "auto",
    binaries: options.Binaries = None,
    offline: options.Offline = False,
    out: options.Out = None,
    own: options.OwnScenarios = None,
) -> None:
    """Run scenarios on every combination of some versions."""
    from gpurepro.matrix.cells import cells, every_minor
    from gpurepro.report import results_folder

    with results_folder(out, RUN_FILES) as begin:
        request = Request.of(backend, binaries, offline, out, own).model_copy(
            update={
                "repeat": repeat,
                "shard": parse_shard(shard),
                "strict": strict,
                "fail_on_affected": fail_on_affected,
            }
        )
        targets = cells(
            Target(stack_file=stack, assignments=tuple(sets or ()), offline=offline),
            vary or [every_minor(request.artifacts())],
        )
        run, folder = run_and_report(
            request.model_copy(update={"targets": targets}), ids or (), begin, options.worker_count(workers)
        )
    output.show("\n" + grid(run, output.nearby(folder.path)))
    raise typer.Exit(run.exit_code)


def bisect(
    scenario_id: options.Id,
    component: Annotated[str, typer.Option("--component", metavar="NAME")],
    oldest: Annotated[str, typer.Option("--from", metavar="VERSION")],
    newest: Annotated[str, typer.Option("--to", metavar="VERSION")],
    stack: options.StackFile = None,
    sets: options.Sets = None,
    backend: options.BackendName = "auto",
    binaries: options.Binaries = None,
    offline: options.Offline = False,
    out: options.Out = None,
    own: options.OwnScenarios = None,
) -> None:
    """Find the neighbouring releases between which a scenario's outcome changes."""
    from gpurepro.matrix.bisection import BISECT
    from gpurepro.report import results_folder

    with results_folder(out, (*RUN_FILES, BISECT)) as begin:
        scenario = one(load_catalogue(own or ()), scenario_id)
        if component not in (used := [KUBERNETES, *scenario.addon_names()]):
            nearest = unknown("component", component, used)
            raise BadInput(f"--component: {scenario.id} uses {' and '.join(used)}; {nearest}")
        targets = (Target(stack_file=stack, assignments=tuple(sets or ()), offline=offline),)
        request = Request.of(backend, binaries, offline, out, own)
        request = request.model_copy(update={"targets": targets, "symptom_only": True})
        found, rows = _bisect(
            scenario, component, (_version("--from", oldest), _version("--to", newest)), request, begin
        )
    lines = [f"{component} {release:<9}  {outcome}" for release, outcome in found.outcomes.items()]
    lines += [f"Stepped over {each.what}, which was {each.reason}" for each in found.skipped]
    change = (
        f"changes between {component} {found.before} and {found.after}" if found.before else "was not seen to change"
    )
    output.show("\n".join(["", *lines, f"{scenario.id} {change}.", f"Results: {output.nearby(begin().path)}"]))
    surprised = any(row.surprising for row in rows)
    raise typer.Exit(Exit.SURPRISE if surprised else Exit.OK if found.before else Exit.NO_ANSWER)


def _bisect(
    scenario: type[Scenario],
    component: str,
    ends: tuple[Version, Version],
    request: Request,
    begin: Callable[[], ResultsFolder],
) -> tuple["Bisection", list[Result]]:
    from gpurepro.matrix import bisection
    from gpurepro.report import write_reports
    from gpurepro.runner.running import run_scenarios
    from gpurepro.runner.session import Session

    [base] = request.targets
    session, recipe = Session(request), recipe_of(component)
    first, last = (session.artifacts.resolve(recipe, end, quick=True) for end in ends)
    if last <= first:
        raise BadInput(f"--from {ends[0]} must be older than --to {ends[1]}")
    folder = begin()
    rows: list[Result] = []

    def try_on(release: Version) -> Result:
        cell = f"{component}={release}"
        target = base.model_copy(update={"cell": cell, "assignments": (*base.assignments, cell)})
        session.request = request.model_copy(update={"targets": (target,)})
        tried = run_scenarios(session, [scenario], folder, 1)
        rows.extend(tried.results)
        save_run(folder, Run(results=rows, interrupted=tried.interrupted))
        if tried.interrupted:
            raise KeyboardInterrupt
        return rows[-1]

    between = [each for each in session.artifacts.releases(recipe) if first < each < last]
    found = bisection.bisect(scenario.id, component, [first, *between, last], try_on)
    folder.save(bisection.BISECT, found)
    write_reports(folder, Run(results=sorted(rows, key=lambda row: Version.parse(row.cell.partition("=")[2]))))
    return found, rows


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the merged results go.")],
) -> None:
    """Merge result folders, such as shards, and exit as one run of them all would."""
    from gpurepro.report import merge_folders, results_folder
    from gpurepro.report.drill_words import drill_text
    from gpurepro.report.drills import is_only_a_drill
    from gpurepro.report.terminal import rehearsal_text
    from gpurepro.results.drill import DRILL, Drill
    from gpurepro.results.folder import ResultsFolder

    # A folder that is also an input is never cleared.
    is_input = any(out.resolve() == each.resolve() for each in folders)
    with nullcontext() if is_input else results_folder(out, RUN_FILES):
        merged = merge_folders(folders, out)
    parts = [rehearsal_text(each, merged.run) for each in merged.rehearsals]
    if is_only_a_drill(merged.run):
        parts.insert(0, drill_text(ResultsFolder(out).load(DRILL, Drill)))
    elif merged.run.results or not parts:
        parts.insert(0, (grid if any(row.cell for row in merged.run.results) else summary)(merged.run, out))
    output.show("\n\n".join(parts))
    raise typer.Exit(merged.exit_code)


def _version(flag: str, text: str) -> Version:
    try:
        return Version.parse(text)
    except ValueError as error:
        raise BadInput(f"{flag}: {error}") from None
