from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import admitted_without_room
from gpurepro.scenario import (
    NodePool,
    Observation,
    Scenario,
    pages,
    pending,
    remedy,
    running,
)


class AdmittedButPending(Scenario):
    """Kueue admits a workload, and no node has room for its pod.

    Quota is a number that someone wrote down, and Kueue does not compare it with the nodes. Where it promises more
    than they have, the wait moves from Kueue to the scheduler.
    """

    id = "kueue/admitted-but-pending"
    needs = (kueue,)
    source = pages.PENDING_GPU_WORKLOADS
    leads_to = ("no-capacity", "fragmentation", "resource-not-advertised")
    signs = (admitted_without_room,)
    nodes = (NodePool(name="l4", gpu="L4", gpus=1),)
    confirm = (
        "kubectl get workloads -A  # ADMITTED is True, so this is past Kueue",
        "kubectl get events --field-selector reason=FailedScheduling",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=2)
        self.cluster.start(kueue.job("first", gpus=1))

    def trigger(self) -> None:
        self.cluster.create(kueue.job("second", gpus=1))

    def symptom(self) -> Observation:
        """The Workload is admitted. Its pod is Pending, with `Insufficient nvidia.com/gpu` from the scheduler."""
        return kueue.admitted(self.cluster, "second") & pending(self.cluster, "second", "Insufficient nvidia.com/gpu")

    def healthy(self) -> Observation:
        return running(self.cluster, "second")

    @remedy("Add a GPU node, of any model that the flavor allows")
    def add_node(self) -> None:
        self.cluster.add_nodes(NodePool(name="t4", gpu="T4"))
