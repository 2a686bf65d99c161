from gpurepro.scenario import NodePool, Observation, Scenario, gpu_claim, job, pages, pending, remedy, running
from gpurepro.signs import status_text
from gpurepro.signs.error_messages import UNSCHEDULED_POD
from gpurepro.stack.devices import Devices

ATTRIBUTES = "device.attributes['gpu.nvidia.com']"
WANTED = f"{ATTRIBUTES}.addressingMode == 'HMM'"
NEWER = Devices.model_validate({"attributes": {"type": "gpu", "addressingMode": "HMM"}})


class SelectorKeyMissing(Scenario):
    """A claim that selects by an attribute which only some GPUs have gets none, not even one that matches.

    In CEL, reading a missing key is an error and not `false`. The first such error ends the whole scheduling attempt.
    """

    id = "dra/selector-key-missing"
    source = pages.github("kubernetes/kubernetes", 125826)
    signs = (status_text(r"CEL runtime error.{0,40}no such key", logged="CEL runtime error", about=UNSCHEDULED_POD),)
    requires = {"kubernetes": ">=1.34"}
    nodes = (NodePool(name="older", gpu="A100", dra=True), NodePool(name="newer", devices=(NEWER,)))
    confirm = ("kubectl describe pods", "kubectl get resourceslices -o yaml  # compare the devices' attributes")
    modelled = ("The driver: its DeviceClasses and ResourceSlices are written as it would publish them.",)

    def trigger(self) -> None:
        self.cluster.create(gpu_claim("hmm", where=WANTED))
        self.cluster.create(job("training", claim="hmm"))

    def symptom(self) -> Observation:
        """The pod is Pending with `CEL runtime error: no such key: addressingMode`."""
        return pending(self.cluster, "training", "CEL runtime error.*no such key: addressingMode")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Test that the attribute exists first")
    def guard_the_key(self) -> None:
        """A template cannot be changed, and a pod keeps its claim, so both are made anew."""
        self.cluster.resubmit(gpu_claim("hmm", where=f"'addressingMode' in {ATTRIBUTES} && {WANTED}"))
        self.cluster.resubmit(job("training", claim="hmm"))
