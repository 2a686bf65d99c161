"""Observations, and waiting for one."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from gpurepro.errors import WaitTimedOut
from gpurepro.kube.api import ApiError

# A deadline only bounds a failure, so each is generous enough for a loaded CI machine.
START_SECONDS = 180.0
REACT_SECONDS = 90.0
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Sought:
    """A name that a check was given, and under which it found nothing."""

    what: str
    """`WORKLOAD`, `OBJECT`, `COMPONENT`, or a kind."""
    name: str


WORKLOAD, OBJECT, COMPONENT = "workload", "object", "component"


@dataclass(frozen=True)
class Observation:
    """What a check found, in words that go into the results whether or not it holds."""

    holds: bool
    text: str
    occurrence: bool = False
    """It happened, as an event does. Otherwise it is a state, which has to last."""
    rests_on: tuple[Sought, ...] = ()
    """Nothing has these names now. If nothing ever had, the answer is that of a typing error."""

    def __bool__(self) -> bool:
        return self.holds

    def __and__(self, other: "Observation") -> "Observation":
        if self and other:
            text, occurrence = f"{self.text}; {other.text}", self.occurrence and other.occurrence
            return Observation(True, text, occurrence, self.rests_on + other.rests_on)
        return _decisive(self, other, holds=False)

    def __or__(self, other: "Observation") -> "Observation":
        if self or other:
            return _decisive(self, other, holds=True)
        return Observation(False, f"{self.text}; {other.text}", rests_on=self.rests_on + other.rests_on)

    def __invert__(self) -> "Observation":
        return Observation(not self.holds, self.text, rests_on=self.rests_on)

    def unless_found(self, found: object, what: str, name: str) -> "Observation":
        """For a check that looks something up by name."""
        return self if found else replace(self, rests_on=(*self.rests_on, Sought(what, name)))


def _decisive(*parts: Observation, holds: bool) -> Observation:
    """The first that settles the answer alone, and if possible one that found what it looked for."""
    return min((part for part in parts if part.holds == holds), key=lambda part: bool(part.rests_on))


Check = Callable[[], Observation]


def seen(text: str) -> Observation:
    return Observation(True, text)


def occurred(text: str) -> Observation:
    return Observation(True, text, occurrence=True)


def absent(text: str) -> Observation:
    return Observation(False, text)


def unless_refused(check: Check) -> Observation:
    """For a wait, in which a webhook or an API server that is not there yet only means "not yet"."""
    try:
        return check()
    except ApiError as error:
        return absent(str(error))


def wait_until(
    check: Check, what: str, *, guard: Callable[[], None], timeout: float = REACT_SECONDS, unhurried: bool = False
) -> Observation:
    """Polls until the check holds. `guard` raises if a component died, which ends the wait at once."""
    from tenacity import Retrying, retry_if_result, stop_after_delay

    began = time.monotonic()
    shortest, growth = (POLL_SECONDS, 1 / 8) if unhurried else (POLL_SECONDS / 4, 1 / 16)

    def look() -> Observation:
        guard()
        return unless_refused(check)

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
