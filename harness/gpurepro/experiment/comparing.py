"""Where two histories of the same steps part."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from gpurepro.experiment.aspects import (
    ADMISSION,
    CONDITION,
    EXISTENCE,
    PODS,
    QUEUE_CONDITION,
    STATE,
    STATUS,
    admission,
    aspects_of,
    pods_in_words,
    queue_aspects,
    when_absent,
)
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
    WorkloadView,
)
from gpurepro.model.operations import Fit, Queue, Step
from gpurepro.text import count

WRITE, REPLACED = "the write", "replaced pods"
_UNPLACED = (PodState.PENDING, PodState.GATED)


@dataclass(frozen=True)
class Difference:
    object: str
    aspect: str
    a: str
    b: str
    steps: tuple[Step, ...] = ()
    is_early: bool = False
    """It shows only until a timer fires."""
    shape: str = ""
    refusal: str = ""

    @property
    def identity(self) -> tuple[str, ...]:
        write = self.steps[-1].operation if self.aspect == WRITE and self.steps else ""
        return self.shape or self.object, self.aspect, self.a, self.b, write, "a timer" * self.is_early

    @property
    def occasion(self) -> tuple[str, ...]:
        return self.identity


def differences(a: History, b: History) -> list[Difference]:
    """For each round and object, the weightiest aspect that differs at the first moment where any does."""
    hidden, found = set(one_sided(a, b)), dict[object, Difference]()
    for number, (left, right) in enumerate(_paired(a, b)):
        inherited = {(each.object, each.aspect) for each in differences_at(left, right, 0)} if number else set()
        # What began a round in another state proves nothing by it.
        apart = {name for name, aspect in inherited if aspect in (EXISTENCE, ADMISSION, STATE, PODS)}
        for index in range(bool(number), _comparable(left, right)):
            new = [
                each
                for each in differences_at(left, right, index)
                if (each.object, each.aspect) not in inherited
                and each.object not in apart
                and (each.object.partition(" ")[0], each.aspect) not in hidden
            ]
            for each in _weightiest(new, left.moments[index].snapshot):
                found.setdefault(each.identity, each)
            if number and not all(each.is_early for each in new):
                break  # all that follows may be its consequence
    return list(found.values())


def differences_at(left: Round, right: Round, index: int = -1) -> list[Difference]:
    """All of one moment."""
    index %= len(left.moments)
    if index >= _comparable(left, right):
        return []
    steps, ours, theirs = left.steps_until(index), left.moments[index], right.moments[index]
    found = list(_refusals(ours, theirs, steps))
    looks = [(False, ours.snapshot, theirs.snapshot)]
    looks += [(True, ours.early, theirs.early)] if ours.early and theirs.early else []
    for is_early, one, other in looks:
        states = [_states(now, each.moments[max(0, index - 1)].snapshot) for now, each in ((one, left), (other, right))]
        for key in _unlike(states[0], states[1], one):
            view, twin = one.workloads.get(key) or WorkloadView(""), other.workloads.get(key) or WorkloadView("")
            if not is_early and (view.timers or twin.timers) and not (view.has_deadline or view.state.has_ended):
                continue
            for aspect in dict.fromkeys([*states[0][key], *states[1][key]]):
                a, b = (each[key].get(aspect) or when_absent(aspect) for each in states)
                if a != b:
                    found.append(Difference(view.copy_of or key, aspect, a, b, steps, is_early, view.shape))
    return found


def one_sided(a: History, b: History) -> list[tuple[str, str]]:
    """By kind, the counts and conditions that only one history ever reports: an addition to an API, not behaviour."""
    # A count that is zero may be left out, so one that comes only after some step may be all that step's doing.
    at_start = _vocabulary(History(a.rounds[:1])) | _vocabulary(History(b.rounds[:1]))
    return sorted(
        each for each in _vocabulary(a) ^ _vocabulary(b) if each in at_start or not each[1].startswith(STATUS)
    )


def not_compared(a: History, b: History) -> list[str]:
    """What `differences` passes over, in words."""
    notes = [f"Not compared, as only one stack reports it: {aspect} of {kind}" for kind, aspect in one_sided(a, b)]
    for left, right in _paired(a, b):
        end = _comparable(left, right)
        acts = zip(left.acts_until(end), right.acts_until(end), strict=False)
        if any(ours.placement != theirs.placement for ours, theirs in acts):
            steps = ", ".join(map(str, left.steps_until(end)))
            notes.append(f"Not compared, as the stacks placed pods differently: what follows {steps}")
    return notes


def rounds_not_paired(a: History, b: History) -> int:
    return max(len(a.rounds), len(b.rounds)) - len(list(_paired(a, b)))


def aspect_at(round_: Round, name: str, aspect: str, *, early: bool = False) -> set[str]:
    """Its value at the last moment, for the object of that name and for its copy."""
    moment, before = round_.moments[-1], round_.moments[-2:][0].snapshot
    if aspect == WRITE:
        is_refused = any(act.step.target == name and act.outcome is Outcome.REFUSED for act in moment.acts)
        return {"refused" if is_refused else "accepted"}
    now = moment.early if early and moment.early else moment.snapshot
    keys = [name, *(key for key, view in now.workloads.items() if view.copy_of == name)][-1:]
    return {state.get(aspect) or when_absent(aspect) for key, state in _states(now, before).items() if key in keys}


class Harm(StrEnum):
    REFUSED = "refused"
    WAITING = "waiting"
    OUTSIDE_QUOTA = "outside quota"
    ROLLOUT = "a rollout that never ends"


@dataclass(frozen=True)
class Setback:
    """An operation that ends worse than on the control."""

    kind: Harm
    object: str
    steps: tuple[Step, ...]
    seen: str
    control: str
    for_room: bool = False
    """It waits for quota or nodes that are in use."""


def worse(subject: History, control: History) -> list[Setback]:
    """In each round, the first of each kind for each workload."""
    found: dict[object, Setback] = {}
    for number, (ours, theirs) in enumerate(list(_paired(subject, control))[1:]):
        for index in range(1, _comparable(ours, theirs)):
            for each in _setbacks(ours, theirs, index):
                found.setdefault((number, each.kind, each.object), each)
    return list(found.values())


def _setbacks(ours: Round, theirs: Round, index: int) -> Iterator[Setback]:
    steps, moment, control = ours.steps_until(index), ours.moments[index], theirs.moments[index]
    for each in _refusals(moment, control, steps):
        if each.a == Outcome.REFUSED:
            yield Setback(Harm.REFUSED, each.object, steps, each.refusal, "it is accepted")
    rolled = {act.step.target for act in moment.acts if act.rewrites and act.outcome is Outcome.DONE}
    pairs = [(key, view, control.snapshot.workloads.get(key)) for key, view in moment.snapshot.workloads.items()]
    for key, view, twin in pairs:
        began = [each.moments[0].snapshot.workloads.get(key) for each in (ours, theirs)]
        if twin is None or not view.uid or view.timers or (began[0] and began[1] and began[0].waits > began[1].waits):
            continue
        name, seen = view.copy_of or key, "of its copy: " * bool(view.copy_of) + _standing(view)
        fits = {*(each.fit for each in view.waiting_entries), *(pod.fit for pod in view.pods)}
        # A ResourceQuota leaves nothing waiting: the new pod is never made.
        is_refused = view.is_at_namespace_quota and _kept_pods(began[0], view) > _kept_pods(began[1], twin)
        if key in rolled and (is_refused or view.count(*_UNPLACED)) and 0 < twin.count(*PLACED) == twin.count(*LIVE):
            seen = f"its rollout never ends: {seen}"
            yield Setback(Harm.ROLLOUT, name, steps, seen, _standing(twin), is_refused or Fit.NO_ROOM in fits)
        elif rolled and began[0] and began[0].waits and Fit.NO_ROOM in fits:
            continue  # a rollout frees room only for moments, and who gets it is chance
        elif view.waits and twin.uid and not twin.waits and twin.count(PodState.READY):
            # Of like workloads, which one gets the room is chance.
            if _waiting(moment.snapshot, view) > _waiting(control.snapshot, twin) or view.shape != twin.shape:
                yield Setback(Harm.WAITING, name, steps, seen, _standing(twin), Fit.NO_ROOM in fits)
        elif view.count(*PLACED) > view.admitted_pods and twin.entries and twin.count(*PLACED) <= twin.admitted_pods:
            yield Setback(Harm.OUTSIDE_QUOTA, name, steps, f"{seen}, with no admission", _standing(twin))
        elif free := _no_longer_charged(view, twin):
            yield Setback(Harm.OUTSIDE_QUOTA, name, steps, f"{seen}, and holds no quota for {free}", "it holds some")


def _kept_pods(was: WorkloadView | None, view: WorkloadView) -> int:
    return len({pod.uid for pod in was.pods} & {pod.uid for pod in view.pods}) if was else 0


def _no_longer_charged(view: WorkloadView, twin: WorkloadView) -> str:
    """A device that its pods ask for, with nothing charged in its place."""
    ours, theirs = ({name for _, name in each.usage} for each in (view, twin))
    return min(view.devices.keys() & theirs - ours, default="") if view.admitted_pods and ours < theirs else ""


def _standing(view: WorkloadView) -> str:
    queued = admission(view)
    return f"it waits in its queue, and {pods_in_words(view)}" if queued == "waits" else pods_in_words(view)


def _waiting(snapshot: Snapshot, like: WorkloadView) -> int:
    """A copy has its original's shape, even at another priority."""
    views = snapshot.workloads.values()
    return sum(view.waits for view in views if (view.shape, view.priority) == (like.shape, like.priority))


