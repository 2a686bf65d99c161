"""Few workers start a cluster at once. A cluster costs CPU time for as long as it lives, and a wait does not."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

_CORES_A_SLOT = 2
_IDLE_CORES_FOR_ONE_MORE = 0.25
_LOOK_SECONDS = 0.15


class StartSlots:
    def __init__(self, folder: Path, cores: int) -> None:
        """The workers of one run share the folder. Its locks end with their process, however that ends."""
        self._queue = folder / "start-queue"
        self._slots = [folder / f"start-slot-{number}" for number in range(max(1, cores // _CORES_A_SLOT))]

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Waits for a free slot, or for idle cores: a start that is stuck leaves those, and so holds nobody up."""
        with ExitStack() as held:
            slots = [held.enter_context(slot.open("a")) for slot in self._slots]
            with self._queue.open("a") as queue:
                fcntl.flock(queue, fcntl.LOCK_EX)
                while not any(map(_claimed, slots)) and _idle_cores() < _IDLE_CORES_FOR_ONE_MORE:
                    pass
            yield


def _claimed(slot: IO[str]) -> bool:
    try:
        fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _idle_cores() -> float:
    """Takes a moment to tell."""
    import psutil

    return float(sum(1 - busy / 100 for busy in psutil.cpu_percent(_LOOK_SECONDS, percpu=True)))
