from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import local_queue_status_outgrown
from gpurepro.scenario import (
    Affected,
    Observation,
    Scenario,
    logged,
    pages,
    remedy,
    running,
)

FLAVORS = [f"gpu-{number}" for number in range(17)]


class LocalQueueStatusFrozen(Scenario):
    """A LocalQueue's status stops changing once its ClusterQueue has 17 flavors.

    A ClusterQueue may have 64 flavors, but the LocalQueue's status, which lists them all, may hold only 16. The API
    server rejects every update.
    """

    id = "kueue/localqueue-status-frozen"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 12079)
    signs = (local_queue_status_outgrown,)
    affected = (Affected("kueue", ">=0.14,<0.17.5"), Affected("kueue", ">=0.18,<0.18.1"))
    requires = {"kueue": ">=0.14"}
    pins = {"kueue": "0.17.0"}
    confirm = (
        "kubectl get localqueues,workloads  # the counts disagree",
        "kubectl -n kueue-system logs deployment/kueue-controller-manager | grep 'Too many'",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, flavors=FLAVORS[:16])

    def trigger(self) -> None:
        self.cluster.create(kueue.flavor(self.cluster, FLAVORS[16]))
        self.cluster.apply(kueue.cluster_queue(self.cluster, flavors=FLAVORS))
        self.cluster.settle()
        self.cluster.start(kueue.job("training", gpus=1))

    def symptom(self) -> Observation:
        """Jobs run, and the LocalQueue does not count them. Kueue logs `Too many: 17: must have at most 16 items`."""
        return kueue.counts_admitted(self.cluster, 0) & logged(
            self.cluster, "kueue", "Too many: 17: must have at most 16"
        )

    def healthy(self) -> Observation:
        return kueue.counts_admitted(self.cluster, 1) & running(self.cluster, "training")

    @remedy("Upgrade Kueue", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        """The fix is in the CRDs, so apply those too."""
