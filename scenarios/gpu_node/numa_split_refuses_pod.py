from gpurepro.scenario import GPU, Capability, Observation, Scenario, failed, pages, pod, remedy, running
from gpurepro.signs import status_text
from gpurepro.signs.error_messages import FAILED_POD

REFUSAL = "cannot be allocated with Topology locality"
TRAINING = pod("training", gpus=3, real_node=True)


class NumaSplitRefusesPod(Scenario):
    """A pod is scheduled to a node with enough free GPUs, and fails there because they are on two NUMA nodes.

    The scheduler knows nothing of NUMA. A kubelet with the policy `single-numa-node` refuses what one NUMA node cannot
    give.
    """

    id = "gpu-node/numa-split-refuses-pod"
    source = pages.github("pytorch/ci-infra", 696)
    signs = (status_text(REFUSAL, logged=REFUSAL, about=FAILED_POD),)
    real_node = True
    capabilities = (Capability.DEVICE_PLUGIN, Capability.KUBELET)
    confirm = ("kubectl get pods  # TopologyAffinityError; a Deployment makes such pods without end",)
    modelled = (
        "A fake device plugin puts two GPUs on each of two NUMA nodes. The host itself may have only the first.",
    )

    def arrange(self) -> None:
        self.cluster.restart_kubelet(topology_policy="single-numa-node")
        self.cluster.start_device_plugin(GPU, advertises=4, numa_nodes=2)

    def trigger(self) -> None:
        self.cluster.create(TRAINING)

    def symptom(self) -> Observation:
        """The pod is Failed with `TopologyAffinityError`: `Resources cannot be allocated with Topology locality`."""
        return failed(self.cluster, "training", f"TopologyAffinityError.*{REFUSAL}")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Give the kubelet the policy `best-effort`")
    def best_effort(self) -> None:
        self.cluster.restart_kubelet(topology_policy="best-effort", without_plugins=True)
        self.cluster.start_device_plugin(GPU, advertises=4, numa_nodes=2)
        self.cluster.settle()
        self.cluster.resubmit(TRAINING)

    @remedy("Ask for no more than one NUMA node has", documented=False)
    def ask_for_fewer(self) -> None:
        self.cluster.resubmit(pod("training", gpus=2, real_node=True))
