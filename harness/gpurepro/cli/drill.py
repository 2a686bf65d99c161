"""`drill`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpurepro.cli import options, output
from gpurepro.errors import BadInput, Exit
from gpurepro.results.files import RUN_FILES
from gpurepro.runner.request import Request, parse_shard

if TYPE_CHECKING:
    from gpurepro.drill.command import Named
    from gpurepro.scenario.catalogue import Catalogue

_MOST_STEPS = 10_000

Stacks = Annotated[list[Path] | None, typer.Argument(metavar="STACK [OTHER]", help="With two, they are compared.")]
Steps = Annotated[int, typer.Option(min=0, max=_MOST_STEPS, metavar="N", help="Add a random walk of this many steps.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Of the random walk.")]
Only = Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Only the exercises with these operations.")]
Histories = Annotated[
    list[Path] | None,
    typer.Option("--history", metavar="FILE", help="Start no cluster: judge this saved history, or compare two."),
]


def drill(
    stacks: Stacks = None,
    steps: Steps = 0,
    seed: Seed = 0,
    only: Only = None,
    histories: Histories = None,
    variables: options.Variables = None,
    workers: options.Workers = "auto",
    shard: options.Shard = None,
    backend: options.BackendName = "auto",
    binaries: options.Binaries = None,
    offline: options.Offline = False,
    out: options.Out = None,
    own: options.OwnScenarios = None,
) -> None:
    """Do everyday things to your own workloads, and find what goes wrong."""
    from gpurepro.artifacts.progress import never_silent
    from gpurepro.drill import command
    from gpurepro.report import results_folder, write_reports
    from gpurepro.report.drill_words import drill_text
    from gpurepro.report.drills import write_drill
    from gpurepro.results.drill import DRILL, Drill
    from gpurepro.scenario.catalogue import load_catalogue

    if histories:
        if stacks:
            raise BadInput("give either stacks or --history, not both")
        raise typer.Exit(_judge_again(histories))
    began = time.monotonic()
    reminding = never_silent(lambda: f"Still at work, after {time.monotonic() - began:.0f} s")
    with results_folder(out, (*RUN_FILES, DRILL)) as begin, reminding:
        if not stacks or len(stacks) > 2:
            raise BadInput("name one stack to drill, or two to compare")
        request = Request.of(backend, binaries, offline, out, own).model_copy(update={"shard": parse_shard(shard)})
        names = [name.strip() for each in only or () for name in each.split(",") if name.strip()]
        if only and not names:
            raise BadInput("--only: expected the name of an operation")
        chosen = command.Options(steps, seed, names, options.worker_count(workers))
        named = _named(stacks, request, variables or ())
        catalogue = load_catalogue(request.scenario_paths)
        run = command.drill(
            named,
            request,
            begin,
            chosen,
            report=lambda so_far: write_reports(begin(), so_far),
            identify=lambda evidence: _known_failures(evidence, catalogue),
        )
    # A shard may get no item, and its reports are then those of any empty shard.
    result = begin().load(DRILL, Drill) if run.results else write_drill(begin(), run)
    output.show(f"\n{drill_text(result)}\nResults: {output.nearby(begin().path)}")
    raise typer.Exit(Exit.INTERRUPTED if run.interrupted else result.exit_code)


def _named(paths: Sequence[Path], request: Request, variables: Sequence[str]) -> list["Named"]:
    from gpurepro.drill.command import Named
    from gpurepro.repository.changes import with_untested_changes
    from gpurepro.repository.loading import Loader
    from gpurepro.repository.rendering import Weight
    from gpurepro.repository.samples import with_sample_work
    from gpurepro.repository.variables import parse_variables

    artifacts = request.artifacts()
    loader = Loader(artifacts, parse_variables(variables))
    once = {path: loader.load(path, {}) for path in dict.fromkeys(paths)}
    names = [str(path) + " (again)" * (path in paths[:index]) for index, path in enumerate(paths)]
    loaded = with_sample_work([once[path] for path in paths], artifacts)
    loaded[-1] = with_untested_changes(loaded[0], loaded[-1])
    named = []
    for name, each in zip(names, loaded, strict=True):
        unread = [it for it in each.platform.unread if it.weight is not Weight.UNTESTED]
        notes = [*each.platform.notes, *(f"{it.what} was not read: {it.reason}" for it in unread)]
        named.append(Named(name, each.stack, notes))
    return named


def _known_failures(evidence: Path, catalogue: "Catalogue") -> list[str]:
    """The catalogued bugs whose signs a finding's evidence has, the best first."""
    from gpurepro import diagnose
    from gpurepro.dump import read_dump

    bugs = [each for each in catalogue.values() if each.affected]
    parts = [
        str(path)
        for name in ("objects.json", "events.json", "version.json", "logs")
        if (path := evidence / name).exists()
    ]
    dump = read_dump(parts, diagnose.lines_of_interest(bugs))
    return [each.scenario.id for each in diagnose.diagnose(dump, bugs).findings]


def _judge_again(files: list[Path]) -> Exit:
    from gpurepro.experiment import differences, read_history, violations
    from gpurepro.experiment.comparing import not_compared, rounds_not_paired
    from gpurepro.text import count, read_text

    if len(files) > 2:
        raise BadInput("give --history once to judge a history, or twice to compare two")
    histories = [read_history(read_text(file, limit_mib=256), str(file)) for file in files]
    found = [
        (each.steps, f"{each.rule}: {each.object}: {each.seen} ({file})")
        for file, history in zip(files, histories, strict=True)
        for each in violations(history)
    ]
    if len(histories) == 2:
        found += [
            (each.steps, f"differs: {each.object}: {each.a}, against {each.b}") for each in differences(*histories)
        ]
    untested = [f"Untested: {each}" for history in histories for each in history.untested + history.missed_timers]
    if len(histories) == 2 and (unpaired := rounds_not_paired(*histories)):
        untested.append(f"Untested: {count(unpaired, 'round')} could not be compared, as the steps differ")
    lines = [f"{text}\n  after {', '.join(map(str, steps)) or 'the start'}" for steps, text in found]
    end = "None of this was tried again on a fresh cluster." if found else "Every rule holds at every rest."
    notes = not_compared(*histories) if len(histories) == 2 else []
    output.show("\n".join([*lines, *untested, *notes, end]))
    return Exit.SURPRISE if found else Exit.NO_ANSWER if untested else Exit.OK
