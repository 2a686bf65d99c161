from gpurepro.backends.devices import nvidia_classes
from gpurepro.scenario import (
    Check,
    NodePool,
    Observation,
    Scenario,
    gpu_claim,
    job,
    pages,
    pending,
    remedy,
    running,
    wrong_remedy,
)
from gpurepro.signs import status_text
from gpurepro.signs.error_messages import UNSCHEDULED_POD


class DeviceClassMissing(Scenario):
    """A pod that claims a GPU is Pending, because the driver was installed without its GPU half.

    With `resources.gpus.enabled=false`, NVIDIA's chart makes neither the DeviceClass nor the plugin that publishes
    GPUs.
    """

    id = "dra/device-class-missing"
    source = pages.github("kubernetes-sigs/dra-driver-nvidia-gpu", 338)
    signs = (status_text(r"device class \S+ does not exist", logged="device class", about=UNSCHEDULED_POD),)
    requires = {"kubernetes": ">=1.34"}
    nodes = (NodePool(name="cpu"),)
    confirm = ("kubectl get deviceclasses", "kubectl get resourceslices")
    modelled = ("The driver: its DeviceClasses and ResourceSlices are written as it would publish them.",)

    def trigger(self) -> None:
        self.cluster.create(gpu_claim("one-gpu"))
        self.cluster.create(job("training", claim="one-gpu"))

    def symptom(self) -> Observation:
        """The pod says `device class gpu.nvidia.com does not exist`; with the class alone, `cannot allocate all
        claims`."""
        return pending(
            self.cluster, "training", "device class gpu.nvidia.com does not exist|cannot allocate all claims"
        )

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Install the driver with its GPU plugin")
    def install_the_plugin(self) -> None:
        self.cluster.add_nodes(NodePool(name="gpu", gpu="H100", dra=True))

    @wrong_remedy("Create the DeviceClass by hand", because="no node publishes a device of that class")
    def create_the_class(self) -> Check:
        self.cluster.create(nvidia_classes(self.target.version("kubernetes"))[0])
        return lambda: pending(self.cluster, "training", "cannot allocate all claims")
