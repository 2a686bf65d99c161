from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import local_queue_not_found
from gpurepro.scenario import (
    Observation,
    Scenario,
    pages,
    remedy,
    running,
)


class LocalQueueMissing(Scenario):
    """A Job stays suspended because its queue label names no LocalQueue of its namespace.

    Nothing checks the label when the Job is created. A LocalQueue is namespaced, so one of that name elsewhere
    does not count.
    """

    id = "kueue/local-queue-missing"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    signs = (local_queue_not_found,)
    confirm = (
        "kubectl get localqueues -A",
        "kubectl get jobs -L kueue.x-k8s.io/queue-name",
        "kubectl describe workloads",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster)
        kueue.create_queue(self.cluster, local_name="research", namespace="kube-public")

    def trigger(self) -> None:
        self.training = self.cluster.create(kueue.job("training", gpus=1, queue="research"))

    def symptom(self) -> Observation:
        """The Job has no pod, and its Workload says `LocalQueue NAME doesn't exist`."""
        return kueue.held(self.cluster, "training", "LocalQueue research doesn't exist")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Correct the Job's queue label")
    def correct_label(self) -> None:
        self.cluster.label(self.training, {kueue.QUEUE_LABEL: "team"})

    @remedy("Create the LocalQueue in the Job's namespace")
    def create_queue(self) -> None:
        self.cluster.create(kueue.local_queue(self.cluster, "research"))
