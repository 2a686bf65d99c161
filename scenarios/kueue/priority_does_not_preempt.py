from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import behind_lower_priority
from gpurepro.scenario import (
    Check,
    Observation,
    Scenario,
    pages,
    remedy,
    running,
    wrong_remedy,
)


class PriorityDoesNotPreempt(Scenario):
    """A high-priority workload waits behind a low-priority one.

    Priority only orders the Jobs that wait. A ClusterQueue evicts nothing unless its preemption policy says so, and
    that is `Never` by default.
    """

    id = "kueue/priority-does-not-preempt"
    needs = (kueue,)
    source = pages.PENDING_GPU_WORKLOADS
    leads_to = ("quota-in-use", "queue-order")
    signs = (behind_lower_priority,)
    confirm = (
        "kubectl get workloads -o custom-columns=NAME:.metadata.name,PRIORITY:.spec.priority",
        "kubectl get clusterqueues -o jsonpath='{.items[*].spec.preemption}'",
    )

    def arrange(self) -> None:
        for name, value in (("low", 10), ("high", 100), ("highest", 1000)):
            self.cluster.create(kueue.priority_class(self.cluster, name, value))
        kueue.create_queue(self.cluster, gpus=1)
        self.cluster.start(kueue.job("background", gpus=1, priority="low"))

    def trigger(self) -> None:
        self.cluster.create(kueue.job("urgent", gpus=1, priority="high"))

    def symptom(self) -> Observation:
        """The urgent Job's Workload says `insufficient unused quota`, and the other Job keeps running."""
        return kueue.held(self.cluster, "urgent", "insufficient unused quota") & running(self.cluster, "background")

    def healthy(self) -> Observation:
        return running(self.cluster, "urgent") & ~running(self.cluster, "background")

    @remedy("Also set preemption.withinClusterQueue: LowerPriority", documented=False)
    def allow_preemption(self) -> None:
        self.cluster.apply(kueue.cluster_queue(self.cluster, preemption={"withinClusterQueue": "LowerPriority"}))

    @wrong_remedy("Only set the priority-class label", because="No priority is high enough while the policy is Never.")
    def label_alone(self) -> Check:
        self.cluster.resubmit(kueue.job("urgent", gpus=1, priority="highest"))
        return lambda: kueue.has_priority(self.cluster, "urgent", 1000)
