from gpurepro.dump import Found
from gpurepro.model.fields import mapping
from gpurepro.scenario import GPU, NodePool, Observation, Scenario, job, pages, pending, remedy, running
from gpurepro.signs.gpu_offers import gpus_of, no_gpu_beside
from gpurepro.stack.sharing import Mig

PROFILES = {"1g.10gb": 7}


def _offers_only_instances(node: Found) -> str:
    instances = [name for name in mapping(node.obj, "status", "allocatable") if name.startswith("nvidia.com/mig-")]
    return f"offers {instances[0]}, and no {GPU}" if instances and not gpus_of(node)[0] else ""


class MigNameMismatch(Scenario):
    """A pod that asks for `nvidia.com/gpu` is Pending beside an idle MIG node.

    Under the strategy `mixed`, each profile is a resource of its own, and a GPU that is divided is no longer offered
    whole.
    """

    id = "gpu-node/mig-name-mismatch"
    source = pages.github("sagemathinc/cocalc", 8161)
    signs = (no_gpu_beside(_offers_only_instances),)
    nodes = (NodePool(name="mig", gpu="A100", gpus=1, mig=Mig(profiles=PROFILES)),)
    confirm = ("kubectl get nodes -o jsonpath='{.items[*].status.allocatable}'",)
    modelled = ("The node's resources and labels are those that NVIDIA's plugin would give it.",)

    def trigger(self) -> None:
        self.cluster.create(job("notebook", gpus=1))

    def symptom(self) -> Observation:
        """The pod says `Insufficient nvidia.com/gpu`, and the node lists `nvidia.com/gpu: 0`."""
        return pending(self.cluster, "notebook", f"Insufficient {GPU}")

    def healthy(self) -> Observation:
        return running(self.cluster, "notebook")

    @remedy("Ask for the name that the node lists")
    def ask_for_the_profile(self) -> None:
        self.cluster.resubmit(job("notebook", resources={"nvidia.com/mig-1g.10gb": 1}))

    @remedy("Run a node with the strategy `single`")
    def use_single(self) -> None:
        self.cluster.add_nodes(
            NodePool(name="single", gpu="A100", gpus=1, mig=Mig(profiles=PROFILES, strategy="single"))
        )