def _paired(a: History, b: History) -> Iterator[tuple[Round, Round]]:
    """The rounds that have the same steps, as far as each got."""
    for left, right in zip(a.rounds, b.rounds, strict=False):
        ours, theirs = (each.steps_until(len(each.moments)) for each in (left, right))
        if ours[: len(theirs)] == theirs[: len(ours)]:
            yield left, right


def _comparable(left: Round, right: Round) -> int:
    """How many moments are. None is after a lack of rest, or after a step that met pods placed otherwise."""
    for index, (ours, theirs) in enumerate(zip(left.moments, right.moments, strict=False)):
        acts = zip(ours.acts, theirs.acts, strict=False) if index else ()
        if ours.trouble or theirs.trouble or not all(_are_alike(*pair) for pair in acts):
            return index
    return min(len(left.moments), len(right.moments))


def _are_alike(ours: Act, theirs: Act) -> bool:
    outcomes = {ours.outcome, theirs.outcome}
    return ours.placement == theirs.placement and (len(outcomes) == 1 or outcomes == {Outcome.DONE, Outcome.REFUSED})


def _refusals(ours: Moment, theirs: Moment, steps: tuple[Step, ...]) -> Iterator[Difference]:
    refused = [{act.step: act.detail for act in each.acts if act.outcome is Outcome.REFUSED} for each in (ours, theirs)]
    for step, refusal in (refused[0] | refused[1]).items():
        a, b = ("refused" if step in each else "accepted" for each in refused)
        if a != b:
            shape = (ours.snapshot.workloads.get(step.target) or WorkloadView("")).shape
            yield Difference(step.target, WRITE, a, b, steps, shape=shape, refusal=refusal)


