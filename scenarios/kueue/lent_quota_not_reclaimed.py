from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.holds import Hold, holds
from gpurepro.addons.kueue.signs.objects import borrows, queue_of
from gpurepro.model.fields import number, word
from gpurepro.scenario import Check, Observation, Scenario, has_field, pages, remedy, running, wrong_remedy
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite

RECLAIM, WITHIN = "spec.preemption.reclaimWithinCohort", "spec.preemption.withinClusterQueue"


class LentQuotaNotReclaimed(Scenario):
    """A team waits for its own quota, which another queue of the cohort has borrowed.

    Idle quota is lent by default, and by default it is never taken back: `reclaimWithinCohort` is `Never`.
    """

    id = "kueue/lent-quota-not-reclaimed"
    needs = (kueue,)
    source = pages.kueue_docs("Cluster Queue, preemption", "concepts/cluster_queue/#preemption")
    confirm = ("kubectl get clusterqueues -o jsonpath='{.items[*].status.flavorsUsage}'  # see `borrowed`",)

    def arrange(self) -> None:
        for name in ("owner", "borrower"):
            kueue.create_queue(self.cluster, name, gpus=8, cohort="shared")
        for name in ("within-quota", "borrowing"):
            self.cluster.start(kueue.job(name, queue="borrower", gpus=8))

    def trigger(self) -> None:
        self.cluster.create(kueue.job("training", queue="owner", gpus=8))

    def symptom(self) -> Observation:
        """A Job in an empty queue says `insufficient unused quota for nvidia.com/gpu`, and nothing is preempted."""
        return kueue.held(self.cluster, "training", "insufficient unused quota for nvidia.com/gpu")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Set `reclaimWithinCohort: Any` on the queue that lends")
    def reclaim_any(self) -> None:
        self.cluster.set_field(kueue.cluster_queue(self.cluster, "owner"), RECLAIM, "Any")

    @wrong_remedy("Set `reclaimWithinCohort: LowerPriority`", because="the borrower's Jobs have the same priority")
    def reclaim_lower(self) -> Check:
        queue = self.cluster.set_field(kueue.cluster_queue(self.cluster, "owner"), RECLAIM, "LowerPriority")
        return lambda: has_field(self.cluster, queue, RECLAIM, "LowerPriority")

    @wrong_remedy("Set `withinClusterQueue`", because="what holds the quota is in another queue")
    def preempt_within(self) -> Check:
        queue = self.cluster.set_field(kueue.cluster_queue(self.cluster, "owner"), WITHIN, "LowerPriority")
        return lambda: has_field(self.cluster, queue, WITHIN, "LowerPriority")

    @sign()
    @staticmethod
    def idle_lender(case: Case) -> Iterator[Hit]:
        borrowers = {
            word(each.obj, "spec", "cohortName"): each for each in case.dump.of_kind("ClusterQueue") if borrows(each)
        }
        for workload in filter(None, (each.complaint.found for each in case.once(holds) if each.why is Hold.IN_USE)):
            queue = case.named("ClusterQueue", "", queue_of(case, workload))
            is_idle = queue and number(queue.obj, "status", "reservingWorkloads", default=1) == 0
            if queue and is_idle and (borrower := borrowers.get(word(queue.obj, "spec", "cohortName"))):
                yield shown(workload, f"waits in {queue.name}, which runs nothing", cite(borrower, "is borrowing"))
