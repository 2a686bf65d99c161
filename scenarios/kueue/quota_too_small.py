from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import Hold, held_for
from gpurepro.scenario import (
    Observation,
    Scenario,
    pages,
    remedy,
    running,
)


class QuotaTooSmall(Scenario):
    """A workload asks for more than its queue could ever give.

    The request is above the ClusterQueue's whole quota, borrowing included. Unlike a busy queue, this does not
    clear when other work ends.
    """

    id = "kueue/quota-too-small"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    leads_to = ("quota-too-small",)
    signs = (held_for(Hold.TOO_SMALL),)
    confirm = (
        "kubectl get workloads -o yaml  # status.conditions",
        "kubectl get clusterqueues -o yaml  # nominalQuota",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=2)

    def trigger(self) -> None:
        self.cluster.create(kueue.job("training", gpus=4))

    def symptom(self) -> Observation:
        """The Job stays suspended, and its Workload says `insufficient quota for ... > maximum capacity`."""
        return kueue.held(self.cluster, "training", "insufficient quota for nvidia.com/gpu .* maximum capacity")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Raise the ClusterQueue's quota")
    def raise_quota(self) -> None:
        self.cluster.apply(kueue.cluster_queue(self.cluster, gpus=4))

    @remedy("Submit the Job again with a smaller request")
    def ask_for_less(self) -> None:
        self.cluster.resubmit(kueue.job("training", gpus=2))
