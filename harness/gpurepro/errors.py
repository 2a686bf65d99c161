"""The failures that gpurepro reports in words, and the exit codes."""

from collections.abc import Sequence
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    SURPRISE = 1
    BAD_INPUT = 2
    NO_ANSWER = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class GpureproError(Exception):
    """A failure whose message is all that the user needs: it is shown with no traceback."""

    exit_code = Exit.NO_ANSWER


class BadInput(GpureproError):
    """An argument or a file is wrong. The message names it and the cause."""

    exit_code = Exit.BAD_INPUT


class Unavailable(GpureproError):
    """A source lacks an artifact or cannot be reached, so the next source may be tried."""

    def __init__(self, message: str, releases: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.releases = releases
        """Each `name version` that no source has."""


class ChecksumMismatch(GpureproError):
    """A download is not what its publisher says it is. No other source is tried."""


class NotApplicable(GpureproError):
    """The stack lacks a feature, or the backend a capability."""


class LacksCapability(NotApplicable):
    """The failure could strike this stack, and this backend cannot show it."""


class ComponentDied(GpureproError):
    """A process of the cluster ended. The message carries the tail of its log."""

    def __init__(self, message: str, controller: str = "", *, gave_up: bool = False) -> None:
        super().__init__(message)
        self.gave_up = gave_up
        """A program of the stack ended itself, as for a setting that it refuses. It was not killed."""
        self.controller = controller
        """Its name, if it is a controller under test and no part of the cluster's own machinery."""


class CommandFailed(GpureproError):
    """A program exited with an error. The message carries the command and its output."""

    def __init__(self, message: str, *, status: int | None = None, output: str = "") -> None:
        """`status` is None if the program did not run to its end."""
        super().__init__(message)
        self.status, self.output = status, output or message


class CommandTimedOut(CommandFailed):
    """It was ended for taking too long, which says nothing of what it was given."""


class NotWritten(GpureproError):
    """A result could not be saved, as on a full disk. It says nothing of the cluster."""


class WaitTimedOut(GpureproError):
    def __init__(self, waited_for: str, last_saw: str, seconds: float) -> None:
        super().__init__(f"waited {seconds:.0f} s for {waited_for}; last saw: {last_saw}")
        self.waited_for = waited_for
        self.last_saw = last_saw
