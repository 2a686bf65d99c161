from collections.abc import Iterator

from gpurepro.objects import condition, dig
from gpurepro.scenario import NodePool, Observation, Page, Scenario, deployment, has_condition, job, remedy, running
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.fields import cite

TRAINING = job("training", gpus=1, spec={"backoffLimit": 0})
IGNORING = {"podFailurePolicy": {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}}


class DrainFailsJob(Scenario):
    """Draining a node fails a Job for good, although another node has room for it.

    An evicted pod counts against `backoffLimit` as a crashed one does, unless a `podFailurePolicy` says otherwise.
    """

    id = "kubernetes/drain-fails-job"
    source = Page("Kubernetes: Pod failure policy", "https://kubernetes.io/docs/tasks/job/pod-failure-policy/")
    requires = {"kubernetes": ">=1.26"}
    nodes = (NodePool(name="gpu", count=3, gpus=1),)
    confirm = ("kubectl get jobs  # Failed, with no pod left to look at", "kubectl get nodes  # one is cordoned")

    def arrange(self) -> None:
        self.cluster.start(deployment("monitoring"))
        self.cluster.start(TRAINING)

    def trigger(self) -> None:
        self.cluster.drain(self.cluster.pods("training")[0]["spec"]["nodeName"])

    def symptom(self) -> Observation:
        """The Job is `Failed` with `BackoffLimitExceeded`, and is not moved."""
        return has_condition(self.cluster, TRAINING, "Failed", "True", "BackoffLimitExceeded")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Submit it with a `podFailurePolicy` that ignores `DisruptionTarget`", retrigger=True)
    def ignore_disruptions(self) -> None:
        self.cluster.resubmit(job("training", gpus=1, spec={"backoffLimit": 0, **IGNORING}))

    @sign()
    @staticmethod
    def failed_with_its_pods_gone(case: Case) -> Iterator[Hit]:
        """A pod that crashed is kept, and one that was evicted is not. Someone may also have deleted it."""
        cordoned = [each for each in case.dump.of_kind("Node") if dig(each.obj, "spec", "unschedulable")]
        for found in case.dump.of_kind("Job") if cordoned and case.surveys("Pod") else ():
            ran_out = condition(found.obj, "Failed").get("reason") == "BackoffLimitExceeded"
            keeps_pods = dig(found.obj, "spec", "template", "spec", "restartPolicy") == "Never"
            if (
                ran_out
                and keeps_pods
                and not dig(found.obj, "spec", "podFailurePolicy")
                and not case.pods_of(found.namespace, "Job", found.name)
            ):
                yield Hit(Basis.TOLD, (cite(found, "is out of retries, with no pod"), cite(cordoned[0], "is cordoned")))
