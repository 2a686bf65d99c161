from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import CLUSTER_QUEUE
from gpurepro.scenario import NodePool, Observation, Scenario, pages, remedy, running
from gpurepro.signs import status_text


class TasTopologyMissing(Scenario):
    """A ClusterQueue admits nothing because its flavor names a Topology that does not exist.

    The API server takes a flavor whatever Topology it names. Its queues are inactive until that is there.
    """

    id = "kueue/tas-topology-missing"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 3645)
    signs = (
        status_text(r"there is no Topology \S+ for TAS flavor", logged="there is no Topology", about=CLUSTER_QUEUE),
    )
    requires = {"kueue": ">=0.15"}
    nodes = (NodePool(name="gpu", gpu="A100", racks=1),)
    confirm = ("kubectl get clusterqueues -o jsonpath='{.items[*].status.conditions}'", "kubectl get topologies")

    def trigger(self) -> None:
        self.cluster.create(kueue.topology_flavor(self.cluster))
        self.cluster.create(kueue.cluster_queue(self.cluster))
        self.cluster.create(kueue.local_queue(self.cluster))
        self.cluster.create(kueue.job("training", gpus=1))

    def symptom(self) -> Observation:
        """The ClusterQueue is `Active=False` with the reason `TopologyNotFound`, and its Jobs stay suspended."""
        return kueue.inactive(self.cluster, "TopologyNotFound") & kueue.held(self.cluster, "training", "inactive")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Create the Topology")
    def create_topology(self) -> None:
        self.cluster.create(kueue.topology(self.cluster))
