"""The rules and the comparison, on histories that real clusters wrote, and on those histories with a fault put in."""

from dataclasses import replace
from pathlib import Path

import pytest

from gpurepro.errors import BadInput
from gpurepro.experiment import (
    RULES,
    Harm,
    History,
    Outcome,
    differences,
    history_text,
    read_history,
    violations,
    worse,
)
from gpurepro.experiment.comparing import one_sided
from gpurepro.experiment.history import PodState, RepeatedError, Round, Trouble, TroubleKind
from gpurepro.experiment.logs import ErrorLog
from gpurepro.model import State
from gpurepro.model.operations import Fit

TRAIN, SWEEP = "Job batch/train", "Job batch/sweep"
LLAMA, API = "LeaderWorkerSet serve/llama", "Deployment serve/api"


def saved(name):
    return read_history((Path(__file__).parent / "histories" / f"{name}.json").read_text())


SOUND = saved("sound")


def after(operation, edit, history=SOUND):
    """The history with another moment in the place of the one that follows that operation."""
    rounds = [
        Round(
            [edit(each) if any(act.step.operation == operation for act in each.acts) else each for each in old.moments]
        )
        for old in history.rounds
    ]
    return History(rounds)


def view_of(key, **changes):
    """An edit of one workload. A change may be a function of its view."""

    def edit(moment):
        view = moment.snapshot.workloads[key]
        view = replace(view, **{name: each(view) if callable(each) else each for name, each in changes.items()})
        return replace(moment, snapshot=replace(moment.snapshot, workloads=moment.snapshot.workloads | {key: view}))

    return edit


def each_of(field, **changes):
    return lambda view: tuple(replace(each, **changes) for each in getattr(view, field))


def early(edit):
    return lambda moment: replace(moment, early=edit(moment).snapshot)


def over_quota(moment):
    queue = replace(moment.snapshot.queues["ClusterQueue research"], excess="8 more is reserved than can be had")
    return replace(moment, snapshot=replace(moment.snapshot, queues=moment.snapshot.queues | {queue.key: queue}))


def refused(moment):
    return replace(moment, acts=tuple(replace(act, outcome=Outcome.REFUSED, detail="no") for act in moment.acts))


def found(history):
    return {(each.rule, each.object) for each in violations(history)}


GATED = view_of(LLAMA, pods=each_of("pods", state=PodState.GATED), state=State.WAITING)
STALE = view_of(API, tallies=each_of("tallies", says=7))
FAULTS = [
    ("recovers", LLAMA, "delete-pod", GATED),
    ("recovers", LLAMA, "release-local-queue", view_of(LLAMA, state=State.FAILED)),
    ("within-quota", LLAMA, "delete-pod", view_of(LLAMA, entries=each_of("entries", admitted=False))),
    ("within-quota", SWEEP, "untaint-flavors", over_quota),
    ("quota-has-pods", LLAMA, "delete-pod", view_of(LLAMA, entries=each_of("entries", reserved_pods=3))),
    ("quota-has-pods", LLAMA, "delete-pod", view_of(LLAMA, devices={"nvidia.com/gpu": 1000})),
    ("no-idle-fit", TRAIN, "untaint-flavors", view_of(TRAIN, entries=each_of("entries", fit=Fit.FITS))),
    ("no-idle-fit", API, "replace-node", view_of(API, pods=each_of("pods", state=PodState.PENDING, fit=Fit.FITS))),
    ("status-agrees", API, "delete-pod", STALE),
    ("status-agrees", API, "delete-pod", early(STALE)),
    ("status-agrees", TRAIN, "delete-pod", view_of(TRAIN, has_done_its_work=True)),
    ("deletion-ends", TRAIN, "submit", view_of(TRAIN, leftovers=("Pod batch/train-x",))),
    ("deletion-ends", SWEEP, "untaint-flavors", view_of(SWEEP, strays=lambda view: view.entries)),
    ("bystanders", API, "delete-pod", view_of(API, pods=each_of("pods", uid="another"))),
    ("bystanders", TRAIN, "restart-controller", view_of(TRAIN, pods=each_of("pods", restarts=1))),
    ("bystanders", SWEEP, "restart-controller", view_of(SWEEP, entries=each_of("entries", reserved_pods=2))),
    ("controllers-live", "a", "delete-pod", lambda each: replace(each, trouble=Trouble(TroubleKind.CRASH, "a", ""))),
    ("controllers-live", API, "delete-pod", lambda each: replace(each, errors=(RepeatedError("a", "no", 9, API),))),
]


def test_a_sound_platform_breaks_no_rule_and_is_like_itself():
    assert not violations(SOUND)
    assert not differences(SOUND, SOUND)
    assert not worse(SOUND, SOUND)


@pytest.mark.parametrize(("rule", "name", "operation", "fault"), FAULTS)
def test_a_rule_fires(rule, name, operation, fault):
    assert (rule, name) in found(after(operation, fault))


def test_every_rule_has_a_fault_above():
    assert {rule for rule, *_ in FAULTS} == RULES.keys()


@pytest.mark.parametrize(
    ("operation", "edit"),
    [
        ("delete-pod", lambda each: view_of(LLAMA, timers=("a back-off",))(GATED(each))),
        ("delete-pod", view_of(LLAMA, state=State.FAILED)),
        ("delete-pod", early(GATED)),
        ("replace-node", view_of(LLAMA, pods=each_of("pods", state=PodState.PENDING, fit=Fit.NO_ROOM))),
        ("taint-flavors", over_quota),
        ("taint-flavors", lambda each: replace(each, errors=(RepeatedError("a", "no", 9),))),
    ],
)
def test_what_a_timer_a_spec_or_a_lack_of_room_explains_is_no_fault(operation, edit):
    assert not violations(after(operation, edit))


