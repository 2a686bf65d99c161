from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import ownerless_workload
from gpurepro.scenario import (
    Affected,
    Observation,
    Scenario,
    pages,
    remedy,
    running,
)

GATE = "FinishOrphanedWorkloads"


class OrphanHoldsQuota(Scenario):
    """A Job deleted with --cascade=orphan holds its quota for ever.

    The garbage collector strips the Workload's owner instead of deleting it, and nothing then marks it finished.
    """

    id = "kueue/orphan-holds-quota"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 1789)
    signs = (ownerless_workload,)
    affected = (
        Affected("kueue", "<0.16.9"),
        Affected("kueue", ">=0.17,<0.17.4"),
        Affected("kueue", "<0.18", unless_gate_on=GATE),
        Affected("kueue", ">=0.18", if_gate_off=GATE),
    )
    pins = {"kueue": "0.17.0"}
    confirm = ("kubectl get workloads -o custom-columns='NAME:.metadata.name,OWNER:.metadata.ownerReferences[*].name'",)
    hold_seconds = 5  # a fixed release passes through the same state

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)
        self.first = self.cluster.start(kueue.job("first", gpus=1))

    def trigger(self) -> None:
        self.cluster.delete(self.first, cascade="Orphan")
        self.cluster.create(kueue.job("second", gpus=1))

    def symptom(self) -> Observation:
        """An admitted Workload has no owner, and the next Job waits with `insufficient unused quota`."""
        return kueue.orphaned(self.cluster) & kueue.held(self.cluster, "second", "insufficient unused quota")

    def healthy(self) -> Observation:
        return running(self.cluster, "second")

    @remedy("Upgrade Kueue", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        """It frees the quota. The orphaned pod still runs, so delete that yourself."""
