"""What the judge asks before it credits or refutes a remedy."""

import pytest

from gpurepro.errors import WaitTimedOut
from gpurepro.model.kinds import EVENT
from gpurepro.scenario import (
    absent,
    event,
    occurred,
)
from gpurepro.scenario.judge import Inconclusive
from gpurepro.scenario.remedies import Remedy
from gpurepro.scenario.subjects import Struck
from judging import (
    CURE,
    PREVENTION,
    TRAINING,
    WRONG,
    Failure,
    ending_after,
    failing_judge,
    judge_of,
    keep_changing,
    only_touches,
)
from simulated import SimulatedCluster


@pytest.mark.parametrize("with_state", [False, True])
def test_forgetting_an_event_is_no_cure(with_state):
    def trigger(self):
        Failure.trigger(self)
        about = {"kind": "Job", "name": "training"}
        self.cluster.api.store(EVENT.new("training.a", involvedObject=about, reason="Evicted"))

    def symptom(self):
        evicted = event(self.cluster, "Evicted")
        return Failure.symptom(self) & evicted if with_state else evicted

    judge = failing_judge(trigger=trigger, symptom=symptom, healthy=lambda self: ~self.symptom(), act=only_touches)
    with pytest.raises(Inconclusive, match="nothing new has occurred"):
        judge.cure(CURE)


@pytest.mark.parametrize("seconds", [6, 12, 25])
def test_an_empty_remedy_gets_no_credit_for_a_failure_that_ends(seconds):
    judge = failing_judge(trigger=ending_after(seconds), act=lambda self: None)
    with pytest.raises(Inconclusive, match="changed nothing, so the failure healed by itself"):
        judge.cure(CURE)


def test_an_empty_remedy_fails_where_the_failure_stays():
    assert failing_judge(act=lambda self: None).cure(CURE).failing


@pytest.mark.parametrize("seconds", [7, 12, 25])
@pytest.mark.parametrize("act", [only_touches, lambda self: (self.touch(), self.clock.sleep(30))])
def test_an_idle_change_gets_no_credit_for_a_failure_that_ends(seconds, act):
    finding = failing_judge(trigger=ending_after(seconds), act=act).cure(CURE)
    assert finding.control_seconds > seconds
    assert not failing_judge(trigger=ending_after(seconds)).left_alone(finding.control_seconds).failing


@pytest.mark.parametrize("seconds", [6, 25])
def test_an_upgrade_gets_no_credit_for_a_failure_that_ends_meanwhile(seconds):
    cluster = SimulatedCluster()
    cluster.upgrade_to = lambda stack: (setattr(cluster, "stack", stack), cluster.clock.sleep(30))
    judge = failing_judge(cluster, trigger=ending_after(seconds), act=lambda self: None)
    with pytest.raises(Inconclusive, match="healed by itself before the remedy"):
        judge.cure(Remedy("upgrade", "cure", method="act", upgrade={"kubernetes": "1.35.0"}))


def test_without_rest_a_cure_that_is_not_prompt_needs_its_control():
    def trigger(self):
        ending_after(40)(self)
        keep_changing(self.cluster, 40)

    assert failing_judge(trigger=trigger, act=only_touches).cure(CURE).control_seconds > 40


def test_a_slow_cure_is_borne_out_by_its_control():
    finding = failing_judge(act=lambda self: (self.touch(), self.mend(after=20))).cure(CURE)
    assert not finding.failing
    cluster = SimulatedCluster()
    assert failing_judge(cluster).left_alone(finding.control_seconds).failing
    assert cluster.clock.now > finding.control_seconds > 20


def test_waiting_it_out_is_reported_as_that():
    finding = failing_judge(heals_itself=True, trigger=ending_after(60), act=lambda self: None).cure(CURE)
    assert (finding.failing, finding.by_itself) == (False, True)


def test_a_failure_that_heals_itself_is_looked_at_before_a_remedy_that_acts():
    cluster = SimulatedCluster()
    judge = failing_judge(cluster, heals_itself=True, trigger=ending_after(6))
    cluster.clock.sleep(6)
    with pytest.raises(Inconclusive, match="healed by itself before the remedy"):
        judge.cure(CURE)


def test_an_occurrence_must_still_do_harm_at_rest_before_its_remedy():
    def symptom(self):
        return occurred("it happened") if self.cluster.api.current(TRAINING) else absent("not yet")

    with pytest.raises(Inconclusive, match="healed by itself before the remedy"):
        failing_judge(trigger=ending_after(1), symptom=symptom).cure(CURE)


def test_recovery_needs_rest():
    def act(self):
        Failure.act(self)
        self.cluster.controllers_answer = False

    with pytest.raises(WaitTimedOut, match="not at rest: no controller has reconciled a canary"):
        failing_judge(act=act).cure(CURE)


@pytest.mark.parametrize("gap", [3, 4.5])
def test_a_failure_that_comes_and_goes_is_not_cured_in_a_gap(gap):
    def trigger(self):
        Failure.trigger(self)
        self.mend(after=1)
        for cycle in range(40):
            self.relapse(after=1 + gap + cycle * (gap + 4))
            self.mend(after=1 + (cycle + 1) * (gap + 4))

    assert failing_judge(trigger=trigger, act=only_touches).cure(CURE).failing


def test_recovery_outlasts_twice_the_longest_gap():
    def act(self):
        Failure.act(self)
        self.relapse(after=4.5)
        self.mend(after=6)
        self.relapse(after=13)

    assert failing_judge(act=act).cure(CURE).failing


@pytest.mark.parametrize(
    ("delay", "at_work", "works"), [(0, False, True), (20, False, True), (45, False, False), (70, True, True)]
)
def test_a_wrong_remedy_and_a_cure_get_the_same_time(delay, at_work, works):
    def act(self):
        self.mend(after=delay)
        keep_changing(self.cluster, delay * at_work)
        return only_touches(self)

    assert failing_judge(act=act).cure(CURE).failing is not works
    assert failing_judge(act=act).refute(WRONG).failing is not works


def test_a_wrong_remedy_must_be_seen_to_apply():
    with pytest.raises(WaitTimedOut, match="proof that the remedy was applied"):
        failing_judge(act=lambda self: lambda: absent("no label")).refute(WRONG)


def test_a_cure_must_bring_health_and_not_only_end_the_symptom():
    finding = failing_judge(healthy=lambda self: absent("nothing runs")).cure(CURE)
    assert finding.failing
    assert "the symptom is gone, but" in finding.text


def test_a_wrong_remedy_is_not_refuted_by_another_failure():
    judge = failing_judge(healthy=lambda self: absent("something else is wrong"))
    with pytest.raises(Inconclusive, match="the symptom is gone, but"):
        judge.refute(WRONG)


def test_an_empty_prevention_gets_no_credit():
    with pytest.raises(Inconclusive, match="changed nothing"):
        judge_of(trigger=ending_after(0), act=lambda self: None).prevent(PREVENTION, Struck())


def test_a_prevention_may_change_only_what_the_trigger_does():
    judge = judge_of(trigger=ending_after(0), act=lambda self: setattr(self, "careful", True))
    assert not judge.prevent(PREVENTION, Struck()).failing
