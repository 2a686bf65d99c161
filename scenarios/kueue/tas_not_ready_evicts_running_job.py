from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import WORKLOAD
from gpurepro.scenario import Affected, NodePool, Observation, Scenario, pages, prevention, running
from gpurepro.signs import status_text

NO_REPLACEMENT = "there was no replacement for unhealthy node"
GATE = "TASReplaceNodeDueToNotReadyOverFixedTime"


class TasNotReadyEvictsRunningJob(Scenario):
    """A whole Job is evicted because one of its nodes is not ready for 30 s, while its pods still run.

    Kueue gives a node 30 s, where Kubernetes gives its pods 300. If the Job's rack has no spare node, it evicts the
    Job.
    """

    id = "kueue/tas-not-ready-evicts-running-job"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 13043)
    signs = (status_text(NO_REPLACEMENT, logged=NO_REPLACEMENT, about=WORKLOAD),)
    affected = (
        Affected("kueue", "<0.17.8 or >=0.18,<0.18.4"),
        Affected("kueue", ">=0.17.8,<0.18 or >=0.18.4,<0.19", unless_gate_off=GATE),
        Affected("kueue", ">=0.19", if_gate_on=GATE),
    )
    requires = {"kueue": ">=0.15"}
    pins = {"kueue": "0.17.0"}
    nodes = (NodePool(name="gpu", count=2, gpu="A100", racks=1), NodePool(name="cpu", count=2))
    confirm = ("kubectl describe workloads  # Evicted, NodeFailures", "kubectl get nodes")
    modelled = ("The silent node: its conditions are written as the node controller would, dated a minute back.",)

    def arrange(self) -> None:
        kueue.create_topology(self.cluster)
        kueue.create_queue(self.cluster, gpus=16)
        self.cluster.start(kueue.job("training", pods=2, gpus=8, pod_annotations=kueue.ONE_RACK), pods=2)

    def trigger(self) -> None:
        self.cluster.lose_node("gpu-0", seconds_ago=60)

    def symptom(self) -> Observation:
        """The Workload is evicted with the reason `NodeFailures`, and the pods on healthy nodes are stopped too."""
        return kueue.workload_says(self.cluster, "training", "Evicted", "True", NO_REPLACEMENT)

    def healthy(self) -> Observation:
        return kueue.admitted(self.cluster, "training") & running(self.cluster, "training")

    @prevention("Upgrade Kueue", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        """It waits for the pod to end. From 0.17.8 and 0.18.4, turning off the gate
        `TASReplaceNodeDueToNotReadyOverFixedTime` does the same."""
