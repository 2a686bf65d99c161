"""Each rule of the judge, on a simulated cluster and clock."""

import inspect

import pytest

from gpurepro.addons import kueue
from gpurepro.errors import WaitTimedOut
from gpurepro.kube.api import ApiError
from gpurepro.kube.kinds import CONFIG_MAP, EVENT, NODE, Kind
from gpurepro.kube.workloads import pod_template
from gpurepro.scenario import (
    Observation,
    Page,
    Scenario,
    absent,
    deployment,
    event,
    has_field,
    job,
    logged,
    not_replaced,
    occurred,
    pending,
    pod,
    rejected,
    running,
    seen,
)
from gpurepro.scenario.judge import Inconclusive, Judge
from gpurepro.scenario.remedies import Remedy
from gpurepro.scenario.subjects import Struck
from gpurepro.scenario.timeline import Timeline
from simulated import SimulatedCluster

TRAINING = job("training")
CURE, WRONG = Remedy("the remedy", "cure", method="act"), Remedy("the remedy", "wrong", method="act")
PREVENTION = Remedy("the remedy", "prevention", method="act")
JOB_SET = Kind("jobset.x-k8s.io/v1alpha2", "JobSet")


class Failure(Scenario):
    """Fails from its trigger until it is mended. Health is only the symptom's absence, as a careless author has it."""

    source = Page("a test")
    failing = False

    def trigger(self):
        self.cluster.create(TRAINING)
        self.failing = True

    def symptom(self):
        return Observation(self.failing, "it fails" if self.failing else "it does not fail")

    def healthy(self):
        return Observation(not self.failing, "all is well")

    def act(self):
        self.touch()
        self.mend()
        return lambda: seen("applied")

    def touch(self):
        self.cluster.apply(CONFIG_MAP.new("settings", data={"at": str(self.clock.now)}))

    def mend(self, after=0):
        self.clock.after(after, lambda: setattr(self, "failing", False))

    def relapse(self, after):
        self.clock.after(after, lambda: setattr(self, "failing", True))

    @property
    def clock(self):
        return self.cluster.clock


def judge_of(cluster=None, **members):
    cluster = cluster or SimulatedCluster()
    scenario = type("Case", (Failure,), members)(cluster, cluster.stack, lambda _: None)
    return Judge(scenario, Timeline("test"), cluster.clock)


def failing_judge(cluster=None, **members):
    judge = judge_of(cluster, **members)
    assert judge.provoke().failing
    return judge


def ending_after(seconds):
    return lambda self: (Failure.trigger(self), self.mend(after=seconds))


def only_touches(self):
    self.touch()
    return lambda: seen("applied")


def keep_changing(cluster, seconds):
    for at in range(seconds * 2):
        cluster.clock.after(at / 2, lambda at=at: cluster.api.store(NODE.new("busy", labels={"at": str(at)})))


# The trigger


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


# Remedies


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


# What a remedy leaves

SERVING = deployment("serving", replicas=2)
GANG = JOB_SET.new(
    "gang", spec={"replicatedJobs": [{"replicas": 2, "template": {"spec": {"template": pod_template("gang")}}}]}
)


def after_remedy(workloads, change, make="create", cluster=None):
    def trigger(self):
        self.cluster.define(JOB_SET)
        for each in workloads:
            {"create": self.cluster.create, "apply": self.cluster.apply, "other": self.cluster.api.store}[make](each)
        self.failing = True

    return failing_judge(cluster, trigger=trigger, act=lambda self: (change(self.cluster), self.mend())).cure(CURE)


@pytest.mark.parametrize("make", ["create", "apply", "other"])
@pytest.mark.parametrize(
    ("workloads", "change", "lost"),
    [
        ([TRAINING], lambda cluster: cluster.delete(TRAINING), "Job default/training"),
        ([GANG], lambda cluster: cluster.delete(GANG), "JobSet gang"),
        ([TRAINING, SERVING], lambda cluster: cluster.delete(SERVING), "Deployment default/serving"),
        ([TRAINING], lambda cluster: cluster.set_field(TRAINING, "spec.suspend", True), "Job default/training"),
        ([TRAINING], lambda cluster: cluster.set_field(TRAINING, "spec.parallelism", 0), "Job default/training"),
        ([SERVING], lambda cluster: cluster.set_field(SERVING, "spec.replicas", 0), "Deployment default/serving"),
        ([GANG], lambda cluster: cluster.set_field(GANG, "spec.suspend", True), "JobSet gang"),
        (
            [TRAINING, GANG],
            lambda cluster: (cluster.delete(TRAINING, GANG), cluster.create(SERVING)),
            "Job default/training, JobSet gang",
        ),
        ([SERVING], lambda cluster: cluster.resubmit(deployment("serving", replicas=0)), "Deployment default/serving"),
        (
            [TRAINING, GANG],
            lambda cluster: (cluster.delete(GANG), cluster.resubmit(TRAINING)),
            "JobSet gang",
        ),
    ],
)
def test_a_remedy_that_only_removes_work_fails(make, workloads, change, lost):
    finding = after_remedy(workloads, change, make)
    assert finding.failing
    assert f"only deleted or stopped {lost}," in finding.text


@pytest.mark.parametrize(
    "change",
    [
        lambda cluster: cluster.resubmit(TRAINING),
        lambda cluster: (cluster.delete(TRAINING), cluster.apply(job("renamed"))),
        lambda cluster: (cluster.delete(TRAINING, SERVING), cluster.apply(GANG), cluster.apply(job("renamed"))),
        lambda cluster: cluster.set_field(SERVING, "spec.replicas", 1),
    ],
)
def test_a_successor_or_a_smaller_workload_will_do(change):
    assert not after_remedy([TRAINING, SERVING], change).failing


def test_one_workload_may_take_over_from_several_bare_pods():
    pods = [pod("one"), pod("two")]
    assert not after_remedy(pods, lambda cluster: (cluster.delete(*pods), cluster.create(SERVING))).failing


@pytest.mark.parametrize(("deleted", "fails"), [("training", True), ("stale", False)])
def test_what_was_idle_before_the_trigger_was_not_struck(deleted, fails):
    def trigger(self):
        Failure.trigger(self)
        self.cluster.patch(TRAINING, {"status": {"conditions": [{"type": "Complete", "status": "True"}]}})

    judge = failing_judge(
        arrange=lambda self: self.cluster.create(job("stale")),
        trigger=trigger,
        act=lambda self: (self.cluster.delete(job(deleted)), self.mend()),
    )
    assert judge.cure(CURE).failing is fails


def test_a_prevention_that_only_removes_work_fails():
    arranged = {"arrange": lambda self: self.cluster.create(SERVING)}
    struck = failing_judge(**arranged, trigger=lambda self: (self.touch(), self.relapse(after=0))).struck
    second = judge_of(**arranged, trigger=Failure.touch, act=lambda self: self.cluster.delete(SERVING))
    assert "only deleted or stopped Deployment default/serving" in second.prevent(PREVENTION, struck).text


@pytest.mark.parametrize("active", [True, False])
def test_a_job_that_its_queue_suspends_still_asks_for_pods(active):
    cluster = SimulatedCluster(kueue="0.19.1")
    cluster.define(kind := kueue.builders.kind_of(cluster, "Workload"))

    def enqueue(cluster):
        owner = cluster.set_field(TRAINING, "spec.suspend", True)["metadata"]
        cluster.api.store(
            kind.new("queued", spec={"active": active}) | {"metadata": {"name": "queued", "ownerReferences": [owner]}}
        )

    assert after_remedy([TRAINING], enqueue, cluster=cluster).failing is not active
