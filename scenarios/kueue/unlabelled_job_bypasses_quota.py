from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import running_outside_the_queue
from gpurepro.scenario import (
    Observation,
    Scenario,
    job,
    pages,
    remedy,
    running,
)


class UnlabelledJobBypassesQuota(Scenario):
    """A Job with no queue label runs although the quota is used up.

    Unless `manageJobsWithoutQueueName` is on, Kueue leaves alone any Job that names no queue.
    """

    id = "kueue/unlabelled-job-bypasses-quota"
    needs = (kueue,)
    source = pages.PENDING_GPU_WORKLOADS
    signs = (running_outside_the_queue,)
    confirm = ("kubectl get jobs -L kueue.x-k8s.io/queue-name  # no label", "kubectl get workloads  # none for it")

    def arrange(self) -> None:
        kueue.unless_configured(self.cluster, "manageJobsWithoutQueueName")
        kueue.create_queue(self.cluster, gpus=1)
        self.cluster.start(kueue.job("queued", gpus=1))

    def trigger(self) -> None:
        self.cluster.create(job("stray", gpus=1))

    def symptom(self) -> Observation:
        """The Job is never suspended, has no Workload, and holds GPUs that no queue counts."""
        return running(self.cluster, "stray") & kueue.unmanaged(self.cluster, "stray")

    def healthy(self) -> Observation:
        return kueue.admitted(self.cluster, "stray") & running(self.cluster, "stray")

    @remedy("Submit the Job again with the queue label")
    def label_it(self) -> None:
        self.cluster.resubmit(kueue.job("stray", gpus=1))
        self.wait_its_turn()

    @remedy("Create a LocalQueue named default, and submit the Job again")
    def default_queue(self) -> None:
        kueue.create_queue(self.cluster, local_name="default")
        self.cluster.resubmit(job("stray", gpus=1))
        self.wait_its_turn()

    def wait_its_turn(self) -> None:
        self.expect(lambda: kueue.held(self.cluster, "stray", "insufficient unused quota"), "the Job to be queued")
        self.cluster.finish("queued")
