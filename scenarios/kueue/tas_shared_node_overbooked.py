from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.overbooking import overbooked
from gpurepro.scenario import Affected, NodePool, Observation, Scenario, pages, pending, remedy, running
from gpurepro.signs import Case, Hit, shown, sign

GATE = "TASHandleOverlappingFlavors"
SECOND = kueue.job("second", queue="spot", gpus=8, pod_annotations=kueue.ONE_RACK)


class TasSharedNodeOverbooked(Scenario):
    """Two flavors that select the same nodes are both given the same node.

    Kueue counts a node's use for each flavor apart, so a node that is full through one looks empty through the other.
    """

    id = "kueue/tas-shared-node-overbooked"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 10659)
    affected = (
        Affected("kueue", "<0.16.9"),
        Affected("kueue", ">=0.17,<0.17.4"),
        Affected("kueue", "<0.18", unless_gate_on=GATE),
        Affected("kueue", ">=0.18", if_gate_off=GATE),
    )
    requires = {"kueue": ">=0.15"}
    pins = {"kueue": "0.17.0"}
    nodes = (NodePool(name="gpu", count=2, gpu="A100", racks=1),)
    confirm = ("kubectl get pods -o custom-columns=NAME:.metadata.name,SENT_TO:.spec.nodeSelector,ON:.spec.nodeName",)

    def arrange(self) -> None:
        for name in ("reserved", "spot"):
            kueue.create_topology(self.cluster, name)
            kueue.create_queue(self.cluster, name, gpus=8, flavors=[name])
        self.cluster.start(kueue.job("first", queue="reserved", gpus=8, pod_annotations=kueue.ONE_RACK))

    def trigger(self) -> None:
        self.cluster.create(SECOND)

    def symptom(self) -> Observation:
        """An admitted pod is Pending with `Insufficient nvidia.com/gpu`, tied to a full node beside an empty one."""
        return kueue.admitted(self.cluster, "second") & pending(self.cluster, "second", "Insufficient nvidia.com/gpu")

    def healthy(self) -> Observation:
        return running(self.cluster, "first") & running(self.cluster, "second")

    @remedy("Upgrade Kueue, and submit the Job again", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        self.cluster.resubmit(SECOND)

    @sign()
    @staticmethod
    def through_another_flavor(case: Case) -> Iterator[Hit]:
        for each in overbooked(case):
            if each.flavor and each.other_flavors - {each.flavor, ""}:
                yield shown(each.pod, f"was sent to {each.node}, which work of another flavor fills")
