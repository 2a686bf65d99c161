"""What must hold whenever a cluster is at rest. The rules read a history, and know no bug, version or message."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from gpurepro.causes.amounts import named
from gpurepro.experiment.aspects import pods_in_words
from gpurepro.experiment.history import (
    LIVE,
    PLACED,
    Act,
    History,
    Moment,
    Outcome,
    PodState,
    Round,
    Snapshot,
    TroubleKind,
    WorkloadView,
)
from gpurepro.model import State
from gpurepro.model.operations import Fit, Queue, Step
from gpurepro.text import count


@dataclass(frozen=True)
class Violation:
    rule: str
    object: str
    """The workload that its owner wrote, wherever one is concerned."""
    aspect: str
    """Which of the rule's clauses, such as a field of a status."""
    seen: str
    steps: tuple[Step, ...] = ()
    is_early: bool = False
    """It shows only until a timer fires, as during a back-off."""
    shape: str = ""

    @property
    def identity(self) -> tuple[str, str, str]:
        """The same for the same fault, on any cluster and in any like workload."""
        return self.rule, self.shape or self.object, self.aspect

    @property
    def occasion(self) -> tuple[str, ...]:
        """Two bugs may break one clause, each after its own operation. Many operations lead to one timer."""
        last = self.steps[-1].operation if self.steps else ""
        return *self.identity, "a timer" if self.is_early else last

    def is_like(self, other: "Violation") -> bool:
        return (self.identity, self.is_early) == (other.identity, other.is_early)


class _Broken(NamedTuple):
    key: str
    aspect: str
    seen: str


@dataclass(frozen=True)
class _Case:
    """One snapshot, and the round that led to it."""

    now: Snapshot
    moment: Moment
    earlier: list[Moment]
    acts: list[Act]

    @property
    def start(self) -> Snapshot:
        return self.earlier[0].snapshot if self.earlier else Snapshot()

    @property
    def previous(self) -> Snapshot:
        return self.earlier[-1].snapshot if self.earlier else Snapshot()

    def since_start(self) -> Iterator[tuple[str, WorkloadView, WorkloadView]]:
        """Each workload that the round began with: as it was then, and as it is."""
        for key, was in self.start.workloads.items():
            if was.uid and key in self.now.workloads:
                yield key, was, self.now.workloads[key]

    def touched(self, by: Callable[[Act], object] = lambda _: True) -> set[str]:
        return {key for act in self.acts if act.outcome is not Outcome.SKIPPED and by(act) for key in act.touched}

    @cached_property
    def newcomers(self) -> dict[str, WorkloadView]:
        """Those that came to hold more quota or nodes at some time in the round, and may have preempted for it."""
        snapshots = [*(each.snapshot for each in self.earlier), self.now]
        return {
            key: view
            for before, after in pairwise(snapshots)
            for key, view in after.workloads.items()
            if _holdings(view) - _holdings(before.workloads.get(key))
        }

    def may_be_preempted(self, key: str, was: WorkloadView) -> bool:
        others = [view for other, view in self.newcomers.items() if other != key]
        return any(
            (was.reserved_pods and each.reserved_pods) or each.pod_priority > was.pod_priority for each in others
        )


def _holdings(view: WorkloadView | None) -> set[object]:
    if view is None:
        return set()
    entries = {(view.uid, each.key, each.reserved_pods) for each in view.entries if each.reserved_pods}
    return {*entries, *(pod.uid for pod in view.pods if pod.state in PLACED)}


def _recovers(case: _Case) -> Iterator[_Broken]:
    """Once an operation is undone, what ran before runs again, unless its own spec says that it should end."""
    may_end, evicted = case.touched(lambda act: act.ends_pods), case.touched(lambda act: act.evicts)
    for key, was, view in case.since_start() if case.moment.is_restored else ():
        ran = was.count(PodState.READY)
        if not ran or not view.uid or view.is_deleting or view.is_bare_pod or view.timers:
            continue
        if view.state.has_ended:
            outranked = any(each.pod_priority > was.pod_priority for each in case.newcomers.values())
            # A queue that holds its pods, and not itself, evicts by deleting them.
            is_evicted = was.entries and not was.queue and (key in evicted or case.may_be_preempted(key, was))
            if not (was.state.has_ended or key in may_end or view.has_deadline or outranked or is_evicted):
                yield _Broken(key, "ended", f"it has {view.state}, though none of its pods was made to end")
        elif any(each.is_out_of_time for each in view.entries):
            continue
        elif view.count(PodState.READY) < min(ran, view.needs) and not _waits_for_room(key, view, case):
            yield _Broken(key, "pods", pods_in_words(view) + ", and it is suspended" * view.is_suspended)


