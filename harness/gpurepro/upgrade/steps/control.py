"""The control: FROM on a second cluster, which is never upgraded and works beside the first."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from gpurepro.cluster import Cluster
from gpurepro.errors import GpureproError
from gpurepro.replay.deploying import deploy
from gpurepro.replay.replaying import Prepared, Replay, started

Result = TypeVar("Result")
_Task = Callable[[Replay], Any]


class Control:
    """Its cluster starts with `start` or with the first task. Tasks are done in order."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._tasks: queue.SimpleQueue[tuple[_Task, Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._closing = threading.Event()
        self._busy: Cluster | None = None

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
        if cluster := self._busy:
            cluster.backend.stop()  # which ends whatever it is waiting for

    def close(self) -> None:
        self.dismiss()
        if self._thread.is_alive():
            self._thread.join()

    def _go_on(self, _: str = "") -> None:
        if self._closing.is_set():
            raise GpureproError("the control is no longer needed")

    def _work(self) -> None:
        try:
            with started(self._prepared, progress=self._go_on) as cluster:
                with self._working_on(cluster):
                    live = Replay(cluster, self._prepared.manifests, deploy(cluster, self._prepared.manifests))
                for task, future in self._due():
                    try:
                        with self._working_on(cluster):
                            result = task(live)
                        future.set_result(result)
                    except Exception as error:  # it is raised where the result is asked for
                        future.set_exception(error)
        except Exception as error:
            for _, future in self._due():
                future.set_exception(error)

    def _due(self) -> Iterator[tuple[_Task, Future[Any]]]:
        while not self._closing.is_set() and (item := self._tasks.get()):
            yield item

    @contextmanager
    def _working_on(self, cluster: Cluster) -> Iterator[None]:
        self._busy = cluster
        try:
            self._go_on()
            yield
        finally:
            self._busy = None
