"""The rules that turn what was seen into a verdict. No scenario can opt out of them, or say what it expects."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gpurepro.cluster.rest import HORIZON_SECONDS, Clock
from gpurepro.cluster.timeline import Timeline
from gpurepro.errors import GpureproError
from gpurepro.kube.waiting import Check
from gpurepro.scenario.declaration import Scenario
from gpurepro.scenario.remedies import Remedy
from gpurepro.scenario.subjects import Struck, Subjects
from gpurepro.scenario.watching import Look, Looks, Reading, State, Stretch, Watch, read
from gpurepro.stack import with_settings


class Inconclusive(GpureproError):
    """What was seen supports no verdict."""


@dataclass(frozen=True)
class Finding:
    """`failing` is true for the symptom, false for health."""

    failing: bool
    text: str
    by_itself: bool = False
    """The failure ended, as the scenario says that it does, and the remedy only waited."""
    control_seconds: float = 0
    """The failure may have ended anyway. The remedy counts only if, without it, the failure lasts this long."""


class Judge:
    def __init__(self, scenario: Scenario, timeline: Timeline, clock: Clock = time) -> None:
        self._scenario, self._cluster, self._timeline, self._clock = scenario, scenario.cluster, timeline, clock
        self._watch, self._looks = Watch(scenario, clock), Looks(scenario)
        self._subjects = Subjects(self._cluster)
        self._failing_since = 0.0
        self._failure_is_settled = self._restless = self._rested_while_failing = False
        self.struck = Struck()
        self.attempts = 0

    def provoke(self) -> Finding:
        """From a fresh cluster to the symptom, or to proof that it does not come."""
        self._arrange()
        self._await_calm()
        self._subjects.note_arranged()
        finding = self._trigger()
        if finding.failing:
            self.struck = self._subjects.struck()
        return finding

    def prevent(self, prevention: Remedy, struck: Struck) -> Finding:
        """On a fresh cluster. `struck` is what the failure hit on another, without the prevention."""
        scenario = self._scenario
        self._arrange()
        self._timeline.add("remedy", f"beforehand: {prevention.name}")
        changed, plans = self._cluster.changes_from_now(), repr(vars(scenario))
        scenario.target = with_settings(scenario.target, prevention.upgrade)
        if not scenario.upgrade_from:
            self._cluster.upgrade(prevention.upgrade)
        getattr(scenario, prevention.method)()
        if not changed() and plans == repr(vars(scenario)):  # it may also change what the trigger will do
            raise Inconclusive(f"{prevention.name!r} changed nothing")
        self._await_calm()
        finding = self._trigger()
        return finding if finding.failing else self._only_removed(struck) or finding

    def cure(self, remedy: Remedy) -> Finding:
        """Health only if the remedy did something, the failure went soon after, and work runs."""
        scenario, clock = self._scenario, self._clock
        # An upgrade takes too long to tell its effect from time's, so the failure first gets all the time of a timer.
        healed = self._healed_beforehand(HORIZON_SECONDS if remedy.upgrade and not remedy.retrigger else 0)
        healed = healed or ("" if remedy.retrigger else self._well_but_for_the_past())
        stood, changed = clock.monotonic() - self._failing_since, self._cluster.changes_from_now()
        self._upgrade_for(remedy)
        began = clock.monotonic()
        getattr(scenario, remedy.method)()
        self._cluster.set_mark()
        applied = clock.monotonic()
        outcome = self._outcome_of_remedy()
        if outcome.state is not State.HEALTHY:
            return Finding(True, _failure_in(outcome.look))
        if removed := self._only_removed(self.struck):
            return removed
        if not changed():
            if not scenario.heals_itself:
                raise Inconclusive(f"{remedy.name!r} changed nothing, so the failure healed by itself")
            return Finding(False, outcome.look.text, by_itself=True)
        if healed:
            raise Inconclusive(f"the failure healed by itself before the remedy: {healed}")
        if remedy.retrigger:
            self._timeline.add("remedy", "recovered; the same trigger follows")
            return self._trigger()
        # Rest on both sides of a short remedy leaves no time in which the failure could have ended unaided.
        late = self._rested_while_failing or (self._restless and outcome.began - applied > scenario.quiet_seconds)
        doubtful = late or applied - began > stood or scenario.heals_itself
        control = outcome.began - self._failing_since + scenario.hold_seconds if doubtful else 0
        return Finding(False, outcome.look.text, control_seconds=control)

    def refute(self, remedy: Remedy) -> Finding:
        """The symptom only if the remedy demonstrably took effect, and then had all the time that a cure has."""
        if healed := self._healed_beforehand():
            raise Inconclusive(f"the failure healed by itself before the remedy: {healed}")
        self._upgrade_for(remedy)
        self._cluster.set_mark()  # the symptom has to occur again
        proof = getattr(self._scenario, remedy.method)()
        if not callable(proof):
            raise Inconclusive(f"{remedy.method} must return a check that proves it was applied")
        self._timeline.add("remedy", f"applied: {self._await_proof(proof)}")
        outcome = self._outcome_of_remedy()
        if outcome.state is State.NEITHER:
            raise Inconclusive(f"after {remedy.name!r}, {_failure_in(outcome.look)}")
        return Finding(outcome.state is State.FAILING, outcome.look.text)

    def left_alone(self, seconds: float) -> Finding:
        """A cure's control: whether the failure is still there that long after it began."""
        self._timeline.add("remedy", f"none, to see whether the failure lasts {seconds:.0f} s without one")
        for now in self._stretches(self._looks.at_failure, "the failure to last", seconds):
            if now.state is State.HEALTHY and now.seconds >= self._scenario.hold_seconds + self._watch.longest_gap:
                break
            if now.state is State.FAILING and self._clock.monotonic() - self._failing_since >= seconds:
                break
        return Finding(now.state is State.FAILING, now.look.text)

    def _arrange(self) -> None:
        self._timeline.phase = "arrange"
        self._scenario.arrange()

    def _only_removed(self, struck: Struck) -> Finding | None:
        lost = self._subjects.lost(struck)
        return Finding(True, f"it only deleted or stopped {lost}, and nothing runs in its place") if lost else None

    def _await_calm(self) -> None:
        """Otherwise a late effect of `arrange` would count as the trigger's."""

        def look() -> Look:
            return _as_look(read(self._scenario.symptom), seen=State.FAILING, absent=State.NEITHER)

        for now in self._watch.stretches(look, "an answer on the symptom before the trigger", self._cluster.rest):
            if now.state is State.FAILING:
                raise Inconclusive(f"the symptom was there before the trigger: {now.look.text}")
            if now.state is State.NEITHER and _stands(now, 0):
                break
        self._timeline.add("arrange", f"the symptom is absent, {_with_rest(now)}")

    def _trigger(self) -> Finding:
        scenario, changed = self._scenario, self._cluster.changes_from_now()
        for attempt in range(1, scenario.attempts + 1):
            self._cluster.set_mark()
            self._watch.forget_gap()
            self._timeline.phase = "trigger"
            scenario.trigger()
            self.attempts += 1
            self._timeline.add("trigger", "done" if scenario.attempts == 1 else f"attempt {attempt} done")
            if (finding := self._outcome_of_trigger()).failing:
                return finding
        if not changed():
            raise Inconclusive(f"the trigger changed nothing, so it proves nothing that {finding.text}")
        return finding

    def _outcome_of_trigger(self) -> Finding:
        for now in self._stretches(self._looks.at_symptom, "the symptom, or health"):
            if now.state is State.FAILING and (now.look.occurrence or _stands(now, self._scenario.hold_seconds)):
                self._failing_since, self._failure_is_settled = now.began, not now.look.occurrence
                self._restless = now.look.occurrence or bool(now.unrest)
                if self._failure_is_settled:
                    self._timeline.add("trigger", f"the symptom has lasted {now.seconds:.0f} s, {_with_rest(now)}")
                break
            if self._is_well(now):
                break
        return Finding(now.state is State.FAILING, now.look.text)

    def _healed_beforehand(self, seconds: float = 0) -> str:
        """Nothing, if the failure still stands when the controllers have done all that they will without a remedy."""
        scenario = self._scenario
        for now in self._stretches(self._looks.at_failure, "an answer on the symptom before the remedy", seconds):
            if now.state is State.FAILING:
                stood = self._clock.monotonic() - self._failing_since
                if stood >= max(seconds, HORIZON_SECONDS):
                    return ""
                if stood >= seconds and (self._failure_is_settled or now.settled(scenario.hold_seconds)):
                    return ""
            elif now.state is not State.UNKNOWN:
                self._failure_is_settled = False
                if scenario.heals_itself or now.seconds >= self._health_seconds:
                    break
        return self._excused(now.look.text)

    def _well_but_for_the_past(self) -> str:
        """After a cure, occurrences count afresh. That alone must not be enough for a recovery."""
        self._cluster.set_mark()
        for now in self._stretches(self._looks.at_symptom, "an answer on the symptom before the remedy"):
            if now.state in (State.FAILING, State.NEITHER):
                return ""
            if now.state is State.HEALTHY and now.seconds >= self._health_seconds:
                break
        return self._excused(f"nothing new has occurred, and {now.look.text}")

    def _excused(self, health: str) -> str:
        if not self._scenario.heals_itself:
            raise Inconclusive(f"the failure healed by itself before the remedy: {health}")
        return health

    def _upgrade_for(self, remedy: Remedy) -> None:
        self._timeline.add("remedy", remedy.name)
        self._cluster.attachments.clear()
        self._cluster.upgrade(remedy.upgrade)

    def _await_proof(self, proof: Check) -> str:
        def look() -> Look:
            reading = read(proof)
            return _as_look(self._looks.trusted(reading) if reading.seen else reading, seen=State.NEITHER)

        stretches = self._stretches(look, "proof that the remedy was applied")
        return next(now for now in stretches if now.state is State.NEITHER).look.text

    def _outcome_of_remedy(self) -> Stretch:
        """The same for a remedy that should work and for one that should not."""
        scenario, began = self._scenario, self._clock.monotonic()
        deadline = max(scenario.deadline_seconds, HORIZON_SECONDS)
        # No proof shows a controller's own delays, so a failure at rest is still given the time of a timer.
        patience = deadline if scenario.heals_itself else max(HORIZON_SECONDS, deadline / 3)
        self._rested_while_failing = False
        for now in self._stretches(self._looks.at_symptom, "recovery", HORIZON_SECONDS):
            waited = self._clock.monotonic() - began
            if self._is_well(now):
                break
            if now.state in (State.FAILING, State.NEITHER):
                if waited >= deadline or (waited >= patience and now.settled(scenario.hold_seconds)):
                    break
                self._rested_while_failing = self._rested_while_failing or now.settled(0)
                if now.look.occurrence and scenario.heals_itself:
                    self._cluster.set_mark()  # until it has healed, more occurrences are part of the same failure
        return now

    def _is_well(self, now: Stretch) -> bool:
        return now.state is State.HEALTHY and now.settled(self._health_seconds)

    @property
    def _health_seconds(self) -> float:
        return max(self._scenario.quiet_seconds, self._scenario.hold_seconds, 2 * self._watch.longest_gap)

    def _stretches(self, look: Callable[[], Look], awaited: str, seconds: float = 0) -> Iterator[Stretch]:
        return self._watch.stretches(look, awaited, self._scenario.processed, seconds)


def _stands(now: Stretch, seconds: float) -> bool:
    """A controller that is down or loops never comes to rest, and may be the very failure."""
    return now.settled(seconds) or now.seconds >= max(seconds, HORIZON_SECONDS)


def _with_rest(now: Stretch) -> str:
    return f"though the cluster is not at rest: {now.unrest}" if now.unrest else "and the cluster is at rest"


def _failure_in(look: Look) -> str:
    return look.text if look.state is State.FAILING else f"the symptom is gone, but there is no health: {look.text}"


def _as_look(reading: Reading, *, seen: State, absent: State = State.UNKNOWN) -> Look:
    return Look(seen if reading.seen else absent if reading.absent else State.UNKNOWN, reading.text)
