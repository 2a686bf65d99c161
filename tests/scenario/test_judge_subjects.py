"""A remedy must leave the workloads that the failure struck, or successors."""

import pytest

from gpurepro.addons import kueue, training_operator
from gpurepro.model.builders import pod_template
from gpurepro.scenario import (
    deployment,
    job,
    pod,
)
from judging import CURE, JOB_SET, PREVENTION, TRAINING, Failure, failing_judge, judge_of
from simulated import SimulatedCluster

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


def test_a_workload_that_its_queue_suspends_by_a_nested_field_still_asks_for_pods():
    cluster, training = SimulatedCluster(kueue="0.19.1"), training_operator.pytorch_job("training")
    cluster.define(training_operator.PYTORCH.kind)
    cluster.define(kind := kueue.builders.kind_of(cluster, "Workload"))

    def enqueue(cluster):
        owner = cluster.set_field(training, "spec.runPolicy.suspend", True)["metadata"]
        cluster.api.store(kind.new("queued") | {"metadata": {"name": "queued", "ownerReferences": [owner]}})

    assert not after_remedy([training], enqueue, cluster=cluster).failing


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
