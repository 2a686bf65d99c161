from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import Hold, held_for
from gpurepro.scenario import (
    Observation,
    Scenario,
    pages,
    remedy,
    running,
)


class ResourceNotCovered(Scenario):
    """A workload waits because it asks for a resource that its queue does not cover.

    Kueue needs quota for everything that a pod requests. A ClusterQueue that lists only GPUs refuses a Job that
    also asks for CPU, however many GPUs are free.
    """

    id = "kueue/resource-not-covered"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    leads_to = ("resource-not-covered",)
    signs = (held_for(Hold.NOT_COVERED),)
    confirm = (
        "kubectl get workloads -o yaml  # status.conditions",
        "kubectl get clusterqueues -o jsonpath='{.items[*].spec.resourceGroups[*].coveredResources}'",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)

    def trigger(self) -> None:
        self.cluster.create(kueue.job("training", gpus=1, resources={"cpu": 2}))

    def symptom(self) -> Observation:
        """The Job has no pod, and its Workload says `resource NAME unavailable in ClusterQueue`."""
        return kueue.held(self.cluster, "training", "resource cpu unavailable in ClusterQueue")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Cover the resource in the ClusterQueue, with a quota")
    def cover_it(self) -> None:
        self.cluster.apply(kueue.cluster_queue(self.cluster, gpus=1, quota={"cpu": 8}))
