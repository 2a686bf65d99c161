"""Scenarios as pytest items."""

import functools
import json
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn

import pytest

from gpurepro.artifacts.progress import say
from gpurepro.cluster.folders import scratch_folder
from gpurepro.errors import BadInput, Exit, GpureproError
from gpurepro.results import Result
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.summary import row_lines
from gpurepro.runner.plugin import FOLDER, SESSION
from gpurepro.runner.request import Request, Target, parse_shard
from gpurepro.runner.session import Session
from gpurepro.runner.start_slots import StartSlots
from gpurepro.runner.trial import Trial
from gpurepro.runner.workers import exit_with_parent, usable_cores
from gpurepro.scenario import catalogue
from gpurepro.scenario.declaration import Scenario

RESULT = "gpurepro_result"


class Collection:
    def __init__(self, config: pytest.Config, from_controller: dict[str, Any], exchange: Path | None) -> None:
        self.config = config
        self._from_controller = from_controller
        self._exchange = from_controller.get("exchange", exchange)

    @functools.cached_property
    def session(self) -> Session:
        if "request" in (given := self._from_controller):
            return Session(Request.model_validate_json(given["request"]), given["memory"])
        if SESSION in self.config.stash:
            return self.config.stash[SESSION]
        try:
            return Session(_request_from(self.config))
        except BadInput as error:
            raise pytest.UsageError(str(error)) from None

    @functools.cached_property
    def exchange(self) -> Path:
        """Where workers tell the controller what they collected, and learn where results go."""
        if self._exchange:
            (agreed := Path(self._exchange)).mkdir(mode=0o700, exist_ok=True)
            return agreed
        cleanup = ExitStack()
        self.config.add_cleanup(cleanup.close)
        return cleanup.enter_context(scratch_folder())

    @functools.cached_property
    def folder(self) -> ResultsFolder:
        """Whichever process asks first begins it, so a pytest run with no scenario leaves nothing behind."""
        from filelock import FileLock

        note = self.exchange / "results-folder"
        with FileLock(self.exchange / "lock"):
            if not note.exists():
                given = self._from_controller.get("folder") or getattr(
                    self.config.stash.get(FOLDER, None), "path", None
                )
                note.write_text(str(given or ResultsFolder.begin(self.session.request.out).path))
        return ResultsFolder(Path(note.read_text()))

    @functools.cached_property
    def start_slots(self) -> StartSlots | None:
        workers, cores = getattr(self.config, "workerinput", {}).get("workercount", 1), usable_cores()
        return StartSlots(self.exchange, cores) if workers > cores else None

    def planned(self) -> dict[str, Result]:
        plan = self.exchange / "plan.json"
        return {node: Result(**row) for node, row in json.loads(plan.read_text()).items()} if plan.exists() else {}

    def for_workers(self) -> dict[str, Any]:
        folder = self.config.stash.get(FOLDER, None)
        return {
            "request": self.session.request.model_dump_json(),
            "memory": self.session.memory,
            "exchange": str(self.exchange),
            "folder": folder and str(folder.path),
        }

    def file_collectors(self, file: Path, parent: pytest.Collector) -> list[pytest.Collector]:
        return [ScenarioFile.from_parent(parent, path=file)] if catalogue.is_scenario_file(file) else []

    def items_of(self, obj: object, collector: pytest.Collector) -> list[pytest.Item] | None:
        if isinstance(collector, pytest.Module) and catalogue.is_scenario(obj, collector.obj):
            return [Pending.from_parent(collector, name=obj.id, scenario=catalogue.checked(obj))]  # type: ignore[attr-defined,arg-type]
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Plans all scenarios together, so that everything is fetched before the first cluster starts."""
        pending: dict[str, Pending] = {}
        for item in items:
            if isinstance(item, Pending) and pending.setdefault(item.name, item).scenario is not item.scenario:
                raise pytest.UsageError(f"{item.path}: the id {item.name} is taken by {pending[item.name].path}")
        if not pending:
            return
        request = self.session.request
        chosen = [pending[name] for name in (request.in_shard(list(pending)) if request.ids is None else request.ids)]
        try:
            if not self.config.option.collectonly:
                _ = self.folder  # a bad --gpurepro-out is refused now, and not in the middle of a hook
            self.session.plans([item.scenario for item in chosen])
            trials = [
                TrialItem.from_parent(item.parent, name=trial.name, trial=trial, collection=self)  # type: ignore[arg-type]
                for item in chosen
                for trial in self.session.trials(item.scenario)
            ]
        except GpureproError as error:
            raise pytest.UsageError(str(error)) from None
        trials.sort(key=lambda item: -item.trial.weight)  # so that no long one is left to run alone at the end
        items[:] = [*(item for item in items if not isinstance(item, Pending)), *trials]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        plan = {
            item.nodeid: item.trial.blank.model_dump(mode="json")
            for item in session.items
            if isinstance(item, TrialItem)
        }
        if plan and not self.config.option.collectonly:
            draft = self.exchange / f"plan.{os.getpid()}"
            try:
                draft.write_text(json.dumps(plan))
            except OSError as error:
                give_up(f"{draft}: not written: {error.strerror}")
            draft.replace(self.exchange / "plan.json")
            if self._from_controller:
                exit_with_parent()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, TrialItem) and item.result and call.when == "call":
            setattr(report, RESULT, item.result.model_dump_json())
        return report


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        for scenario in catalogue.scenarios_in(self.path):
            yield Pending.from_parent(self, name=scenario.id, scenario=scenario)


class Pending(pytest.Item):
    """A scenario that has been found. Planning replaces it with its trials."""

    def __init__(self, *, scenario: type[Scenario], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.scenario = scenario

    def runtest(self) -> None:
        pytest.fail("this scenario was never planned")


class TrialItem(pytest.Item):
    def __init__(self, *, trial: Trial, collection: Collection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.trial, self._collection = trial, collection
        self.result: Result | None = None

    def runtest(self) -> None:
        session, folder, blank = self._collection.session, self._collection.folder, self.trial.blank
        start_slots = self._collection.start_slots
        row = blank if blank.skipped else self.trial.run(session.backend, session.artifacts, folder, start_slots)
        self.result = row
        alone = session.request.run_of([row])
        if row.skipped and not alone.misses(row):
            pytest.skip(f"{row.outcome}: {row.reason}")
        if alone.exit_code is not Exit.OK:
            pytest.fail("\n".join(row_lines(row, folder.path)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def give_up(reason: str) -> NoReturn:
    """From within a hook, where an exception would be shown as pytest's own crash."""
    say(f"gpurepro: {reason}")
    pytest.exit(reason, Exit.NO_ANSWER)


def _request_from(config: pytest.Config) -> Request:
    def option(name: str, default: Any = None) -> Any:
        given = config.getoption(f"--gpurepro-{name}")
        return default if given is None else given

    if option("repeat", 1) < 1:
        raise BadInput(f"--gpurepro-repeat {option('repeat')}: expected 1 or more")
    return Request(
        targets=(Target(stack_file=option("stack"), assignments=option("set", ()), offline=option("offline", False)),),
        named=tuple(argument.rpartition("::")[2] for argument in config.args if "::" in argument),
        backend=option("backend", "auto"),
        binaries=option("binary", ()),
        offline=option("offline", False),
        out=option("out"),
        repeat=option("repeat", 1),
        shard=parse_shard(option("shard")),
        strict=option("strict-pins", False),
        fail_on_affected=option("fail-on-affected", False),
    )
