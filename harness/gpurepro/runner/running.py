"""Running scenarios through pytest, from gpurepro's own commands."""

import os
from collections.abc import Sequence

from gpurepro.artifacts.progress import say
from gpurepro.results import Run
from gpurepro.results.files import save_run
from gpurepro.results.folder import RESULTS, ResultsFolder
from gpurepro.runner.session import Session
from gpurepro.runner.workers import default_workers
from gpurepro.scenario.catalogue import file_of
from gpurepro.scenario.declaration import Scenario


def run_scenarios(
    session: Session, scenarios: Sequence[type[Scenario]], folder: ResultsFolder, workers: int | None
) -> Run:
    """The results, which are also in the folder. Ctrl-C gives those so far."""
    import pytest

    from gpurepro.runner import plugin

    class Given:
        @pytest.hookimpl(tryfirst=True)
        def pytest_load_initial_conftests(self, early_config: pytest.Config) -> None:
            early_config.stash[plugin.SESSION] = session
            early_config.stash[plugin.FOLDER] = folder

    session.request = request = session.request.model_copy(update={"ids": tuple(each.id for each in scenarios)})
    plans = session.plans(scenarios)
    blanks = [plan.blank for plan in plans]
    save_run(folder, request.run_of(blanks))
    items = sum(len(plan.trials) for plan in plans if not plan.blank.skipped) * request.repeat
    if not plans:
        return request.run_of([])
    workers = min(default_workers() if workers is None else workers, items)
    files = sorted({str(file_of(scenario)) for scenario in scenarios})
    status = run_pytest(files, plugin.__name__, workers, [Given()])
    run = folder.load(RESULTS, Run)
    if status == pytest.ExitCode.INTERRUPTED and not run.interrupted:
        save_run(folder, run := run.model_copy(update={"interrupted": True}))
    return run


def run_pytest(files: Sequence[str], plugin: str, workers: int, others: Sequence[object]) -> int:
    """pytest's exit status. Workers load `plugin` by its name, and `others` stay in this process."""
    import pytest

    class EarlyDeath:
        """xdist would silently replace a worker that held no item. Later, the item that it held is inconclusive."""

        started = False

        def pytest_runtest_logstart(self) -> None:
            self.started = True

        @pytest.hookimpl(optionalhook=True)
        def pytest_testnodedown(self, error: object) -> None:
            if error and not self.started:
                say(reason := "A worker died before any scenario had started.")
                pytest.exit(reason, pytest.ExitCode.INTERNAL_ERROR)

    arguments = [
        # Nothing of the surrounding project's pytest set-up may change a verdict.
        *("-c", os.devnull, "--noconftest", "--disable-plugin-autoload", "--assert=plain"),
        *("--rootdir", os.path.commonpath([os.path.dirname(file) for file in files])),  # noqa: PTH120
        *("-p", plugin, "-p", "no:cacheprovider", "-p", "no:tmpdir", "-p", "no:terminal", "--capture=no"),
        *(("-p", "xdist.plugin", "-n", str(workers), "--maxschedchunk=1") if workers > 1 else ()),
    ]
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    return pytest.main([*arguments, *files], plugins=[*others, EarlyDeath()])
