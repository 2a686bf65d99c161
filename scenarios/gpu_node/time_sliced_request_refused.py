from gpurepro.scenario import GPU, Capability, Observation, Page, Scenario, failed, pod, remedy, running
from gpurepro.signs import status_text
from gpurepro.signs.error_messages import FAILED_POD

REFUSAL = "maximum request size for shared resources is 1"


class TimeSlicedRequestRefused(Scenario):
    """A pod that asks for two time-sliced GPUs is scheduled, and then fails on its node.

    The scheduler counts replicas as GPUs. With `failRequestsGreaterThanOne` the plugin refuses, since two replicas are
    no more of the GPU than one.
    """

    id = "gpu-node/time-sliced-request-refused"
    source = Page(
        "NVIDIA device plugin: shared access to GPUs", "https://github.com/NVIDIA/k8s-device-plugin/blob/main/README.md"
    )
    signs = (status_text(REFUSAL, logged=REFUSAL, about=FAILED_POD),)
    real_node = True
    capabilities = (Capability.DEVICE_PLUGIN,)
    confirm = ("kubectl get pods  # UnexpectedAdmissionError", "kubectl get nodes -L nvidia.com/gpu.replicas")
    modelled = ("A fake device plugin offers one GPU as four, and refuses in the words of NVIDIA's.",)

    def arrange(self) -> None:
        self.cluster.start_device_plugin(GPU, advertises=4, one_each=True)

    def trigger(self) -> None:
        self.cluster.create(pod("notebook", gpus=2, real_node=True))

    def symptom(self) -> Observation:
        """The pod is Failed with `UnexpectedAdmissionError`: `maximum request size for shared resources is 1`."""
        return failed(self.cluster, "notebook", f"UnexpectedAdmissionError.*{REFUSAL}")

    def healthy(self) -> Observation:
        return running(self.cluster, "notebook")

    @remedy("Delete the pod, and ask for one")
    def ask_for_one(self) -> None:
        self.cluster.resubmit(pod("notebook", gpus=1, real_node=True))
