"""Pausing a process, and knowing that it has paused."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

_STOP_SECONDS = 30  # less than the host waits for a reply
_AT_REST = frozenset(b"TtZX")  # stopped or ended, as /proc has it


def pause(pid: int, timeout: float = _STOP_SECONDS) -> None:
    """Returns once no thread runs. SIGSTOP goes to one of them, and the others serve on until that one gets a core."""
    os.kill(pid, signal.SIGSTOP)
    deadline = time.monotonic() + timeout
    while not all(map(_is_at_rest, _threads(pid))):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the process had not stopped after {timeout:g} s")
        time.sleep(0.002)


def _threads(pid: int) -> list[Path]:
    return list(Path(f"/proc/{pid}/task").iterdir())


def _is_at_rest(thread: Path) -> bool:
    with suppress(FileNotFoundError, ProcessLookupError):
        return (thread / "stat").read_bytes().rpartition(b") ")[2][0] in _AT_REST
    return True
