"""A command that ends early leaves a folder that says so, and never an earlier run's answer."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpurepro.errors import GpureproError
from gpurepro.report.writing import write_reports
from gpurepro.results import Outcome, Result, Run
from gpurepro.results.drill import DRILL, GROUP
from gpurepro.results.files import save_run
from gpurepro.results.folder import RESULTS, UPGRADE, ResultsFolder
from gpurepro.results.rehearsal import Rehearsal

_LATEST = Path("results/latest")


@contextmanager
def results_folder(out: Path | None, writes: tuple[str, ...]) -> Iterator[Callable[[], ResultsFolder]]:
    """Gives the call that begins the folder. If the block fails, before that call or after, the folder says why."""
    begun = functools.cache(lambda: ResultsFolder.begin(out, writes))
    try:
        yield begun
    except (Exception, KeyboardInterrupt) as error:
        # With no --out and no earlier run, a typo need not leave a folder behind.
        if out or _LATEST.is_symlink():
            with suppress(GpureproError, OSError):  # the first failure is the one to tell
                _record(begun(), error, writes)
        raise


def _record(folder: ResultsFolder, error: BaseException, writes: tuple[str, ...]) -> None:
    """Whatever had been found by then stays."""
    interrupted, written = isinstance(error, KeyboardInterrupt), folder.written()
    reason = "it was interrupted" if interrupted else f"gpurepro itself failed, with {type(error).__name__}"
    reason = str(error) if isinstance(error, GpureproError) else reason
    run = folder.load(RESULTS, Run) if RESULTS in written else Run(results=[])
    run = run.model_copy(update={"interrupted": run.interrupted or interrupted})
    rehearsal = None
    if UPGRADE in writes:
        so_far = folder.load(UPGRADE, Rehearsal) if UPGRADE in written else Rehearsal(stacks=[])
        folder.save(UPGRADE, rehearsal := so_far.ended_early(reason, interrupted=interrupted))
    elif not (interrupted and run.results):
        title = "The command ended early, so its result is unknown"
        group = GROUP if DRILL in writes else "unfinished/"
        row = Result(id=f"{group}command", outcome=Outcome.INCONCLUSIVE, title=title, reason=reason)
        run = run.model_copy(update={"results": [*run.results, row]})
    save_run(folder, run, [rehearsal] if rehearsal else [])
    write_reports(folder, run, rehearsal)
