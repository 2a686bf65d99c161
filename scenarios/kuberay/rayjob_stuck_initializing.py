from collections.abc import Iterator

from gpurepro.addons import kuberay
from gpurepro.addons.kuberay.signs import unplaced_pods
from gpurepro.model.fields import word
from gpurepro.scenario import GPU, NodePool, Observation, Scenario, has_field, pages, pending, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite

TRAINING = kuberay.ray_job("training", workers=3, gpus=1)


class RayjobStuckInitializing(Scenario):
    """A RayJob stays `Initializing` for ever, while the workers that fit hold their GPUs.

    KubeRay submits the job only once every worker is ready, and by default it waits for that without end.
    """

    id = "kuberay/rayjob-stuck-initializing"
    needs = (kuberay,)
    source = pages.github("ray-project/kuberay", 533)
    pins = {"kuberay": "1.7.0"}
    nodes = (NodePool(name="gpu", count=2, gpus=1),)
    confirm = ("kubectl get rayjobs", "kubectl get pods  # a worker is Pending")

    def trigger(self) -> None:
        self.cluster.create(TRAINING)

    def symptom(self) -> Observation:
        """`jobDeploymentStatus` is `Initializing`. The head and two workers run, and the third is Pending."""
        waits = has_field(self.cluster, TRAINING, "status.jobDeploymentStatus", "Initializing")
        return (
            waits & running(self.cluster, "training", pods=3) & pending(self.cluster, "training", f"Insufficient {GPU}")
        )

    def healthy(self) -> Observation:
        return has_field(self.cluster, TRAINING, "status.jobDeploymentStatus", "Running") & running(
            self.cluster, "training", pods=5
        )

    @remedy("Add a node")
    def add_a_node(self) -> None:
        """From KubeRay 1.6, `preRunningDeadlineSeconds` bounds the wait."""
        self.cluster.add_nodes(NodePool(name="added", gpus=1))

    @sign()
    @staticmethod
    def waits_for_a_worker(case: Case) -> Iterator[Hit]:
        for found in case.dump.of_kind("RayJob"):
            if word(found.obj, "status", "jobDeploymentStatus") == "Initializing":
                for pod in unplaced_pods(case, found, word(found.obj, "status", "rayClusterName")):
                    yield shown(pod, "has no node", cite(found, "is Initializing"))
