from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import WORKLOAD
from gpurepro.scenario import NodePool, Observation, Scenario, pages, remedy, running
from gpurepro.signs import status_text
from gpurepro.stack.model import RACK_LABEL


class TasNoRackFits(Scenario):
    """A Job waits beside free quota and free GPUs, because no one rack can hold it.

    With a required topology, Kueue admits a Job only if all its pods fit into a single domain of that level.
    """

    id = "kueue/tas-no-rack-fits"
    needs = (kueue,)
    source = pages.kueue_docs("Topology Aware Scheduling", "tasks/run/topology_aware_scheduling/")
    signs = (
        status_text(
            r"allows to fit only \d+ out of \d+ pod", logged="allows to fit only", about=WORKLOAD, explains=False
        ),
    )
    requires = {"kueue": ">=0.15"}
    nodes = (NodePool(name="gpu", count=4, gpu="A100", racks=2),)
    confirm = ("kubectl describe workloads", f"kubectl get nodes -L {RACK_LABEL}")

    def arrange(self) -> None:
        kueue.create_topology(self.cluster)
        kueue.create_queue(self.cluster, gpus=32)

    def trigger(self) -> None:
        self.cluster.create(kueue.job("training", pods=3, gpus=8, pod_annotations=kueue.ONE_RACK))

    def symptom(self) -> Observation:
        """The Job is suspended, and its Workload says `topology "NAME" allows to fit only 2 out of 3 pod(s)`."""
        return kueue.held(self.cluster, "training", "allows to fit only 2 out of 3 pod")

    def healthy(self) -> Observation:
        return running(self.cluster, "training", pods=3)

    @remedy("Prefer one rack, and do not require it")
    def prefer_a_rack(self) -> None:
        self.cluster.resubmit(kueue.job("training", pods=3, gpus=8, pod_annotations=kueue.FEW_RACKS))

    @remedy("Add a node to one rack")
    def add_a_node(self) -> None:
        self.cluster.add_nodes(NodePool(name="added", gpu="A100", labels={RACK_LABEL: "gpu-rack-0"}))
