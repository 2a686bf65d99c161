"""The control: FROM on a second cluster, which is never upgraded and works beside the first."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from gpurepro.errors import GpureproError
from gpurepro.replay.replaying import Prepared, Replay, replay

Result = TypeVar("Result")
_Task = Callable[[Replay], Any]


class Control:
    """Its cluster starts with `start` or with the first task. Tasks are done in order."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._tasks: queue.SimpleQueue[tuple[_Task, Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._closing = threading.Event()
        self._busy: Replay | None = None

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def submit(self, task: Callable[[Replay], Result]) -> Future[Result]:
        self.start()
        future: Future[Result] = Future()
        self._tasks.put((task, future))
        return future

    def dismiss(self) -> None:
        """Its cluster goes, while the rehearsal goes on."""
        self._closing.set()
        self._tasks.put(None)
        if live := self._busy:
            live.cluster.backend.stop()  # which ends whatever the task is waiting for

    def close(self) -> None:
        self.dismiss()
        if self._thread.is_alive():
            self._thread.join()

    def _go_on(self, _: str) -> None:
        if self._closing.is_set():
            raise GpureproError("the control is no longer needed")

    def _work(self) -> None:
        try:
            with replay(self._prepared, progress=self._go_on) as live:
                self._serve(live)
        except Exception as error:  # it is raised where a task's result is asked for
            while item := self._tasks.get():
                item[1].set_exception(error)

    def _serve(self, live: Replay) -> None:
        while not self._closing.is_set() and (item := self._tasks.get()):
            task, future = item
            self._busy = live
            try:
                result = task(live)
            except Exception as error:
                self._busy = None
                future.set_exception(error)
            else:
                self._busy = None
                future.set_result(result)