@pytest.mark.parametrize(("resource", "is_to_blame"), [("nvidia.com/gpu", True), ("cpu", False)])
def test_an_admission_breaks_only_a_quota_that_it_uses(resource, is_to_blame):
    def admitted(moment):
        moment = over_quota(view_of(SWEEP, entries=each_of("entries", usage={"a100": {resource: 1000}}))(moment))
        queues = {
            key: replace(each, overdrawn=(("a100", "nvidia.com/gpu"),)) for key, each in moment.snapshot.queues.items()
        }
        return replace(moment, snapshot=replace(moment.snapshot, queues=queues))

    assert (("within-quota", SWEEP) in found(after("untaint-flavors", admitted))) == is_to_blame


def test_another_flavor_is_a_difference():
    a, b = (
        after("delete-pod", view_of(LLAMA, entries=each_of("entries", usage={each: {"cpu": 2000}}))) for each in "ab"
    )
    assert [(each.object, each.aspect, each.b.endswith("of the flavor b")) for each in differences(a, b)] == [
        (LLAMA, "flavors", True)
    ]


def test_a_recovery_that_was_too_far_off_to_judge_is_told():
    backing_off = after("replace-node", lambda each: view_of(LLAMA, timers=("its back-off",))(GATED(each)))
    assert (SOUND.unawaited_timers, [LLAMA in each for each in backing_off.unawaited_timers]) == ([], [True])


def test_a_cluster_that_is_only_slow_is_untested_and_neither_a_fault_nor_a_difference():
    slow = after("delete-pod", lambda each: replace(GATED(each), trouble=Trouble(TroubleKind.NO_ANSWER, "", "no rest")))
    assert (violations(slow), differences(slow, SOUND), len(slow.untested)) == ([], [], 1)


def test_a_real_bug_shows_at_its_step_and_only_on_the_release_that_has_it():
    stale, sound = saved("resumed-on-1.33.4"), saved("resumed-on-1.31.4")
    [fault] = violations(stale)
    [difference] = differences(stale, sound)
    assert (fault.rule, [*map(str, fault.steps)]) == (
        "status-agrees",
        ["suspend default/train", "resume default/train"],
    )
    assert difference.steps == fault.steps
    assert not violations(sound)


def test_a_fault_of_a_back_off_hides_no_lasting_one_in_the_same_field():
    both = after("release-local-queue", STALE, after("delete-pod", early(STALE)))
    assert [(each.steps[-1].operation, each.is_early) for each in violations(both)] == [
        ("delete-pod", True),
        ("release-local-queue", False),
    ]


def test_a_write_that_one_stack_refuses_is_a_difference_and_a_setback():
    subject = after("delete-pod", refused)
    assert [(each.object, each.a, each.b) for each in differences(SOUND, subject)] == [(LLAMA, "accepted", "refused")]
    assert [each.kind for each in worse(subject, SOUND)] == [Harm.REFUSED]
    assert not worse(SOUND, subject)


def test_a_workload_that_waits_on_one_stack_is_a_setback():
    assert [(each.kind, each.object) for each in worse(after("delete-pod", GATED), SOUND)] == [(Harm.WAITING, LLAMA)]


def test_like_workloads_that_change_places_are_no_difference():
    def swapped(moment):
        views = moment.snapshot.workloads
        views = views | {TRAIN: views[SWEEP], SWEEP: views[TRAIN]}
        return replace(moment, snapshot=replace(moment.snapshot, workloads=views))

    assert not differences(SOUND, after("submit", swapped))


def test_a_node_that_other_pods_shared_is_not_compared():
    def elsewhere(moment):
        return replace(GATED(moment), acts=tuple(replace(act, placement="other") for act in moment.acts))

    assert differences(SOUND, after("lose-node", GATED))
    assert not differences(SOUND, after("lose-node", elsewhere))


def test_a_new_condition_is_noted_and_a_count_that_a_step_raised_is_compared():
    condition = after("delete-pod", view_of(API, conditions=lambda view: (*view.conditions, "New")))
    assert (differences(SOUND, condition), one_sided(SOUND, condition)) == ([], [("Deployment", "condition New")])
    count = after("delete-pod", view_of(API, counts=lambda view: view.counts | {"failed": 1}))
    assert [each.b for each in differences(SOUND, count)] == ["status.failed is 1"]


def test_a_history_is_saved_whole_and_without_secrets():
    assert read_history(history_text(SOUND)) == SOUND
    leaking = after("delete-pod", lambda each: replace(each, errors=(RepeatedError("a", "bad key hunter2xyz", 9),)))
    assert "hunter2xyz" not in history_text(leaking, {"hunter2xyz"})


@pytest.mark.parametrize(
    "text", ["", "[]", '{"schema": 2}', '{"schema": 1}', '{"schema": 1, "rounds": [{"moments": []}]}']
)
def test_what_is_no_history_is_bad_input(text):
    with pytest.raises(BadInput, match=r"^h\.json: "):
        read_history(text, "h.json")


def test_only_an_error_that_is_logged_again_and_again_counts():
    def log(times, name):
        line = 'E0101 10:00:{:02}.01 1 c.go:1] "Failed" object="batch/{}" id="{:08x}-0000-0000-0000-000000000000"\n'
        return "".join(line.format(second, name, second) for second in range(times))

    errors = ErrorLog([TRAIN, SWEEP])
    logs = {
        "kube-controller-manager": log(9, "train") + log(3, "sweep") + log(9, "gpurepro-canary"),
        "etcd": log(9, "x"),
    }
    assert [(each.workload, each.times) for each in errors.since_last_time(logs)] == [(TRAIN, 9)]
    assert not errors.since_last_time(logs)
