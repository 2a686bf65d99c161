"""Gathering items' results into the results folder. Only pytest's controller does this."""

from typing import Any

import pytest

from gpurepro.errors import NotWritten
from gpurepro.results import Result, Run
from gpurepro.results.files import save_run
from gpurepro.results.merging import rows_of
from gpurepro.results.summary import summary
from gpurepro.runner.collection import RESULT, Collection, give_up


class Recording:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._items: dict[str, Result] = {}
        self._run: Run | None = None

    def pytest_runtest_logstart(self) -> None:
        # Every planned row is on disk from the start, as inconclusive, so a killed run can never read as green.
        if self._run is None and "exchange" in vars(self._collection):
            self._items = self._collection.planned()
            self._save()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.nodeid not in self._items:
            return
        if hasattr(report, RESULT):
            self._items[report.nodeid] = Result.model_validate_json(getattr(report, RESULT))
        elif report.failed:
            crash = {"outcome": "inconclusive", "reason": f"pytest lost this item: {report.longreprtext[-300:]}"}
            self._items[report.nodeid] = Result.model_validate(self._items[report.nodeid].model_dump() | crash)
        else:
            return
        self._save()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._save(interrupted=True)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._run:
            terminalreporter.section("gpurepro")
            terminalreporter.line(summary(self._run, self._collection.folder.path))

    def _save(self, *, interrupted: bool = False) -> None:
        if self._items:
            self._run = self._collection.session.request.run_of(rows_of(self._items.values()), interrupted=interrupted)
            try:
                save_run(self._collection.folder, self._run)
            except NotWritten as error:
                self._items, self._run = {}, None  # pytest's exit comes here again, as an interrupt
                give_up(str(error))
