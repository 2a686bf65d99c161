from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import flavor_not_found
from gpurepro.scenario import Observation, Scenario, pages, remedy, running


class MissingFlavor(Scenario):
    """A ClusterQueue admits nothing because one of its flavors does not exist.

    The API server accepts a ClusterQueue whatever flavors it names. Kueue keeps it inactive until every one of
    them exists as a ResourceFlavor of exactly that name.
    """

    id = "kueue/missing-flavor"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    signs = (flavor_not_found,)
    confirm = (
        "kubectl get clusterqueues -o jsonpath='{.items[*].status.conditions}'",
        "kubectl get resourceflavors  # compare with the names in that message",
    )

    def arrange(self) -> None:
        self.cluster.create(kueue.flavor(self.cluster, "on-demand"))

    def trigger(self) -> None:
        self.cluster.create(kueue.cluster_queue(self.cluster, flavors=["on-demand", "spot"]))
        self.cluster.create(kueue.local_queue(self.cluster))
        self.cluster.create(kueue.job("training", gpus=1))

    def symptom(self) -> Observation:
        """The ClusterQueue is `Active=False` with the reason `FlavorNotFound`, and its Jobs stay suspended."""
        return kueue.inactive(self.cluster, "FlavorNotFound") & kueue.held(self.cluster, "training", "inactive")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Create the missing ResourceFlavor")
    def create_flavor(self) -> None:
        self.cluster.create(kueue.flavor(self.cluster, "spot"))

    @remedy("Name only flavors that exist")
    def correct_reference(self) -> None:
        self.cluster.apply(kueue.cluster_queue(self.cluster, flavors=["on-demand"]))
