"""The drills' findings. Only what is worse than on the control is harm."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from gpurepro import experiment
from gpurepro.experiment import Harm, History, Outcome, Setback, Violation, violations, worse
from gpurepro.experiment.history import PLACED, PodState, Round, WorkloadView
from gpurepro.experiment.rules import violations_at
from gpurepro.model.operations import Fit, Step
from gpurepro.upgrade.findings import Finding, Listed, no_answer
from gpurepro.upgrade.history import Drills, Moment

STEP = "drills"
_COPYING = ("submit-copy", "submit-copy-at")
_ASKING_FOR_MORE = ("scale-up", "unsuspend", *_COPYING)


def operations(drills: Drills) -> dict[str, int]:
    acts = drills.subject.history.acts
    return dict(Counter(act.step.operation for act in acts if act.outcome is Outcome.DONE and not act.undoes))


def effects(drills: Drills, before: Moment) -> Iterator[Finding]:
    subject, control = drills.subject.history, drills.control.history if drills.control else History()
    for side, run in (("the upgraded cluster", drills.subject), ("the control", drills.control)):
        left_out = [f"it did not get to {'; '.join(run.left_out)}"] if run and run.left_out else []
        for reason in [*run.history.untested, *left_out] if run else ():
            yield no_answer(f"the drills on {side}", reason)
    today = violations(control)
    found = violations(subject)
    for each in found:
        yield _finding(drills, each.object, each.steps, each.seen, _standing(each, today, control), each.rule)
    began_alike = bool(control.rounds) and all(
        bool(view.count(*PLACED)) == bool(seen.placed)
        for key, view in control.rounds[0].moments[0].snapshot.workloads.items()
        if (seen := before.workloads.get(drills.names.get(key, key)))
    )
    broken = {each.object for each in found if _standing(each, today, control) is Listed.REGRESSED}
    for setback in worse(subject, control):
        if setback.object not in broken and (listed := _weight(setback, drills, control, began_alike=began_alike)):
            both = f"{setback.seen}; on FROM, {setback.control}"
            yield _finding(drills, setback.object, setback.steps, both, listed)


def _finding(drills: Drills, key: str, steps: Sequence[Step], seen: str, listed: Listed, rule: str = "") -> Finding:
    """Drills on several workloads share their steps, and only this one's are told."""
    done = tuple(map(str, [step for step in steps if step.target == key] or steps))
    reason = f"after {', '.join(done)}: {seen}" if done else seen
    finding = partial(Finding, what=drills.names.get(key, key), step=STEP, rule=rule, operations=done)
    return finding(
        listed=listed,
        reason=f"{reason}; the control neither shows that nor rules it out" if listed is Listed.UNTESTED else reason,
    )


def _standing(found: Violation, today: list[Violation], control: History) -> Listed:
    def is_alike(each: Violation) -> bool:
        same = each.object == found.object or (bool(each.shape) and each.shape == found.shape)
        return same and (each.rule, each.aspect) == (found.rule, found.aspect)

    twin = _round_with(control, found.steps)
    if any(map(is_alike, today)):
        # If the control breaks it only after other steps, this may be the same race or another fault.
        there = violations_at(twin, _index_of(twin, found.steps)) if twin and not found.is_early else today
        return Listed.EXISTING if any(map(is_alike, there)) else Listed.UNTESTED
    if found.is_early and not any(moment.early for moment in _moments_after(control, found.steps)):
        return Listed.WARNINGS  # under load, the control was looked at only after the timer
    skipped = twin and any(
        act.step.target == found.object and act.step in found.steps and act.outcome is Outcome.SKIPPED
        for act in twin.acts_until(len(twin.moments))
    )
    return Listed.REGRESSED if twin and not skipped else Listed.UNTESTED


