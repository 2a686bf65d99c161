"""Arguments in, text out. This module imports little, so that Ctrl-C is handled from the first moment."""

import os
import signal
import sys
import time

from gpurepro.errors import Exit, GpureproError

_REPEAT_SECONDS = 2.0


class _Interrupts:
    """Ctrl-C, and the SIGTERM with which CI systems cancel."""

    def __init__(self) -> None:
        self.last: float | None = None
        self.needs_clean_up = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, *_: object) -> None:
        # One Ctrl-C can arrive twice, from the terminal and from a wrapper, and must not cut its own clean-up short.
        if self.last is not None and time.monotonic() - self.last < _REPEAT_SECONDS:
            return
        self.last = time.monotonic()
        if not self.needs_clean_up:
            os._exit(Exit.INTERRUPTED)
        raise KeyboardInterrupt


def main() -> None:
    interrupts = _Interrupts()
    from gpurepro.cli.streams import guard_streams

    output = guard_streams()
    code = _run(interrupts)
    sys.stdout.flush()
    if output.failure and code in (Exit.OK, Exit.SURPRISE):
        code = Exit.BROKEN_PIPE
        if not isinstance(output.failure, BrokenPipeError):
            code = _complain(f"standard output cannot be written: {output.failure.strerror}")
    sys.exit(code)


def _run(interrupts: _Interrupts) -> int:
    """The exit code. Only a command's own verdict is 1, which is also what Python gives any exception."""
    try:
        try:
            from gpurepro.cli.commands import app

            interrupts.needs_clean_up = True
            app(prog_name="gpurepro")
        finally:
            interrupts.needs_clean_up = False
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else Exit.NO_ANSWER
    except BaseException as error:
        # A library that is interrupted may raise something else in its place.
        return _explain(error) if interrupts.last is None else Exit.INTERRUPTED
    return Exit.OK


def _explain(error: BaseException) -> Exit:
    if isinstance(error, GpureproError):
        return _complain(str(error), error.exit_code)
    if isinstance(error, MemoryError):
        error.__traceback__ = None  # its frames hold the memory
        return _complain("out of memory")
    if isinstance(error, OSError) and error.strerror:
        return _complain(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    sys.excepthook(type(error), error, error.__traceback__)
    return _complain("the error above was not foreseen, so there is no verdict")


def _complain(message: str, code: Exit = Exit.NO_ANSWER) -> Exit:
    from gpurepro.text import printable

    print(printable(f"gpurepro: {message}"), file=sys.stderr)
    return code