def _states(now: Snapshot, before: Snapshot) -> dict[str, dict[str, str]]:
    states = {key: queue_aspects(queue) for key, queue in now.queues.items()}
    for key, view in now.workloads.items():
        states[key] = aspects_of(view)
        kept = {pod.uid for pod in view.pods}
        had = [pod for pod in (before.workloads.get(key) or view).pods if pod.state in PLACED]
        if lost := sum(pod.uid not in kept for pod in had):
            states[key][REPLACED] = f"lost {count(lost, 'pod')} in this step"
    return states


def _unlike(ours: dict[str, dict[str, str]], theirs: dict[str, dict[str, str]], snapshot: Snapshot) -> Iterator[str]:
    """Workloads of one shape that have only changed places do not count."""
    by_shape = defaultdict(list)
    for key in (key for key in ours if key in theirs and ours[key] != theirs[key]):
        by_shape[snapshot.workloads[key].shape if key in snapshot.workloads else key].append(key)
    for keys in by_shape.values():
        one, other = (sorted(sorted(each[key].items()) for key in keys) for each in (ours, theirs))
        if one != other:
            yield from keys


def _weightiest(found: list[Difference], snapshot: Snapshot) -> list[Difference]:
    """One for each object. A queue's counts only echo its workloads, if those differ too."""
    first: dict[str, Difference] = {}
    for each in found:
        first.setdefault(each.object, each)
    refusals = [each for each in first.values() if each.aspect == WRITE]
    return refusals or [each for each in first.values() if each.object not in snapshot.queues] or list(first.values())


def _vocabulary(history: History) -> set[tuple[str, str]]:
    words = set()
    for snapshot in (each for moment in history.moments for each in (moment.snapshot, moment.early) if each):
        parts: dict[str, WorkloadView | Queue] = {**snapshot.workloads, **snapshot.queues}
        for key, part in parts.items():
            entries = part.entries if isinstance(part, WorkloadView) else ()
            queued = [name for each in entries for name in each.conditions]
            names = (
                *(STATUS + name for name in part.counts),
                *(CONDITION + name for name in part.conditions),
                *(QUEUE_CONDITION + name for name in queued),
            )
            words |= {(key.partition(" ")[0], name) for name in names}
    return words
