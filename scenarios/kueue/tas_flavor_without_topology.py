from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import WORKLOAD
from gpurepro.scenario import NodePool, Observation, Scenario, pages, remedy, running
from gpurepro.signs import status_text

REFUSAL = "does not support TopologyAwareScheduling"


class TasFlavorWithoutTopology(Scenario):
    """A Job that asks for a rack is never admitted by a queue whose flavors have no topology.

    Kueue passes over every flavor without a `topologyName` for a pod set that has a topology annotation.
    """

    id = "kueue/tas-flavor-without-topology"
    needs = (kueue,)
    source = pages.kueue_docs("Topology Aware Scheduling", "tasks/run/topology_aware_scheduling/")
    signs = (status_text(REFUSAL, logged=REFUSAL, about=WORKLOAD),)
    requires = {"kueue": ">=0.15"}
    nodes = (NodePool(name="gpu", count=2, gpu="A100", racks=1),)
    confirm = ("kubectl get resourceflavors -o custom-columns=NAME:.metadata.name,TOPOLOGY:.spec.topologyName",)
    corrections = ("The page expects such a Job to run with no regard to racks. It is held.",)

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=16)

    def trigger(self) -> None:
        self.cluster.create(kueue.job("training", pods=2, gpus=8, pod_annotations=kueue.ONE_RACK))

    def symptom(self) -> Observation:
        """The Job is suspended, and its Workload says `Flavor "NAME" does not support TopologyAwareScheduling`."""
        return kueue.held(self.cluster, "training", REFUSAL)

    def healthy(self) -> Observation:
        return running(self.cluster, "training", pods=2)

    @remedy("Give the queue a flavor that has a topology")
    def use_a_topology(self) -> None:
        kueue.create_topology(self.cluster, "racked")
        self.cluster.apply(kueue.cluster_queue(self.cluster, gpus=16, flavors=["racked"]))
