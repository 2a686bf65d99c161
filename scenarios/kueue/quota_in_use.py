from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import Hold, held_for, queue_is_full
from gpurepro.scenario import Observation, Scenario, pages, pending, remedy, running


class QuotaInUse(Scenario):
    """A workload waits while others hold its queue's quota.

    Nothing is broken. The request fits the ClusterQueue's quota but not what is left of it, so Kueue holds the
    work back until enough is released.
    """

    id = "kueue/quota-in-use"
    needs = (kueue,)
    source = pages.PENDING_GPU_WORKLOADS
    leads_to = ("quota-in-use",)
    signs = (held_for(Hold.IN_USE), queue_is_full)
    setup = {"kueue.config.integrations.frameworks": ["batch/job", "pod"]}
    confirm = (
        "kubectl get localqueue -A  # pending and admitted counts",
        "kubectl get workloads -A  # ADMITTED is empty",
        "kubectl get workloads -A -o jsonpath='{.items[*].status.conditions}'",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=2)
        self.cluster.start(kueue.job("first", gpus=2))

    def trigger(self) -> None:
        self.cluster.create(kueue.job("second", gpus=1))
        self.cluster.create(kueue.pod("notebook", gpus=1))

    def symptom(self) -> Observation:
        """The Job has no pod, and its Workload says `insufficient unused quota`. A plain Pod is `SchedulingGated`."""
        held = kueue.held(self.cluster, "second", "insufficient unused quota for nvidia.com/gpu")
        return held & pending(self.cluster, "notebook", "SchedulingGated")

    def healthy(self) -> Observation:
        return running(self.cluster, "second") & running(self.cluster, "notebook")

    @remedy("Let the Job that holds the quota finish")
    def finish_first(self) -> None:
        self.cluster.finish("first")
