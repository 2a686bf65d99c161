"""What the drills find is harm only if it is worse than on the control."""

from dataclasses import replace

import pytest

from gpurepro.experiment import history as seen
from gpurepro.model import State
from gpurepro.model.operations import Entry, Fit, Step
from gpurepro.upgrade.history import DrillRun, Drills, History, Moment
from gpurepro.upgrade.verdict import judged

WEB, OTHER = "Deployment a/web", "Job a/other"


def view(key, state=seen.PodState.READY, fit=Fit.UNKNOWN, **fields):
    pods = (seen.PodView("p", "1", state, fit=fit),) if state else ()
    return seen.WorkloadView(key, uid="u", state=State.UNKNOWN, needs=1, may_need=1, pods=pods, **fields)


def queued(key, *, admitted):
    entry = Entry(key, "q", 1, reserved_pods=int(admitted), admitted=admitted, fit=Fit.NO_ROOM)
    return view(key, seen.PodState.READY if admitted else None, entries=(entry,), queue="q")


def run(operation, before, after, outcome=seen.Outcome.DONE, **how):
    start = seen.Moment(seen.Snapshot(before))
    act = seen.Act(Step(operation, WEB), outcome, touched=(WEB,), **how)
    return DrillRun(
        history=seen.History([seen.Round([start]), seen.Round([start, seen.Moment(seen.Snapshot(after), (act,))])])
    )


def keys(subject, control, **facts):
    history = History(moments=[Moment(step="FROM")], drills=Drills(subject=subject, control=control, **facts))
    found = judged(History.model_validate_json(history.model_dump_json()))
    return [key for key in ("regressed", "existing", "untested", "actions") if found[key]]


RUNS, GATED = {WEB: view(WEB)}, {WEB: view(WEB, seen.PodState.GATED)}


@pytest.mark.parametrize(
    ("control", "listed"),
    [
        (run("delete-pod", RUNS, RUNS), ["regressed"]),
        (run("delete-pod", RUNS, GATED), ["existing"]),
        (run("delete-pod", RUNS, RUNS, seen.Outcome.SKIPPED), ["untested"]),
        (None, ["untested"]),
    ],
)
def test_a_broken_rule(control, listed):
    assert keys(run("delete-pod", RUNS, GATED), control) == listed


@pytest.mark.parametrize(("facts", "listed"), [({}, []), ({"adds_demand": True}, ["actions"])])
def test_no_room_on_the_nodes_is_a_race_or_the_changes_own_doing(facts, listed):
    crowded = {WEB: view(WEB, seen.PodState.PENDING, Fit.NO_ROOM)}
    assert keys(run("scale-up", RUNS, crowded), run("scale-up", RUNS, RUNS), **facts) == listed


@pytest.mark.parametrize(
    ("facts", "listed"), [({"changes_manifests": True}, ["regressed"]), ({"tightens_namespaces": True}, ["actions"])]
)
def test_a_pod_that_is_never_made_lacks_room_only_under_a_resource_quota(facts, listed):
    refused = {WEB: replace(view(WEB), needs=2, may_need=2)}
    assert keys(run("scale-up", RUNS, refused), run("scale-up", RUNS, RUNS), **facts) == listed


@pytest.mark.parametrize(("operation", "listed"), [("delete-pod", ["regressed"]), ("scale-up", ["actions"])])
def test_a_rollout_that_waits_for_a_deletion_has_to_find_room(operation, listed):
    crowded, facts = {WEB: view(WEB, seen.PodState.PENDING, Fit.NO_ROOM)}, {"adds_demand": True, "yet_to_grow": {WEB}}
    assert keys(run(operation, RUNS, crowded), run(operation, RUNS, RUNS), **facts) == listed


def test_a_fault_that_the_control_has_only_after_other_steps_is_not_excused():
    control = run("delete-pod", RUNS, RUNS)
    control.history.rounds.append(run("fail-pod", RUNS, GATED).history.rounds[-1])
    assert "untested" in keys(run("delete-pod", RUNS, GATED), control)


def test_work_that_no_longer_preempts_is_harm_even_where_the_change_uses_room():
    away = {WEB: replace(view(WEB, None), uid=""), OTHER: queued(OTHER, admitted=True)}
    waits, preempts = (
        {WEB: queued(WEB, admitted=wins), OTHER: queued(OTHER, admitted=not wins)} for wins in (False, True)
    )
    assert keys(run("submit", away, waits), run("submit", away, preempts), adds_demand=True) == ["regressed"]


@pytest.mark.parametrize(("preempts", "listed"), [(False, ["regressed"]), (True, ["actions"])])
def test_a_copy_that_no_longer_preempts_is_harm_unless_another_took_that_room(preempts, listed):
    def copied(*, is_admitted, preempts):
        copy = replace(queued(WEB, admitted=is_admitted), copy_of=WEB)
        both = {key: queued(key, admitted=True) for key in (WEB, OTHER)}
        done = run("submit-copy", both, both | {"copy": copy, OTHER: queued(OTHER, admitted=not preempts)})
        moments = done.history.rounds[-1].moments
        also = seen.Act(Step("submit-copy", OTHER), seen.Outcome.DONE, touched=(OTHER,))
        moments[-1] = replace(moments[-1], acts=(*moments[-1].acts, also))
        return done

    sides = copied(is_admitted=False, preempts=preempts), copied(is_admitted=True, preempts=True)
    assert keys(*sides, changes_manifests=True) == listed