def _waits_for_room(key: str, view: WorkloadView, case: _Case) -> bool:
    fits = {each.fit for each in view.waiting_entries}
    if fits and (Fit.NO_ROOM in fits or (Fit.UNKNOWN in fits and case.newcomers.keys() - {key})):
        return True
    neighbours = (each for each in case.newcomers.keys() - {key} if _namespace(each) == _namespace(key))
    if view.is_at_namespace_quota and any(each in case.now.workloads for each in neighbours):
        return True
    return any(pod.state is PodState.PENDING and pod.fit in (Fit.NO_ROOM, Fit.UNKNOWN) for pod in view.pods)


def _namespace(key: str) -> str:
    return key.rpartition(" ")[2].partition("/")[0]


def _within_quota(case: _Case) -> Iterator[_Broken]:
    """No queued pod runs without admission, orphaned ones apart, and admitted use is within the quota."""
    for key, view in case.now.workloads.items():
        placed, admitted = view.count(*PLACED), view.admitted_pods
        # Real pods end with the work that they share. Here some run on, as only one of them was made to finish.
        is_over = view.is_deleting or view.state is State.SUCCEEDED
        if (view.queue or view.entries) and placed > admitted and not is_over:
            yield _Broken(key, "admission", f"it runs {count(placed, 'pod')}, and is admitted for {admitted}")
        # Lowering a quota evicts nobody, so only an admission can break it.
        was = case.previous.workloads.get(key)
        if was is None or was.uid != view.uid or view.reserved_pods > was.reserved_pods:
            for entry in (each for each in view.entries if each.reserved_pods):
                if (queue := case.now.queues.get(entry.queue)) and queue.is_overdrawn_by(entry):
                    yield _Broken(key, "quota", f"it was admitted to {queue.key}, where {queue.excess}")


def _quota_has_pods(case: _Case) -> Iterator[_Broken]:
    """Reserved quota is no more than live or coming pods need."""
    for key, view in case.now.workloads.items():
        live, reserved = view.count(*LIVE), view.reserved_pods
        if reserved > (needed := max(view.count(*LIVE, PodState.TERMINATING), view.may_need)):
            yield _Broken(key, "pods", f"it holds quota for {count(reserved, 'pod')}, and needs at most {needed}")
        elif reserved == live == view.may_need:
            held = sum((Counter(each.devices) for each in view.entries), Counter[str]())
            for name in (name for name, asked in view.devices.items() if held[name] > asked):
                asked = named(name, view.devices[name])
                yield _Broken(key, name, f"it holds quota for {named(name, held[name])}, and its pods ask for {asked}")


def _no_idle_fit(case: _Case) -> Iterator[_Broken]:
    """A workload that its queue's policy, free quota and free nodes allow does not wait."""
    for key, view in case.now.workloads.items():
        if view.timers or view.is_deleting or not view.needs:
            continue
        if fitting := [each for each in view.waiting_entries if each.fit is Fit.FITS]:
            yield _Broken(key, "queue", f"it waits in {fitting[0].queue}, whose quota and nodes have room for it")
        elif idle := sum(pod.state is PodState.PENDING and pod.fit is Fit.FITS for pod in view.pods):
            yield _Broken(key, "nodes", f"a node has room for {idle} of its pods, and {pods_in_words(view)}")
        elif _is_forgotten(view) and case.earlier and not _is_forgotten(case.start.workloads.get(key)):
            yield _Broken(key, "entry", f"{pods_in_words(view)}, and nothing waits in its queue for it")


def _is_forgotten(view: WorkloadView | None) -> bool:
    if view is None or not view.queue or view.waiting_entries or view.state.has_ended:
        return False
    return bool(view.count(PodState.GATED) or (view.is_suspended and view.needs))


def _status_agrees(case: _Case) -> Iterator[_Broken]:
    """A workload's status counts agree with its pods, and one that has done its work says so."""
    parts: dict[str, WorkloadView | Queue] = {**case.now.workloads, **case.now.queues}
    for key, part in parts.items():
        # A status that is stale is wrong in many fields at once, and the first stands for them all.
        if tally := next((each for each in part.tallies if not each.agrees), None):
            whose = "its status" if tally.of == key else f"the status of {tally.of}"
            is_condition = tally.field[0].isupper()
            says = f"{'says' if tally.says else 'does not say'} {tally.field}"
            says = says if is_condition else f"says {tally.field}: {tally.says}"
            yield _Broken(key, tally.field, f"{whose} {says}, but {tally.counted}")
    for key, view in case.now.workloads.items():
        if not view.uid or view.is_deleting or view.timers or not all(each.agrees for each in view.tallies):
            continue
        was, ready = case.start.workloads.get(key), view.count(PodState.READY)
        is_whole = was and was.state is State.RUNNING and ready == view.count(*LIVE) == view.may_need == was.may_need
        if (
            (view.has_done_its_work and not view.state.has_ended and not view.is_suspended)
            or (view.state is State.RUNNING and view.needs and not view.count(*LIVE))
            or (view.state is State.WAITING and is_whole and not view.is_suspended)
        ):
            yield _Broken(key, "state", f"its status reads as {view.state}, but {pods_in_words(view)}")


