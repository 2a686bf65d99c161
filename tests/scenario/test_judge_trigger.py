"""What the judge asks of a trigger, a symptom and health."""

import inspect

import pytest

from gpurepro.addons import kueue
from gpurepro.errors import WaitTimedOut
from gpurepro.kube.api import ApiError
from gpurepro.model.kinds import CONFIG_MAP, EVENT
from gpurepro.scenario import (
    absent,
    event,
    has_field,
    job,
    logged,
    not_replaced,
    occurred,
    pending,
    rejected,
    running,
    seen,
)
from gpurepro.scenario.judge import Inconclusive, Judge
from judging import (
    CURE,
    JOB_SET,
    TRAINING,
    Failure,
    ending_after,
    failing_judge,
    judge_of,
    keep_changing,
)
from simulated import SimulatedCluster


def test_an_honest_failure_and_cure_take_seconds():
    cluster = SimulatedCluster()
    finding = failing_judge(cluster).cure(CURE)
    assert (finding.failing, finding.by_itself, finding.control_seconds) == (False, False, 0)
    assert cluster.clock.now < 15


def test_the_judge_cannot_be_told_what_to_expect():
    assert list(inspect.signature(Judge).parameters) == ["scenario", "timeline", "clock"]


@pytest.mark.parametrize(("at_work", "failing"), [(True, False), (False, True)])
def test_a_state_of_8_s_is_the_symptom_only_if_the_cluster_rests_in_it(at_work, failing):
    def trigger(self):
        ending_after(8)(self)
        keep_changing(self.cluster, 8 * at_work)

    assert judge_of(trigger=trigger).provoke().failing is failing


@pytest.mark.parametrize(("seconds", "failing"), [(25, False), (40, True)])
def test_without_rest_a_state_has_to_last_30_s(seconds, failing):
    def trigger(self):
        ending_after(seconds)(self)
        self.cluster.controllers_answer = False
        self.clock.after(seconds, lambda: setattr(self.cluster, "controllers_answer", True))

    assert judge_of(trigger=trigger).provoke().failing is failing


def test_the_symptom_must_not_be_there_beforehand():
    with pytest.raises(Inconclusive, match="was there before the trigger"):
        judge_of(failing=True).provoke()


def test_a_check_that_raises_is_never_absent():
    def symptom(self):
        return {}["typo"] if self.failing else absent("nothing yet")

    with pytest.raises(WaitTimedOut, match="the check raised KeyError"):
        judge_of(symptom=symptom, healthy=lambda self: seen("well")).provoke()


def test_a_check_must_say_what_it_saw():
    with pytest.raises(TypeError, match="must return an Observation"):
        judge_of(symptom=lambda self: False).provoke()


def test_a_flicker_is_neither_symptom_nor_health():
    def trigger(self):
        self.touch()
        self.clock.every(1, lambda: setattr(self, "failing", not self.failing))

    with pytest.raises(WaitTimedOut, match="the symptom, or health"):
        judge_of(trigger=trigger).provoke()


def test_health_needs_rest():
    def trigger(self):
        self.touch()
        self.cluster.busy.append("the queue job")

    with pytest.raises(WaitTimedOut, match="not at rest: there is work in the queue job"):
        judge_of(trigger=trigger).provoke()


def test_a_symptom_that_comes_late_from_a_busy_controller_is_not_missed():
    def trigger(self):
        self.touch()
        self.cluster.busy.append("the queue job")
        self.clock.after(40, self.cluster.busy.clear)
        self.relapse(after=40)

    assert judge_of(trigger=trigger).provoke().failing


@pytest.mark.parametrize("combine", [lambda state, more: state & more, lambda state, more: more & state])
def test_a_state_beside_an_occurrence_still_has_to_last(combine):
    def symptom(self):
        return combine(Failure.symptom(self), occurred("an event"))

    assert not judge_of(trigger=ending_after(1), symptom=symptom).provoke().failing
    assert judge_of(symptom=symptom).provoke().failing


def test_two_occurrences_are_an_occurrence():
    assert (occurred("one") & occurred("another")).occurrence


@pytest.mark.parametrize(
    "trigger",
    [
        lambda self: None,
        lambda self: self.cluster.apply(TRAINING),
        lambda self: self.cluster.set_field(TRAINING, "spec.template.spec.restartPolicy", "Never"),
        lambda self: self.cluster.refusal(TRAINING),
        lambda self: self.cluster.upgrade({"kubernetes": "1.34.3"}),
        lambda self: self.cluster.create(CONFIG_MAP.new("gpurepro-canary-1")),
    ],
)
def test_a_trigger_that_leaves_no_trace_shows_nothing(trigger):
    def arrange(self):
        self.cluster.refusal(TRAINING)
        self.cluster.create(TRAINING)

    with pytest.raises(Inconclusive, match="the trigger changed nothing"):
        judge_of(arrange=arrange, trigger=trigger).provoke()