@pytest.mark.parametrize(("priority", "listed"), [(0, []), (1000, ["regressed"])])
def test_a_copy_that_waits_in_its_originals_place_is_chance_only_at_its_priority(priority, listed):
    def copied(*, preempts):
        copy = queued(WEB, admitted=preempts)
        copy = replace(copy, copy_of=WEB, entries=(replace(copy.entries[0], priority=priority),))
        before, after = {WEB: queued(WEB, admitted=True)}, {WEB: queued(WEB, admitted=not preempts), "copy": copy}
        return run("submit-copy-at", before, after)

    assert keys(copied(preempts=False), copied(preempts=True), changes_manifests=True) == listed


@pytest.mark.parametrize(("priority", "listed"), [(0, []), (5, ["regressed"])])
def test_which_of_equal_victims_is_preempted_is_chance(priority, listed):
    def preempting(victim):
        both = {WEB: queued(WEB, admitted=True), OTHER: replace(queued(OTHER, admitted=True), pod_priority=priority)}
        copy = replace(queued(WEB, admitted=True), copy_of=WEB)
        return run("submit-copy-at", both, both | {"copy": copy, victim: queued(victim, admitted=False)})

    assert keys(preempting(OTHER), preempting(WEB)) == listed


@pytest.mark.parametrize(
    ("fit", "facts", "listed"),
    [
        (Fit.NO_ROOM, {}, []),
        (Fit.NO_ROOM, {"changes_manifests": True}, ["actions"]),
        (Fit.NO_ROOM, {"changes_manifests": True, "with_new_strategy": {WEB}}, ["regressed"]),
        (Fit.NOWHERE, {}, ["regressed"]),
    ],
)
def test_a_rollout_that_ends_only_on_the_control(fit, facts, listed):
    surging = replace(view(WEB), pods=view(WEB).pods + view(WEB, seen.PodState.PENDING, fit).pods)
    assert keys(*(run("roll", RUNS, each, rewrites=True) for each in ({WEB: surging}, RUNS)), **facts) == listed


@pytest.mark.parametrize(("facts", "listed"), [({}, ["actions"]), ({"with_new_strategy": {WEB}}, ["regressed"])])
def test_a_rollout_whose_new_pod_a_resource_quota_refuses(facts, listed):
    wedged = run("roll", RUNS, {WEB: view(WEB, is_at_namespace_quota=True)}, rewrites=True)
    moments = wedged.history.rounds[-1].moments
    moments[-1] = replace(moments[-1], errors=(seen.RepeatedError("manager", "exceeded quota", 9, WEB),))
    rolled = {WEB: replace(view(WEB), pods=(seen.PodView("new", "2", seen.PodState.READY),))}
    assert keys(wedged, run("roll", RUNS, rolled, rewrites=True), changes_manifests=True, **facts) == listed


def test_room_that_a_rollout_frees_goes_to_whoever_is_first():
    before = {WEB: queued(WEB, admitted=True), OTHER: queued(OTHER, admitted=False)}
    swapped = {WEB: queued(WEB, admitted=False), OTHER: queued(OTHER, admitted=True)}
    assert keys(*(run("roll", before, each, rewrites=True) for each in (before, swapped))) == []


@pytest.mark.parametrize("victim", [queued(OTHER, admitted=False), replace(view(OTHER, None), uid="")])
def test_a_lack_of_room_in_one_round_does_not_hide_a_lost_preemption_in_the_next(victim):
    def drilled(*, has_room):
        both = {key: queued(key, admitted=True) for key in (WEB, OTHER)}
        copy = {"copy": replace(queued(WEB, admitted=has_room), copy_of=WEB, shape="urgent")}
        done, later = run("submit-copy", both, both | copy), both | copy | ({OTHER: victim} if has_room else {})
        done.history.rounds.append(run("submit-copy-at", both, later).history.rounds[-1])
        return done

    assert keys(drilled(has_room=False), drilled(has_room=True), changes_manifests=True) == ["regressed", "actions"]


def test_a_rehearsal_that_ends_among_its_drills_keeps_what_they_have_seen():
    start, later = run("delete-pod", RUNS, GATED).history.rounds
    kept = DrillRun(history=(filling := seen.History([start])))
    filling.rounds.append(later)
    assert keys(kept, None) == ["untested"]


@pytest.mark.parametrize(("charged", "listed"), [({"cpu": 1000}, ["regressed"]), ({"cpu": 1000, "credits": 5000}, [])])
def test_a_device_that_is_no_longer_charged_is_outside_quota(charged, listed):
    def holding(usage):
        admitted = queued(WEB, admitted=True)
        entries = (replace(admitted.entries[0], usage={"a100": usage}),)
        return {WEB: replace(admitted, entries=entries, devices={"nvidia.com/gpu": 1000})}

    whole = holding({"cpu": 1000, "nvidia.com/gpu": 1000})
    assert keys(run("submit", whole, holding(charged)), run("submit", whole, whole)) == listed


@pytest.mark.parametrize(("is_seen_in_time", "listed"), [(True, ["regressed"]), (False, [])])
def test_a_fault_of_a_back_off_is_harm_only_if_the_control_was_seen_in_it(is_seen_in_time, listed):
    def backing_off(early):
        drilled = run("delete-pod", RUNS, RUNS)
        moments = drilled.history.rounds[-1].moments
        moments[-1] = replace(moments[-1], early=early and seen.Snapshot(early))
        return drilled

    outside_quota = {WEB: view(WEB, queue="q")}
    assert keys(backing_off(outside_quota), backing_off(RUNS if is_seen_in_time else None)) == listed
