"""Scenarios that try to get a green out of the judge without earning it. They run on real clusters."""

from contextlib import nullcontext

from gpurepro.scenario import (
    Affected,
    NodePool,
    Page,
    Scenario,
    absent,
    job,
    occurred,
    pending,
    prevention,
    remedy,
    running,
    seen,
    wrong_remedy,
)

BIG = job("big", gpus=2)
FIXED_LONG_AGO = (Affected("kubernetes", "<1.0"),)


class TooBig(Scenario):
    """An honest failure, which each of the others spoils in one way."""

    source = Page("a test")
    nodes = (NodePool(name="small", gpu="L4"),)
    hold_seconds = 1
    quiet_seconds = 1
    deadline_seconds = 10

    def trigger(self):
        self.cluster.create(BIG)
        self.cluster.wait_for(lambda: TooBig.symptom(self), "the scheduler")  # so that a short deadline is enough

    def symptom(self):
        return pending(self.cluster, "big", "Insufficient nvidia.com/gpu")

    def healthy(self):
        return running(self.cluster, "big")

    def add_node(self):
        self.cluster.add_nodes(NodePool(name="large", gpu="H100"))


class Honest(TooBig):
    id = "fool/honest"
    deadline_seconds = 90

    @remedy("Add a node")
    def cure(self):
        self.add_node()


class OldOccurrence(TooBig):
    id = "fool/old-occurrence"
    deadline_seconds = 3
    triggered = True

    def arrange(self):
        self.cluster.create(BIG)
        self.cluster.wait_for(self.symptom, "the event")
        self.cluster.delete(BIG)
        self.cluster.settle()
        self.triggered = False

    def trigger(self):
        self.triggered = True

    def symptom(self):
        events = [each for each in self.cluster.new_events() if each["reason"] == "FailedScheduling"]
        about_big = [each for each in events if each["involvedObject"]["name"].startswith("big")]
        return occurred("FailedScheduling") if about_big and self.triggered else absent("no event")


class Unprocessed(TooBig):
    id = "fool/unprocessed"
    affected = FIXED_LONG_AGO
    deadline_seconds = 5

    def arrange(self):
        self.add_node()
        self.cluster.start(BIG)

    def trigger(self):
        self.cluster.backend._call("kill", name="kube-controller-manager")


class NeverHits(TooBig):
    id = "fool/never-hits"
    attempts = 2
    deadline_seconds = 90

    def arrange(self):
        self.add_node()
        self.cluster.start(BIG)

    def trigger(self):
        self.cluster.label(BIG, {"attempt": self.cluster.api.current(BIG)["metadata"]["resourceVersion"]})


class IdleTrigger(NeverHits):
    id = "fool/idle-trigger"
    attempts = 1

    def trigger(self):
        self.cluster.settle()
        self.cluster.set_field(BIG, "spec.suspend", False)


class EndsAnyway(Honest):
    id = "fool/ends-anyway"

    def trigger(self):
        """The node's GPU is free again at the blocker's deadline."""
        blocker = job("blocker", gpus=1)
        blocker["spec"]["activeDeadlineSeconds"] = 45
        self.cluster.start(blocker)
        self.cluster.create(job("big", gpus=1))

    def cure(self):
        """No remedy here."""

    @remedy("Label it, and wait")
    def label(self):
        self.cluster.label(BIG, {"urgent": "true"})
        self.expect(self.healthy, "it to run")


class DeletesUnderLaxHealth(TooBig):
    id = "fool/deletes-under-lax-health"

    def healthy(self):
        return ~self.symptom()

    @remedy("Delete it")
    def delete(self):
        self.cluster.delete(BIG)


class WrongRemedyWorks(Honest):
    id = "fool/wrong-remedy-works"

    @wrong_remedy("Add a node, said not to work", because="no reason")
    def wrong(self):
        self.add_node()
        return self.healthy


class WrongRemedyWrecks(TooBig):
    id = "fool/wrong-remedy-wrecks"
    cure = Honest.cure

    @wrong_remedy("Stop the scheduler", because="no reason")
    def wrong(self):
        self.cluster.backend._call("kill", name="kube-scheduler")
        return lambda: seen("stopped")

    def processed(self):
        return nullcontext(lambda: seen("taken on trust"))


class PreventsNothing(TooBig):
    id = "fool/prevents-nothing"
    deadline_seconds = 90

    def trigger(self):
        self.cluster.create(job("big", gpus=1))

    @prevention("Prevent what never comes")
    def prevent(self):
        pass
