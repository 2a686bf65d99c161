from collections.abc import Iterator

from gpurepro.addons import kuberay, kueue
from gpurepro.model.fields import mapping
from gpurepro.objects import merged
from gpurepro.scenario import Affected, NodePool, Observation, Scenario, has_field, pages, remedy
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.error_messages import UNSCHEDULED_POD, error_messages
from gpurepro.signs.fields import labels, owner

WRITTEN_OUT = kueue.queued(kuberay.ray_job("training", gpus=1, tolerate_gpus=False))
TRAINING = merged(WRITTEN_OUT, {"spec": {"submitterPodTemplate": None}})


class SubmitterMissesFlavor(Scenario):
    """A queued RayJob says `Running`, but the pod that should submit its job is Pending on a tainted cluster.

    Kueue gives a flavor's tolerations to the head and the workers, and loses them for a submitter that has no template.
    """

    id = "kuberay/submitter-misses-flavor"
    needs = (kueue, kuberay)
    source = pages.github("kubernetes-sigs/kueue", 5711)
    affected = (Affected("kueue", "<0.17.7"), Affected("kueue", ">=0.18,<0.18.3"))
    pins = {"kueue": "0.17.0", "kuberay": "1.7.0"}
    nodes = (NodePool(name="gpu", gpu="A100"),)
    confirm = ("kubectl get rayjobs  # Running, with no job status", "kubectl get pods  # the submitter is Pending")

    def arrange(self) -> None:
        kueue.unless_unmanaged(self.cluster, "RayJob")
        self.cluster.create(kueue.flavor(self.cluster, tolerate_gpus=True))
        kueue.create_queue(self.cluster, gpus=1, quota={"cpu": 8, "memory": "8Gi"})

    def trigger(self) -> None:
        self.cluster.create(TRAINING)

    def symptom(self) -> Observation:
        """The head and the workers run, and the submitter's pod says `untolerated taint`."""
        return kuberay.submitter_pending(self.cluster, "training", "untolerated taint")

    def healthy(self) -> Observation:
        return has_field(self.cluster, TRAINING, "status.jobStatus", "RUNNING")

    @remedy("Write out `submitterPodTemplate`")
    def write_the_template(self) -> None:
        self.cluster.resubmit(WRITTEN_OUT)

    @remedy("Upgrade Kueue, and submit the RayJob again", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        self.cluster.resubmit(TRAINING)

    @sign()
    @staticmethod
    def submitter_kept_off(case: Case) -> Iterator[Hit]:
        for refusal in error_messages(case, "untolerated taint", UNSCHEDULED_POD):
            job = refusal.found and case.named("Job", refusal.namespace, owner(refusal.found)[1])
            ray_job = job and owner(job)[0] == "RayJob" and case.named("RayJob", job.namespace, owner(job)[1])
            if (
                refusal.found
                and ray_job
                and kueue.QUEUE_LABEL in labels(ray_job)
                and not mapping(ray_job.obj, "spec", "submitterPodTemplate")
            ):
                yield shown(refusal.found, "is a queued RayJob's submitter", refusal.excerpt)
