from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.overbooking import overbooked
from gpurepro.objects import Obj
from gpurepro.scenario import Affected, NodePool, Observation, Scenario, pages, pending, remedy, running
from gpurepro.signs import Case, Hit, shown, sign

RDMA = "rdma/hca"


def training(name: str) -> Obj:
    return kueue.job(name, gpus=1, resources={RDMA: 1}, pod_annotations=kueue.ONE_RACK)


class TasExcludedResourceOverbooked(Scenario):
    """Two Jobs are sent to one node that has an RDMA device for only one of them.

    Kueue keeps a node's use by what it has charged, and a resource in `excludeResourcePrefixes` is never charged.
    """

    id = "kueue/tas-excluded-resource-overbooked"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 12005)
    affected = (Affected("kueue", "<0.17.5"), Affected("kueue", ">=0.18,<0.18.1"))
    requires = {"kueue": ">=0.15"}
    pins = {"kueue": "0.17.0"}
    setup = {"kueue.config.resources.excludeResourcePrefixes": ["rdma/"]}
    nodes = (NodePool(name="gpu", count=2, gpu="A100", racks=1, resources={RDMA: "1"}),)
    confirm = ("kubectl get pods -o custom-columns=NAME:.metadata.name,SENT_TO:.spec.nodeSelector,ON:.spec.nodeName",)

    def arrange(self) -> None:
        kueue.create_topology(self.cluster)
        kueue.create_queue(self.cluster, gpus=16)
        self.cluster.start(training("first"))

    def trigger(self) -> None:
        self.cluster.create(training("second"))

    def symptom(self) -> Observation:
        """An admitted pod is Pending with `Insufficient` of the excluded resource, beside a node that has it free."""
        return kueue.admitted(self.cluster, "second") & pending(self.cluster, "second", f"Insufficient {RDMA}")

    def healthy(self) -> Observation:
        return running(self.cluster, "first") & running(self.cluster, "second")

    @remedy("Upgrade Kueue, and submit the Job again", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        self.cluster.resubmit(training("second"))

    @sign()
    @staticmethod
    def never_charged(case: Case) -> Iterator[Hit]:
        for each in overbooked(case):
            if not each.flavor:
                yield shown(each.pod, f"was sent to {each.node}, whose {each.resource} Kueue does not count")
