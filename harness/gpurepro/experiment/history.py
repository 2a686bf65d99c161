"""What an experiment did and saw, as plain data. The rules and the comparison read nothing else."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from gpurepro.model import State
from gpurepro.model.operations import Entry, Fit, Queue, Step, Tally


class PodState(StrEnum):
    READY = "ready"
    UNREADY = "unready"
    PENDING = "Pending"
    GATED = "SchedulingGated"
    TERMINATING = "Terminating"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"


PLACED = (PodState.READY, PodState.UNREADY)
LIVE = (*PLACED, PodState.PENDING, PodState.GATED)


@dataclass(frozen=True)
class PodView:
    name: str
    uid: str
    state: PodState
    node: str = ""
    restarts: int = 0
    fit: Fit = Fit.UNKNOWN
    """Of one that is Pending."""


@dataclass(frozen=True)
class WorkloadView:
    """A workload that its owner wrote, with all that was made from it."""

    shape: str
    uid: str = ""
    """Empty where it does not exist."""
    copy_of: str = ""
    state: State = State.UNKNOWN
    is_deleting: bool = False
    is_suspended: bool = False
    is_bare_pod: bool = False
    has_deadline: bool = False
    """One that has passed, or is about to."""
    has_done_its_work: bool = False
    is_at_namespace_quota: bool = False
    """A ResourceQuota would refuse its next pod."""
    needs: int = 0
    """The pods that it should have now."""
    may_need: int = 0
    """The most that it could have again with no change to its spec."""
    pod_priority: int = 0
    pods: tuple[PodView, ...] = ()
    devices: dict[str, int] = field(default_factory=dict)
    """What its live pods ask for."""
    counts: dict[str, int] = field(default_factory=dict)
    conditions: tuple[str, ...] = ()
    tallies: tuple[Tally, ...] = ()
    queue: str = ""
    entries: tuple[Entry, ...] = ()
    timers: tuple[str, ...] = ()
    """What it waits for, and what is about to happen to it by itself."""
    leftovers: tuple[str, ...] = ()
    """Objects that it owned before it was deleted."""
    strays: tuple[Entry, ...] = ()
    """Entries among them that nothing owns."""

    def count(self, *states: PodState) -> int:
        return sum(pod.state in states for pod in self.pods)

    @property
    def priority(self) -> int:
        """In its queue, or else among pods."""
        return max((each.priority for each in self.entries), default=self.pod_priority)

    @property
    def reserved_pods(self) -> int:
        return sum(each.reserved_pods for each in self.entries)

    @property
    def admitted_pods(self) -> int:
        return sum(each.reserved_pods for each in self.entries if each.admitted)

    @property
    def usage(self) -> Counter[tuple[str, str]]:
        """By flavor and resource."""
        total: Counter[tuple[str, str]] = Counter()
        for flavor, amounts in (each for entry in self.entries for each in entry.usage.items()):
            total.update({(flavor, name): value for name, value in amounts.items()})
        return total

    @property
    def waiting_entries(self) -> list[Entry]:
        return [each for each in self.entries if each.asked_pods and not each.admitted]

    @property
    def waits(self) -> bool:
        return bool(self.uid) and not self.state.has_ended and self.count(*PLACED) < self.needs

    @property
    def fails_to_run(self) -> bool:
        """It has no pod on a node, against its owner's wish. A queue suspends what waits in it."""
        is_held = self.is_suspended and not (self.queue or self.entries)
        return not self.count(*PLACED) and (self.state is State.FAILED or (self.waits and not is_held))


@dataclass(frozen=True)
class Snapshot:
    workloads: dict[str, WorkloadView] = field(default_factory=dict)
    queues: dict[str, Queue] = field(default_factory=dict)


class Outcome(StrEnum):
    DONE = "done"
    REFUSED = "refused"
    SKIPPED = "skipped"
    """There was nothing to do it to."""
    UNTESTED = "untested"
    """The backend cannot do it."""


@dataclass(frozen=True)
class Act:
    """A step, as it went."""

    step: Step
    outcome: Outcome
    detail: str = ""
    """What was written, or the refusal."""
    touched: tuple[str, ...] = ()
    """The workloads that it was meant to disturb."""
    ends_pods: bool = False
    undoes: str = ""
    """The operation that it takes back."""
    orphans: bool = False
    restarts: bool = False
    rewrites: bool = False
    """It changes its target's spec for good."""
    placement: str = ""
    """Where the effect depends on which pods share a node: a digest of that."""
    evicts: bool = False

    @property
    def stays_done(self) -> bool:
        """It was to undo an operation, and was refused."""
        return bool(self.undoes) and self.outcome is Outcome.REFUSED


class TroubleKind(StrEnum):
    CRASH = "crash"
    LOOP = "loop"
    NO_ANSWER = "no answer"


@dataclass(frozen=True)
class Trouble:
    """Why there was no rest."""

    kind: TroubleKind
    object: str
    text: str


@dataclass(frozen=True)
class RepeatedError:
    component: str
    line: str
    times: int
    workload: str = ""


@dataclass(frozen=True)
class Moment:
    """The cluster at rest, after some steps."""

    snapshot: Snapshot
    acts: tuple[Act, ...] = ()
    seconds: float = 0
    early: Snapshot | None = None
    """At rest too, but before a timer that was then awaited, such as a Job's back-off."""
    missed_a_timer: bool = False
    """One fired before the first rest, so there is no `early`."""
    is_restored: bool = True
    """No step is still to be undone."""
    errors: tuple[RepeatedError, ...] = ()
    trouble: Trouble | None = None
    """If there is any, the snapshot is only what was last seen."""


@dataclass
class Round:
    """One exercise. Its first moment is the platform as the exercise found it."""

    moments: list[Moment]

    def acts_until(self, index: int) -> list[Act]:
        return [act for moment in self.moments[1 : index + 1] for act in moment.acts]

    def steps_until(self, index: int) -> tuple[Step, ...]:
        return tuple(act.step for act in self.acts_until(index))


@dataclass
class History:
    rounds: list[Round] = field(default_factory=list)
    """The first has one moment, the start. Its acts are the manifests that were refused."""

    @property
    def moments(self) -> Iterator[Moment]:
        return (moment for each in self.rounds for moment in each.moments)

    @property
    def acts(self) -> list[Act]:
        return [act for each in self.rounds for act in each.acts_until(len(each.moments))]

    @property
    def trouble(self) -> Trouble | None:
        return next((moment.trouble for moment in self.moments if moment.trouble), None)

    @property
    def missed_timers(self) -> list[str]:
        return [
            f"after {', '.join(map(str, each.steps_until(index))) or 'the start'}: "
            "the machine was too slow to see the cluster at rest before a timer fired"
            for each in self.rounds
            for index, moment in enumerate(each.moments)
            if moment.missed_a_timer
        ]

    @property
    def unawaited_timers(self) -> list[str]:
        return [
            f"After {', '.join(map(str, each.steps_until(len(each.moments))))}, the recovery of {key} was not judged: "
            f"it was too long until {view.timers[0]}"
            for each in self.rounds[1:]
            for key, view in each.moments[-1].snapshot.workloads.items()
            if view.timers and view.waits
        ]

    @property
    def untested(self) -> list[str]:
        lacking = [f"{act.step}: {act.detail}" for act in self.acts if act.outcome is Outcome.UNTESTED]
        return lacking + [
            f"after {', '.join(map(str, each.steps_until(index))) or 'the start'}: {moment.trouble.text}"
            for each in self.rounds
            for index, moment in enumerate(each.moments)
            if moment.trouble and moment.trouble.kind is TroubleKind.NO_ANSWER
        ]
