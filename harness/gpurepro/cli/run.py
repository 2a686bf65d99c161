"""`run`."""

from collections.abc import Callable, Sequence

import typer

from gpurepro.cli import options, output
from gpurepro.results import Run
from gpurepro.results.files import RUN_FILES
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.summary import summary
from gpurepro.runner.request import Request, Target, parse_shard
from gpurepro.scenario.catalogue import load_catalogue, select


def run(
    ids: options.Ids = None,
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
    """Reproduce failures and try their remedies."""
    from gpurepro.report import results_folder

    with results_folder(out, RUN_FILES) as begin:
        request = Request(
            targets=(Target(stack_file=stack, assignments=tuple(sets or ()), offline=offline),),
            scenario_paths=tuple(own or ()),
            backend=backend,
            binaries=tuple(binaries or ()),
            offline=offline,
            out=out,
            repeat=repeat,
            shard=parse_shard(shard),
            strict=strict,
            fail_on_affected=fail_on_affected,
        )
        finished, folder = run_and_report(request, ids or (), begin, options.worker_count(workers))
    output.show("\n" + summary(finished, output.nearby(folder.path)))
    raise typer.Exit(finished.exit_code)


def run_and_report(
    request: Request, ids: Sequence[str], begin: Callable[[], ResultsFolder], workers: int | None
) -> tuple[Run, ResultsFolder]:
    from gpurepro.report import write_reports
    from gpurepro.runner.running import run_scenarios
    from gpurepro.runner.session import Session

    catalogue = load_catalogue(request.scenario_paths)
    chosen = request.in_shard([each.id for each in select(catalogue, ids)])
    session = Session(request.model_copy(update={"named": tuple(each.strip("/") for each in ids)}))
    folder = begin()
    finished = run_scenarios(session, [catalogue[each] for each in chosen], folder, workers)
    write_reports(folder, finished)
    return finished, folder
