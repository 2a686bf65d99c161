"""Observations, and waiting for one."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from gpurepro.errors import WaitTimedOut
from gpurepro.kube.api import ApiError

# A deadline only bounds a failure, so each is generous enough for a loaded CI machine.
START_SECONDS = 180.0
REACT_SECONDS = 90.0
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Observation:
    """What a check found, in words that go into the results whether or not it holds."""

    holds: bool
    text: str
    occurrence: bool = False
    """It happened, as an event does. Otherwise it is a state, which has to last."""

    def __bool__(self) -> bool:
        return self.holds

    def __and__(self, other: "Observation") -> "Observation":
        if self and other:
            return Observation(True, f"{self.text}; {other.text}", self.occurrence or other.occurrence)
        return other if self else self

    def __or__(self, other: "Observation") -> "Observation":
        return self or other or absent(f"{self.text}; {other.text}")

    def __invert__(self) -> "Observation":
        return Observation(not self.holds, self.text)


Check = Callable[[], Observation]


def seen(text: str) -> Observation:
    return Observation(True, text)


def occurred(text: str) -> Observation:
    return Observation(True, text, occurrence=True)


def absent(text: str) -> Observation:
    return Observation(False, text)


def wait_until(
    check: Check, what: str, *, guard: Callable[[], None], timeout: float = REACT_SECONDS, unhurried: bool = False
) -> Observation:
    """Polls until the check holds. `guard` raises if a component died, which ends the wait at once."""
    from tenacity import Retrying, retry_if_result, stop_after_delay

    began = time.monotonic()
    shortest, growth = (POLL_SECONDS, 1 / 8) if unhurried else (POLL_SECONDS / 4, 1 / 16)

    def look() -> Observation:
        guard()
        try:
            return check()
        except ApiError as error:
            return absent(str(error))

    last: Observation = Retrying(
        retry=retry_if_result(lambda found: not found),
        stop=stop_after_delay(timeout),
        # A long wait means a costly check or a busy machine, and both need the rest.
        wait=lambda state: shortest + min((state.seconds_since_start or 0) * growth, 1),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(look)
    if not last:
        raise WaitTimedOut(what, last.text, time.monotonic() - began)
    return last
