from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import held_by_removed_taint
from gpurepro.scenario import (
    Affected,
    Observation,
    Scenario,
    pages,
    remedy,
    running,
)


class FlavorChangeNotRetried(Scenario):
    """A workload still waits after the flavor that refused it is mended.

    Kueue parks a Workload that fits no flavor, and an edit of a flavor does not make it look again. Any restart of
    Kueue, or an edit of the ClusterQueue, does.
    """

    id = "kueue/flavor-change-not-retried"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 13670)
    leads_to = ("flavor-mismatch",)
    signs = (held_by_removed_taint,)
    affected = (Affected("kueue", "<0.18.5"), Affected("kueue", ">=0.19,<0.19.1"))
    pins = {"kueue": "0.17.0"}
    confirm = ("kubectl describe workloads", "kubectl get resourceflavors -o yaml  # the taint is gone")
    hold_seconds = 5  # a fixed release takes about a second to look again

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)

    def trigger(self) -> None:
        self.cluster.apply(kueue.flavor(self.cluster, taint="reserved"))
        self.cluster.settle()
        self.cluster.resubmit(kueue.job("training", gpus=1))
        self.expect(self.symptom, "the flavor's taint to refuse the Job")
        self.cluster.settle()
        for _ in range(2):  # Kueue batches its retries by the second, so a whole one has to pass
            self.cluster.await_next_second()
        self.cluster.apply(kueue.flavor(self.cluster))

    def symptom(self) -> Observation:
        """The Workload says `untolerated taint ... in flavor NAME`, of a flavor that has no such taint."""
        return kueue.held(self.cluster, "training", "untolerated taint .* in flavor")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Upgrade Kueue", upgrade={"kueue": "0.19.1"}, retrigger=True)
    def upgrade(self) -> None:
        """The restart alone frees the Job; the new release also follows later edits."""
