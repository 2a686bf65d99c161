from gpurepro.dump import Found
from gpurepro.scenario import GPU, Capability, Observation, Page, Scenario, pending, pod, remedy, running
from gpurepro.signs.gpu_offers import gpus_of, no_gpu_beside


def _offers_none(node: Found) -> str:
    has, offers = gpus_of(node)
    return f"has {has} GPUs and offers none" if has and not offers else ""


class PluginDies(Scenario):
    """When the device plugin dies, running pods keep their GPUs and no new pod gets one.

    The kubelet takes every device of a plugin that has gone for unhealthy. The node stays Ready, so nothing alerts.
    """

    id = "gpu-node/plugin-dies"
    source = Page(
        "Kubernetes: Device Plugins",
        "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/device-plugins/",
    )
    signs = (no_gpu_beside(_offers_none),)
    real_node = True
    capabilities = (Capability.DEVICE_PLUGIN,)
    confirm = ("kubectl describe nodes  # allocatable 0; five minutes later, capacity 0 too",)
    modelled = ("The device plugin is a fake one, which is stopped.",)

    def arrange(self) -> None:
        self.cluster.start_device_plugin(GPU, advertises=2)
        self.cluster.start(pod("first", gpus=1, real_node=True))

    def trigger(self) -> None:
        self.cluster.stop_device_plugin(GPU)
        self.cluster.create(pod("second", gpus=1, real_node=True))

    def symptom(self) -> Observation:
        """A pod is Pending with `Insufficient nvidia.com/gpu`, beside one that runs and a GPU that is free."""
        return pending(self.cluster, "second", f"Insufficient {GPU}") & running(self.cluster, "first")

    def healthy(self) -> Observation:
        return running(self.cluster, "first") & running(self.cluster, "second")

    @remedy("Start the device plugin again")
    def restart_plugin(self) -> None:
        self.cluster.start_device_plugin(GPU, advertises=2)
