"""Telling the user what is being fetched."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gpurepro.text import printable

_REMINDER_SECONDS = 20
_DOWNLOAD_REMINDER_SECONDS = 5
_LONGEST_SILENCE_SECONDS = 5

_said = threading.Event()


def say(line: str) -> None:
    # One write for each line, so that lines from several processes do not mix.
    with suppress(OSError):  # a reader that has left must not cost a result
        sys.stderr.write(printable(line) + "\n")
        sys.stderr.flush()
    _said.set()


@contextmanager
def never_silent(reminder: Callable[[], str]) -> Iterator[None]:
    """Says that line whenever nothing else has been said for a while."""
    over = threading.Event()

    def remind() -> None:
        while not over.is_set():
            if not _said.wait(_LONGEST_SILENCE_SECONDS):
                say(reminder())
            _said.clear()

    thread = threading.Thread(target=remind, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        while thread.is_alive():
            _said.set()
            thread.join(0.01)


@contextmanager
def activity(label: str, bytes_so_far: Callable[[], int] | None = None) -> Iterator[None]:
    """Says that work began, that it still goes on, and how long it took. Plain lines suit CI logs too."""
    began, over = time.monotonic(), threading.Event()

    def remind() -> None:
        while not over.wait(_DOWNLOAD_REMINDER_SECONDS if bytes_so_far else _REMINDER_SECONDS):
            amount = f"{bytes_so_far() >> 20} MiB in " if bytes_so_far else ""
            say(f"  {label} ... {amount}{time.monotonic() - began:.0f} s so far")

    say(f"  {label} ...")
    threading.Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        over.set()
    say(f"  {label}: done in {time.monotonic() - began:.0f} s")
