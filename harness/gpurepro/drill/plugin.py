"""A drill's items, for pytest. The file that it is given to collect is the order."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from pydantic import TypeAdapter

from gpurepro.drill.item import ItemRun
from gpurepro.drill.order import Item, Order
from gpurepro.runner.session import Session
from gpurepro.runner.start_slots import StartSlots
from gpurepro.runner.workers import exit_with_parent, usable_cores

ORDER = "drill-order.json"


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return OrderFile.from_parent(parent, path=file_path) if file_path.name == ORDER else None


class OrderFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        self.order = TypeAdapter(Order).validate_json(self.path.read_bytes())
        if hasattr(self.config, "workerinput"):
            exit_with_parent()
        # The longest first, so that none is left to run alone at the end.
        for item in sorted(self.order.items, key=lambda item: -sum(len(each.steps) for each in item.exercises)):
            yield DrillItem.from_parent(self, name=item.name, item=item, file=self)

    @functools.cached_property
    def drill_session(self) -> Session:
        return Session(self.order.request, self.order.memory)

    @functools.cached_property
    def slots(self) -> StartSlots | None:
        workers, cores = getattr(self.config, "workerinput", {}).get("workercount", 1), usable_cores()
        return StartSlots(self.path.parent, cores) if workers > cores else None


class DrillItem(pytest.Item):
    def __init__(self, *, item: Item, file: OrderFile, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._item, self._file = item, file

    def runtest(self) -> None:
        part = ItemRun(self._file.order, self._item, self._file.drill_session, self._file.slots).run()
        if part.findings or part.differences or part.untested:
            pytest.fail(part.title, pytrace=False)