def _weight(setback: Setback, drills: Drills, control: History, *, began_alike: bool) -> Listed | None:
    """None for a race: two clusters pack their nodes differently, and may admit different work first."""
    if setback.kind is Harm.ROLLOUT:
        return _weight_of_a_rollout(setback, drills)
    ours, theirs = _preempted(drills.subject.history, setback), _preempted(control, setback)
    is_victim = setback.kind is Harm.WAITING and setback.for_room and setback.object in ours
    if is_victim and any(_are_equal_victims(setback.object, other, control, setback.steps) for other in theirs):
        return None
    if setback.kind is not Harm.WAITING or len(theirs) > len(ours):
        return Listed.REGRESSED
    asks_for_more = any(step.target == setback.object and step.operation in _ASKING_FOR_MORE for step in setback.steps)
    views = _views_of(drills.subject.history, setback)
    fits = {pod.fit for view in views for pod in view.pods if pod.state is PodState.PENDING}
    queued = {entry.fit for view in views for entry in view.waiting_entries}
    # A ResourceQuota leaves nothing waiting: the pod is never made.
    if asks_for_more and (drills.tightens_namespaces or (drills.changes_manifests and (fits or queued))):
        return Listed.NO_ROOM
    if not _may_lack_room(setback, drills.subject.history):
        return Listed.REGRESSED
    if drills.adds_demand:
        is_its_rollout = not asks_for_more and drills.names.get(setback.object, setback.object) in drills.yet_to_grow
        return Listed.REGRESSED if is_its_rollout else Listed.NO_ROOM
    return Listed.REGRESSED if began_alike and Fit.NO_ROOM in queued else None


def _weight_of_a_rollout(setback: Setback, drills: Drills) -> Listed | None:
    """Room for its new pods may be lost to a race, to what the change adds, or to a strategy that needs more."""
    has_new_strategy = drills.names.get(setback.object, setback.object) in drills.with_new_strategy
    if has_new_strategy or not _may_lack_room(setback, drills.subject.history):
        return Listed.REGRESSED
    return Listed.NO_ROOM if drills.changes_manifests else None


def _may_lack_room(setback: Setback, subject: History) -> bool:
    """Where affinity or a topology places it, the sums cannot tell whether there is room."""
    pods = (pod for view in _views_of(subject, setback) for pod in view.pods)
    return setback.for_room or any(pod.state is PodState.PENDING and pod.fit is Fit.UNKNOWN for pod in pods)


def _preempted(history: History, setback: Setback) -> set[str]:
    """The workloads that lost pods with nothing done to them. Where the control has more, it is not room that lacks."""
    if not (twin := _round_with(history, setback.steps)) or not (at := _index_of(twin, setback.steps)):
        return set()
    earlier, later = twin.moments[at - 1].snapshot.workloads, twin.moments[at].snapshot.workloads
    touched = {key for act in twin.moments[at].acts if act.step.operation not in _COPYING for key in act.touched}
    return {
        key
        for key in (earlier.keys() & later.keys()) - touched
        if later[key].uid in (earlier[key].uid, "") and later[key].count(*PLACED) < earlier[key].count(*PLACED)
    }


def _are_equal_victims(one: str, other: str, control: History, steps: tuple[Step, ...]) -> bool:
    """Of those, a queue or the scheduler takes one by chance."""
    [moment], [earlier] = _moments_after(control, steps), _moments_after(control, ())
    views = moment.snapshot.workloads
    preempting = {each.queue for act in moment.acts if (view := views.get(act.step.target)) for each in view.entries}

    def rank(key: str) -> object:
        view = earlier.snapshot.workloads.get(key)
        return view and (view.priority, view.pod_priority, any(each.queue in preempting for each in view.entries))

    return rank(one) == rank(other)


def _views_of(subject: History, setback: Setback) -> list[WorkloadView]:
    """Of the workload and of its copy."""
    views = (each for moment in _moments_after(subject, setback.steps) for each in moment.snapshot.workloads.items())
    return [view for key, view in views if setback.object in (key, view.copy_of)]


def _moments_after(history: History, steps: tuple[Step, ...]) -> list[experiment.history.Moment]:
    return [each.moments[_index_of(each, steps)] for each in filter(None, [_round_with(history, steps)])]


def _round_with(history: History, steps: tuple[Step, ...]) -> Round | None:
    """One that came to rest after just those steps."""
    for each in history.rounds:
        if any(each.steps_until(index) == steps and not moment.trouble for index, moment in enumerate(each.moments)):
            return each
    return None


def _index_of(round_: Round, steps: tuple[Step, ...]) -> int:
    return next(index for index in range(len(round_.moments)) if round_.steps_until(index) == steps)
