from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import holds_quota, workloads
from gpurepro.model.fields import items, mapping
from gpurepro.scenario import (
    Affected,
    Check,
    NodePool,
    Observation,
    Scenario,
    gpu_claim,
    pages,
    remedy,
    running,
    wrong_remedy,
)
from gpurepro.signs import Case, Hit, shown, sign

GATES = ("KueueDRAIntegration", "KueueDRARejectWorkloadsWhenDRADisabled")
DEPENDENT_GATES = ("KueueDRAIntegrationExtendedResource", "KueueDRAIntegrationPartitionableDevices")
JOBS = [kueue.job(name, claim="one-gpu") for name in ("first", "second")]


class ClaimsBypassQuota(Scenario):
    """Jobs that take their GPUs through DRA are all admitted, whatever the queue's quota.

    With its DRA support off, as it is by default, Kueue sees no request in a ResourceClaimTemplate, and charges
    nothing.
    """

    id = "dra/claims-bypass-quota"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 10504)
    affected = (
        Affected("kueue", "<0.18", unless_gate_on="DynamicResourceAllocation"),
        Affected("kueue", ">=0.18,<0.19", if_gate_off=GATES),
        Affected("kueue", ">=0.19", if_gate_off=(*GATES, *DEPENDENT_GATES)),
    )
    requires = {"kubernetes": ">=1.34", "kueue": ">=0.15"}
    pins = {"kueue": "0.17.0"}
    nodes = (NodePool(name="gpu", gpu="H100", dra=True),)
    confirm = ("kubectl get resourceclaims  # allocated", "kubectl get clusterqueues -o yaml  # no GPU in use")

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)
        self.cluster.create(gpu_claim("one-gpu"))

    def trigger(self) -> None:
        kueue.submit_in_order(self.cluster, *JOBS)

    def symptom(self) -> Observation:
        """Two Jobs run on a GPU each in a queue with quota for one, and the queue shows none in use."""
        return running(self.cluster, "first") & running(self.cluster, "second")

    def healthy(self) -> Observation:
        """It is counted, or else refused."""
        return kueue.held(self.cluster, "second", "insufficient unused quota|unavailable in|not mapped|not enabled")

    @remedy(
        "Upgrade Kueue, and map the DeviceClass to a resource", upgrade={"kueue": "0.19.1", **kueue.GPU_CLAIMS_COUNTED}
    )
    def upgrade(self) -> None:
        self.cluster.delete(*JOBS)
        self.cluster.start(JOBS[0])
        self.cluster.create(JOBS[1])

    @wrong_remedy(
        "Map the DeviceClass, and do nothing else",
        because="this release reads the mapping only with its DRA gate on",
        upgrade=kueue.GPU_CLAIMS_COUNTED,
    )
    def map_only(self) -> Check:
        for each in JOBS:
            self.cluster.resubmit(each)
        return lambda: kueue.rolled_out(self.cluster)

    @sign()
    @staticmethod
    def admitted_for_nothing(case: Case) -> Iterator[Hit]:
        for workload in filter(holds_quota, workloads(case)):
            charged = mapping(workload.obj, "status", "admission", "podSetAssignments", 0, "resourceUsage")
            claims = items(workload.obj, "spec", "podSets", 0, "template", "spec", "resourceClaims")
            if claims and not workload.partial and charged.keys() <= {"cpu", "memory", "pods", "ephemeral-storage"}:
                yield shown(workload, "claims devices, and is charged for none")
