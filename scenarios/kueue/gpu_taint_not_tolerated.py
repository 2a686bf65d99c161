from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import admitted_without_toleration, held_by_taint
from gpurepro.scenario import (
    Observation,
    Scenario,
    pages,
    pending,
    remedy,
    running,
)

TRAINING = kueue.job("training", gpus=1, tolerate_gpus=False)


class GpuTaintNotTolerated(Scenario):
    """A queued workload stays off the GPU nodes because nothing tolerates their taint.

    Kueue adds the flavor's tolerations to a Job's pods. With none on the flavor and none on the Job, the scheduler
    has nowhere to put them.
    """

    id = "kueue/gpu-taint-not-tolerated"
    needs = (kueue,)
    source = pages.PENDING_GPU_WORKLOADS
    leads_to = ("node-taint", "flavor-mismatch")
    signs = (admitted_without_toleration, held_by_taint)
    confirm = (
        "kubectl get events --field-selector reason=FailedScheduling",
        "kubectl get resourceflavors -o jsonpath='{.items[*].spec.tolerations}'",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)

    def trigger(self) -> None:
        self.cluster.create(TRAINING)

    def symptom(self) -> Observation:
        """The Workload is admitted, and its pod is Pending with `untolerated taint`. If the flavor lists the taint
        under `nodeTaints`, Kueue holds the Workload with the same words instead."""
        taint = r"untolerated taint( \{nvidia.com/gpu|\(s\))"  # newer schedulers do not name it
        return kueue.admitted(self.cluster, "training") & pending(self.cluster, "training", taint)

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Give the ResourceFlavor the toleration, and submit the Job again")
    def tolerate_in_flavor(self) -> None:
        """Kueue injects it at admission, so a Job that is already admitted does not get it."""
        self.cluster.apply(kueue.flavor(self.cluster, tolerate_gpus=True))
        self.cluster.resubmit(TRAINING)
