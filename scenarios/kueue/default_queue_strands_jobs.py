from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import suspended_without_workload
from gpurepro.scenario import (
    Affected,
    Observation,
    Scenario,
    has_field,
    job,
    pages,
    remedy,
    running,
)

TRAINING = job("training", gpus=1)


class DefaultQueueStrandsJobs(Scenario):
    """A LocalQueue named default suspends Jobs for good in a namespace that Kueue does not manage.

    The webhook gives a Job the default queue and suspends it without a look at `managedJobsNamespaceSelector`. The
    controller does look, and ignores the Job. The Helm chart keeps the webhook out of such namespaces.
    """

    id = "kueue/default-queue-strands-jobs"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 13374)
    leads_to = ("not-queued",)
    signs = (suspended_without_workload,)
    affected = (
        Affected("kueue", ">=0.15,<0.18.5", method="manifests"),
        Affected("kueue", ">=0.19,<0.19.1", method="manifests"),
    )
    pins = {"kueue": "0.17.0"}
    setup = {"kueue.config.managedJobsNamespaceSelector": kueue.all_namespaces_but("default")}
    confirm = ("kubectl get jobs -L kueue.x-k8s.io/queue-name  # Suspended, default", "kubectl get workloads  # none")
    hold_seconds = 5  # any queued Job is without a Workload for a moment

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, local_name="default")

    def trigger(self) -> None:
        self.cluster.create(TRAINING)

    def symptom(self) -> Observation:
        """A Job that named no queue is suspended and labelled `default`, and has no Workload."""
        return has_field(self.cluster, TRAINING, "spec.suspend", True) & kueue.unmanaged(self.cluster, "training")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Upgrade Kueue, and submit the Job again", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        """Use the original manifest: a Job that carries the label is suspended all the same."""
        self.cluster.resubmit(TRAINING)
