from collections.abc import Iterator

from gpurepro.addons import kuberay
from gpurepro.addons.kuberay.signs import unplaced_pods
from gpurepro.model.fields import word
from gpurepro.objects import is_true
from gpurepro.scenario import GPU, Capability, NodePool, Observation, Scenario, has_condition, pages, pending, remedy
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite

SERVING = kuberay.ray_service("serving", gpus=1)


class RayserviceUpdateNeedsGpus(Scenario):
    """An update of a RayService never ends on a cluster whose GPUs the service already holds.

    KubeRay starts a whole second RayCluster, and removes the first only once the second serves.
    """

    id = "kuberay/rayservice-update-needs-gpus"
    needs = (kuberay,)
    source = pages.github("ray-project/kuberay", 4239)
    requires = {"kuberay": ">=1.3"}
    pins = {"kuberay": "1.7.0"}
    nodes = (NodePool(name="gpu", gpus=1),)
    capabilities = (Capability.SCRIPT,)
    confirm = ("kubectl get rayclusters  # two of them", "kubectl get pods  # the new one's workers are Pending")
    modelled = ("Ray's dashboard: a Serve application runs once its cluster's workers do.",)

    def arrange(self) -> None:
        self.cluster.apply(SERVING)
        self.expect(self.healthy, "the service to be ready")

    def trigger(self) -> None:
        self.cluster.apply(kuberay.ray_service("serving", gpus=1, image="registry.example/model:2"))
        self.expect(lambda: has_condition(self.cluster, SERVING, "UpgradeInProgress", "True"), "the update to begin")

    def symptom(self) -> Observation:
        """`UpgradeInProgress` stays True, and the new cluster's worker says `Insufficient nvidia.com/gpu`."""
        return has_condition(self.cluster, SERVING, "UpgradeInProgress", "True") & pending(
            self.cluster, "serving", f"Insufficient {GPU}"
        )

    def healthy(self) -> Observation:
        return has_condition(self.cluster, SERVING, "Ready", "True") & has_condition(
            self.cluster, SERVING, "UpgradeInProgress", "False"
        )

    @remedy("Have GPUs for both clusters")
    def add_a_node(self) -> None:
        self.cluster.add_nodes(NodePool(name="added", gpus=1))

    @sign()
    @staticmethod
    def new_cluster_has_no_room(case: Case) -> Iterator[Hit]:
        for found in (each for each in case.dump.of_kind("RayService") if is_true(each.obj, "UpgradeInProgress")):
            for pod in unplaced_pods(case, found, word(found.obj, "status", "pendingServiceStatus", "rayClusterName")):
                yield shown(pod, "has no node", cite(found, "is being updated"))
