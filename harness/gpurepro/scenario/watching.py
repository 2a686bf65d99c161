"""Polling a scenario's checks under the judge's rules of evidence."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from enum import Enum, auto

from gpurepro.cluster.rest import HORIZON_SECONDS, Clock
from gpurepro.errors import ComponentDied, NotApplicable, WaitTimedOut
from gpurepro.kube.waiting import POLL_SECONDS, Check, Observation, Sought
from gpurepro.scenario.declaration import Scenario

Proof = Callable[[], AbstractContextManager[Check]]
# About what a proof of rest takes, so that one which starts this early ends in time.
_PROOF_SECONDS = 3.0


@dataclass(frozen=True)
class Reading:
    """One look at a check. It is seen, absent, or neither: a check that raises is unknown, never absent."""

    seen: bool
    absent: bool
    text: str
    occurrence: bool = False
    rests_on: tuple[Sought, ...] = ()


def read(check: Check) -> Reading:
    try:
        found = check()
    except (ComponentDied, NotApplicable):
        raise
    except Exception as error:
        return Reading(False, False, f"the check raised {type(error).__name__}: {error}")
    if not isinstance(found, Observation):
        raise TypeError(f"a check must return an Observation, not {found!r}")
    return Reading(found.holds, not found.holds, found.text, found.occurrence, found.rests_on)


class State(Enum):
    FAILING = auto()
    HEALTHY = auto()
    NEITHER = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Look:
    state: State
    text: str
    occurrence: bool = False


class Stretch:
    """A time in which every look has found the same state."""

    def __init__(self, look: Look, proof: Proof, clock: Clock) -> None:
        self.look, self.began = look, clock.monotonic()
        self.unrest = ""
        """Why the cluster was not at rest, when that was last asked."""
        self._proof, self._clock, self._cleanup = proof, clock, ExitStack()
        self._at_rest: Check | None = None

    @property
    def state(self) -> State:
        return self.look.state

    @property
    def seconds(self) -> float:
        return self._clock.monotonic() - self.began

    def settled(self, seconds: float) -> bool:
        """It has lasted that long, and through a whole proof of rest."""
        lasted = self.seconds
        if lasted < seconds - _PROOF_SECONDS:
            return False
        self._at_rest = self._at_rest or self._cleanup.enter_context(self._proof())
        rest = read(self._at_rest)
        self.unrest = "" if rest.seen else rest.text
        return rest.seen and lasted >= seconds

    def end(self) -> None:
        self._cleanup.close()


class Watch:
    def __init__(self, scenario: Scenario, clock: Clock) -> None:
        self._scenario, self._clock = scenario, clock
        self.longest_gap = 0.0
        """The longest that the failure has been away, and then come back."""
        self._failure_left: float | None = None

    def stretches(self, look: Callable[[], Look], awaited: str, proof: Proof, seconds: float = 0) -> Iterator[Stretch]:
        """The current stretch, after each look. Raises at the deadline, or at once if a component dies."""
        scenario, clock = self._scenario, self._clock
        began = clock.monotonic()
        seconds += scenario.deadline_seconds + max(scenario.hold_seconds, scenario.quiet_seconds)
        stretch: Stretch | None = None
        try:
            # A proof that is under way gets time of its own.
            while not stretch or clock.monotonic() - began < seconds + (HORIZON_SECONDS if stretch.unrest else 0):
                scenario.cluster.backend.check_alive()
                found = look()
                if stretch and stretch.state is found.state:
                    stretch.look = found
                else:
                    self._note_change(stretch, found)
                    stretch = Stretch(found, proof, clock)
                yield stretch
                shortest = (5 if scenario.cluster.backend.crowded else 2) * POLL_SECONDS
                clock.sleep(min(shortest + stretch.seconds / 12, 1))
            unrest = stretch.unrest and f"; but the cluster was not at rest: {stretch.unrest}"
            raise WaitTimedOut(awaited, stretch.look.text + unrest, clock.monotonic() - began)
        finally:
            if stretch:
                stretch.end()

    def forget_gap(self) -> None:
        """The failure is about to be caused again, which is not its coming back."""
        self._failure_left = None

    def _note_change(self, old: Stretch | None, new: Look) -> None:
        now = self._clock.monotonic()
        if old:
            old.end()
        if new.state is State.FAILING and self._failure_left is not None:
            self.longest_gap, self._failure_left = max(self.longest_gap, now - self._failure_left), None
        elif old and old.state is State.FAILING and new.state is not State.UNKNOWN:
            self._failure_left = now


class Looks:
    """What the scenario's checks say together, once the trigger has run."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario

    def at_symptom(self) -> Look:
        """Health counts only where the symptom is absent."""
        symptom = read(self._scenario.symptom)
        if symptom.absent:
            return self._at_health(symptom)
        symptom = self.trusted(symptom)
        return Look(State.FAILING if symptom.seen else State.UNKNOWN, symptom.text, symptom.occurrence)

    def at_failure(self) -> Look:
        """An occurrence stays seen once it has happened, so health tells whether the failure still stands."""
        found = self.at_symptom()
        if not found.occurrence:
            return found
        health = self._at_health(Reading(False, True, found.text))
        return found if health.state is State.NEITHER else health

    def trusted(self, reading: Reading) -> Reading:
        """Unknown, if it would be the same for any name that never existed."""
        for sought in reading.rests_on:
            if objection := self._scenario.cluster.never_existed(sought):
                return replace(reading, seen=False, absent=False, text=objection, occurrence=False)
        return reading

    def _at_health(self, no_symptom: Reading) -> Look:
        cluster = self._scenario.cluster
        tried, health = cluster.dry_runs, read(self._scenario.healthy)
        cluster.dry_runs = tried  # what this check tries is no doing of a trigger or a remedy
        if not health.seen:
            text = "; ".join(dict.fromkeys([no_symptom.text, health.text]))
            return Look(State.NEITHER if health.absent else State.UNKNOWN, text)
        doubted = [each for each in map(self.trusted, (no_symptom, health)) if not (each.seen or each.absent)]
        return Look(State.UNKNOWN, doubted[0].text) if doubted else Look(State.HEALTHY, health.text)