@pytest.mark.parametrize(
    "trigger",
    [
        lambda self: self.cluster.label(TRAINING, {"team": "a"}),
        lambda self: self.cluster.delete(TRAINING),
        lambda self: self.cluster.refusal(job("another")),
        lambda self: setattr(self.cluster.backend, "interventions", 1),
    ],
)
def test_a_trigger_that_did_something_harmless_is_not_affected(trigger):
    assert not judge_of(arrange=lambda self: self.cluster.create(TRAINING), trigger=trigger).provoke().failing


def test_a_late_effect_of_arrange_is_not_the_triggers():
    def arrange(self):
        keep_changing(self.cluster, 12)
        self.relapse(after=12)

    with pytest.raises(Inconclusive, match="was there before the trigger"):
        judge_of(arrange=arrange, trigger=Failure.touch).provoke()


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        (lambda cluster: not_replaced(cluster, "trainig"), "workload 'trainig'; did you mean 'training'"),
        (lambda cluster: ~running(cluster, "trainig"), "workload 'trainig'; did you mean 'training'"),
        (lambda cluster: seen("so") & ~pending(cluster, "trainig", ""), "did you mean 'training'"),
        (lambda cluster: absent("no") | ~running(cluster, "trainig"), "did you mean 'training'"),
        (lambda cluster: has_field(cluster, job("trainig"), "spec.x", None), "Job 'trainig'; did you mean 'training'"),
        (lambda cluster: ~event(cluster, "Evicted", about="trainig"), "did you mean 'training'"),
        (lambda cluster: ~logged(cluster, "kube-schedular", "error"), "did you mean 'kube-scheduler'"),
        (lambda cluster: ~kueue.admitted(cluster, "trainig"), "Job 'trainig'; did you mean 'training'"),
    ],
)
@pytest.mark.parametrize("role", ["symptom", "health", "absent symptom"])
def test_a_check_that_holds_only_for_a_mistyped_name_is_unknown(check, complaint, role):
    members = {
        "symptom": {"symptom": lambda self: Failure.symptom(self) & check(self.cluster)},
        "health": {"trigger": ending_after(0), "healthy": lambda self: check(self.cluster)},
        "absent symptom": {"symptom": lambda self: ~check(self.cluster), "healthy": lambda self: seen("well")},
    }[role]
    with pytest.raises(WaitTimedOut, match=complaint):
        judge_of(deadline_seconds=3, **members).provoke()


def test_a_name_that_once_existed_is_no_typo():
    def trigger(self):
        Failure.trigger(self)
        self.cluster.delete(TRAINING)

    def symptom(self):
        gone = not_replaced(self.cluster, "training") & has_field(self.cluster, TRAINING, "spec", None)
        return Failure.symptom(self) & gone & ~logged(self.cluster, "scheduler", "error")

    assert judge_of(trigger=trigger, symptom=symptom).provoke().failing


def test_a_part_that_settles_the_answer_outweighs_a_name_that_is_yet_to_come():
    def healthy(self):
        return ~running(self.cluster, "later") | seen("well")

    assert not judge_of(trigger=ending_after(0), healthy=healthy).provoke().failing


def test_a_canarys_event_is_not_the_scenarios():
    def arrange(self):
        about = {"kind": "Pod", "name": "gpurepro-canary-1"}
        self.cluster.api.store(EVENT.new("gpurepro-canary-1.a", involvedObject=about, reason="FailedScheduling"))

    def symptom(self):
        return event(self.cluster, "FailedScheduling")

    assert not judge_of(arrange=arrange, trigger=Failure.touch, symptom=symptom).provoke().failing


def test_what_health_tries_is_not_the_triggers_doing():
    with pytest.raises(Inconclusive, match="the trigger changed nothing"):
        judge_of(trigger=lambda self: None, healthy=lambda self: ~rejected(self.cluster, TRAINING, "")).provoke()


def test_a_racy_trigger_may_repeat_itself():
    assert not judge_of(attempts=3, trigger=lambda self: self.cluster.apply(TRAINING)).provoke().failing


@pytest.mark.parametrize(("setting", "trigger"), [("hold_seconds", Failure.trigger), ("quiet_seconds", Failure.touch)])
def test_a_long_hold_does_not_use_up_the_deadline(setting, trigger):
    assert judge_of(trigger=trigger, **{setting: 200}).provoke().failing is (setting == "hold_seconds")


def test_a_kind_that_cannot_be_listed_may_be_the_very_failure():
    cluster = SimulatedCluster()
    cached = cluster.api.cached

    def refusing(kind, **options):
        if kind == JOB_SET:
            raise ApiError(500, "conversion webhook failed")
        return cached(kind, **options)

    cluster.api.cached = refusing
    assert judge_of(cluster, trigger=lambda self: (Failure.trigger(self), cluster.define(JOB_SET))).provoke().failing
    assert cluster.clock.now > 30
