from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import passed_by_later_work
from gpurepro.scenario import (
    Observation,
    Scenario,
    pages,
    remedy,
    running,
)

EARLIER, LATER = kueue.job("earlier", gpus=2), kueue.job("later", gpus=1)
# The cycle that it loses gives the first reason. The next gives the second at once, and that write can be lost.
LOST = "no longer fits after processing another workload|insufficient unused quota"


class AdmittedOutOfOrder(Scenario):
    """A later workload starts while an earlier one still waits.

    By default a queue is BestEffortFIFO: a Job that does not fit is passed by any that does. Between the queues of a
    cohort, fair sharing also puts the queue that has borrowed least first, whatever the Jobs' ages.
    """

    id = "kueue/admitted-out-of-order"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    leads_to = ("quota-in-use", "queue-order")
    signs = (passed_by_later_work,)
    setup = {"kueue.config.fairSharing": kueue.fair_sharing}
    confirm = (
        "kubectl get workloads -o custom-columns=NAME:.metadata.name,PRIORITY:.spec.priority",
        "kubectl get clusterqueues -o yaml  # queueingStrategy, fairSharing and preemption",
        "kubectl get --raw /apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/team/pendingworkloads",
    )

    def arrange(self) -> None:
        self.show_fair_sharing()
        kueue.create_queue(self.cluster, gpus=2)
        self.cluster.start(kueue.job("running", gpus=1))

    def trigger(self) -> None:
        kueue.submit_in_order(self.cluster, EARLIER, LATER)

    def symptom(self) -> Observation:
        """A small Job runs, and the Visibility API still lists a larger, older one as waiting."""
        return running(self.cluster, "later") & kueue.pending_order(self.cluster, "earlier")

    def healthy(self) -> Observation:
        return running(self.cluster, "earlier") & kueue.pending_order(self.cluster, "later")

    @remedy("Set queueingStrategy: StrictFIFO", documented=False)
    def strict_fifo(self) -> None:
        """GPUs then stay idle while the oldest Job waits for enough of them."""
        self.cluster.apply(kueue.cluster_queue(self.cluster, gpus=2, queueingStrategy="StrictFIFO"))
        self.cluster.delete(EARLIER, LATER)  # a Job that was set aside returns to the queue's head a moment late
        self.cluster.settle()
        kueue.submit_in_order(self.cluster, EARLIER)
        self.cluster.await_next_second()
        self.cluster.create(LATER)
        self.expect(lambda: kueue.pending_order(self.cluster, "earlier", "later"), "both Jobs to wait, in order")
        self.cluster.settle()
        self.cluster.finish("running")

    def show_fair_sharing(self) -> None:
        for queue, gpus in (("lender", 2), ("busy", 0), ("idle", 0)):
            kueue.create_queue(self.cluster, queue, gpus=gpus, cohort="shared")
        for name in ("busy-1", "busy-2"):
            self.cluster.start(kueue.job(name, gpus=1, queue="busy"))
        older = kueue.job("older", gpus=1, queue="busy")
        kueue.submit_in_order(self.cluster, older, kueue.job("newer", gpus=1, queue="idle"))
        self.cluster.finish("busy-1")
        self.expect(lambda: running(self.cluster, "newer") & kueue.held(self.cluster, "older", LOST), "fair sharing")
        self.cluster.delete(older)
