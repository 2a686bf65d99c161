"""Standard streams that may be closed, full, or left by their reader."""

import errno
import io
import os
import sys
from typing import Any, TextIO

from gpurepro.errors import BadInput


class Output(io.FileIO):
    """Keeps its first failure and drops the rest, so that a command still stops its clusters and saves its results."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        if not self.failure:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
        return len(data)


class _ClosedOutput(Output):
    def write(self, data: Any, /) -> int:
        self.failure = OSError(errno.EBADF, "it is closed")
        return len(data)


class _ClosedInput(io.RawIOBase):
    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        raise BadInput("standard input is closed")


def guard_streams() -> Output:
    """Replaces the three streams, and returns what lies under standard output."""
    # The next file to be opened would take a closed stream's number, and children would write into it.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(_ClosedInput()))
    output = (Output if sys.stdout else _ClosedOutput)(1, "w", closefd=False)
    sys.stdout = _as_text(output, sys.stdout)
    sys.stderr = _as_text(Output(2, "w", closefd=False), sys.stderr)
    return output


def _as_text(output: Output, original: TextIO | None) -> TextIO:
    encoding = original.encoding if original else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(output), encoding, errors="backslashreplace", line_buffering=True)
