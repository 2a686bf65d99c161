"""A failure for the judge to try, on a simulated cluster and clock."""

from gpurepro.cluster.timeline import Timeline
from gpurepro.model.kinds import CONFIG_MAP, NODE, Kind
from gpurepro.scenario import (
    Observation,
    Page,
    Scenario,
    job,
    seen,
)
from gpurepro.scenario.judge import Judge
from gpurepro.scenario.remedies import Remedy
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
