"""A lock on a folder itself. It leaves no file, and the kernel drops it however its process ends."""

import fcntl
import os
from pathlib import Path

_held: int | None = None


def lock_folder(path: Path) -> None:
    """Raises BlockingIOError if another process has it. A process has one folder: the last that it locked."""
    global _held
    if _held is not None and os.path.samestat(os.fstat(_held), path.stat()):
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    if _held is not None:
        os.close(_held)
    _held = descriptor