def _deletion_ends(case: _Case) -> Iterator[_Broken]:
    """What is deleted goes, with its pods and its quota."""
    orphaning: set[str] = set()
    for act in (each for each in case.acts if each.outcome is Outcome.DONE):
        if act.orphans:
            orphaning.add(act.step.target)
        elif act.undoes and any(each.orphans and each.step.operation == act.undoes for each in case.acts):
            orphaning.discard(act.step.target)
    for key, view in case.now.workloads.items():
        if any(each.is_shared for each in view.entries):
            continue  # a group keeps a deleted pod until another takes its place
        if view.is_deleting:
            yield _Broken(key, "workload", "it was deleted, and is still there")
        elif held := [each for each in view.strays if each.reserved_pods]:
            pods = count(sum(each.reserved_pods for each in held), "pod")
            yield _Broken(key, "quota", f"it was deleted, and {held[0].key} still holds quota for {pods}")
        elif view.leftovers and key not in orphaning:
            yield _Broken(key, "leftovers", f"it was deleted, and {', '.join(view.leftovers[:3])} is still there")
        elif (going := view.count(PodState.TERMINATING)) and not (view.timers or view.waits):
            yield _Broken(key, "pods", f"{going} of its pods cannot finish terminating")


def _bystanders(case: _Case) -> Iterator[_Broken]:
    """Nothing else is restarted, preemption apart. A controller's restart replaces no pod and admits nothing new."""
    touched = case.touched()
    only_restarts = bool(case.acts) and all(act.restarts for act in case.acts)
    for key, was, view in case.since_start():
        if key in touched or was.timers or was.has_deadline:
            continue
        if only_restarts and view.reserved_pods > was.reserved_pods:
            yield _Broken(key, "admitted", "it waited, and a controller's restart alone has admitted it")
        if was.waits or (case.may_be_preempted(key, was) and not only_restarts):
            continue
        kept = {(pod.uid, pod.restarts) for pod in view.pods if pod.state in PLACED}
        if lost := sum((pod.uid, pod.restarts) not in kept for pod in was.pods if pod.state in PLACED):
            yield _Broken(key, "pods", f"nothing was done to it, and {lost} of its pods stopped or started again")


def _controllers_live(case: _Case) -> Iterator[_Broken]:
    """No controller crashes, or repeats one error without end."""
    trouble = case.moment.trouble
    if trouble and trouble.kind is not TroubleKind.NO_ANSWER:
        yield _Broken(trouble.object, trouble.kind, trouble.text)
    # To try again and again is how a controller waits for a ResourceQuota.
    rolled = case.touched(lambda act: act.rewrites)
    waiting = {
        view.copy_of or key
        for key, view in case.now.workloads.items()
        if view.is_at_namespace_quota and (view.count(*LIVE) < view.needs or key in rolled)
    }
    for error in (each for each in case.moment.errors if case.moment.is_restored and each.workload not in waiting):
        yield _Broken(error.workload or error.component, "error", f"{error.component} keeps logging: {error.line}")


_RULES = {
    "recovers": _recovers,
    "within-quota": _within_quota,
    "quota-has-pods": _quota_has_pods,
    "no-idle-fit": _no_idle_fit,
    "status-agrees": _status_agrees,
    "deletion-ends": _deletion_ends,
    "bystanders": _bystanders,
    "controllers-live": _controllers_live,
}
RULES = {name: str(rule.__doc__) for name, rule in _RULES.items()}
"""What each holds."""
_WHILE_TIMERS_RUN = ("within-quota", "quota-has-pods", "status-agrees")


def violations_at(round_: Round, index: int = -1) -> list[Violation]:
    """Those of one moment, whether or not they are new there."""
    index %= len(round_.moments)
    moment, steps = round_.moments[index], round_.steps_until(index)
    looks = [(moment.snapshot, ["controllers-live"] if moment.trouble else list(_RULES))]
    looks += [(moment.early, list(_WHILE_TIMERS_RUN))] if moment.early else []
    found: dict[object, Violation] = {}
    for snapshot, names in looks:
        case = _Case(snapshot, moment, round_.moments[:index], round_.acts_until(index))
        for name, (key, aspect, seen) in [(rule, each) for rule in names for each in _RULES[rule](case)]:
            view = snapshot.workloads.get(key) or WorkloadView("")
            seen = f"of its copy: {seen}" if view.copy_of else seen
            each = Violation(name, view.copy_of or key, aspect, seen, steps, snapshot is moment.early, view.shape)
            found.setdefault((name, each.object, aspect), each)
    return list(found.values())


def violations(history: History) -> list[Violation]:
    """Each fault once, where it first shows. What a round merely inherits is not that round's."""
    found: dict[object, Violation] = {}
    for number, round_ in enumerate(history.rounds):
        standing = {(each.identity, each.is_early) for each in violations_at(round_, 0)} if number else set()
        for index in range(bool(number), len(round_.moments)):
            for each in violations_at(round_, index):
                if (each.identity, each.is_early) not in standing:
                    standing.add((each.identity, each.is_early))
                    found.setdefault(each.occasion, each)
    return list(found.values())
