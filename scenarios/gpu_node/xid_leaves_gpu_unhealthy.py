from gpurepro.dump import Found
from gpurepro.scenario import (
    GPU,
    Capability,
    Check,
    Observation,
    Scenario,
    pages,
    pending,
    pod,
    remedy,
    running,
    wrong_remedy,
)
from gpurepro.signs.gpu_offers import gpus_of, no_gpu_beside

TRAINING = pod("training", gpus=8, real_node=True)


def _has_a_sick_gpu(node: Found) -> str:
    has, offers = gpus_of(node)
    return f"has {has} GPUs and offers {offers}" if 0 < offers < has else ""


class XidLeavesGpuUnhealthy(Scenario):
    """After one Xid error a node offers seven of its eight GPUs for good, and no 8-GPU pod fits it.

    NVIDIA's device plugin marks the GPU unhealthy, and has no way to mark it healthy again. The pod that had it runs
    on.
    """

    id = "gpu-node/xid-leaves-gpu-unhealthy"
    source = pages.github("NVIDIA/k8s-device-plugin", 234)
    signs = (no_gpu_beside(_has_a_sick_gpu),)
    real_node = True
    capabilities = (Capability.DEVICE_PLUGIN,)
    confirm = ("kubectl describe nodes  # capacity 8, allocatable 7",)
    modelled = ("The Xid error: a fake device plugin reports one device as unhealthy, and never takes that back.",)

    def arrange(self) -> None:
        self.cluster.start_device_plugin(GPU, advertises=8)
        self.cluster.start(TRAINING)

    def trigger(self) -> None:
        self.cluster.fail_device(GPU)
        self.expect(self.healthy, "the pod to run on, with its sick GPU")
        self.cluster.resubmit(TRAINING)

    def symptom(self) -> Observation:
        """The node is Ready and idle, and the next pod is Pending with `Insufficient nvidia.com/gpu`."""
        return pending(self.cluster, "training", f"Insufficient {GPU}")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Restart the device plugin")
    def restart_plugin(self) -> None:
        """It takes every GPU for healthy as it starts, and mends no hardware: reset or replace the GPU first."""
        self.cluster.start_device_plugin(GPU, advertises=8)

    @wrong_remedy("Restart the pod", because="the plugin still reports the device as unhealthy")
    def restart_pod(self) -> Check:
        self.cluster.resubmit(TRAINING)
        return self.symptom
