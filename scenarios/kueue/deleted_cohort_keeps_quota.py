from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import borrows
from gpurepro.model.fields import items, word
from gpurepro.scenario import Affected, Observation, Scenario, pages, remedy, running
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.fields import cite

EXTRA = kueue.job("extra", gpus=1)


class DeletedCohortKeepsQuota(Scenario):
    """Jobs are admitted on the quota of a Cohort that has been deleted.

    Kueue keeps the sum of each Cohort's subtree, and does not work it out again when a child goes.
    """

    id = "kueue/deleted-cohort-keeps-quota"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 10797)
    affected = (Affected("kueue", "<0.16.7"), Affected("kueue", ">=0.17,<0.17.2"))
    requires = {"kueue": ">=0.15"}
    pins = {"kueue": "0.17.0"}
    confirm = ("kubectl get clusterqueues -o jsonpath='{.items[*].status.flavorsUsage}'  # borrowed, from nobody",)

    def arrange(self) -> None:
        self.cluster.create(kueue.cohort(self.cluster, "company"))
        self.cluster.create(kueue.cohort(self.cluster, "research", parent="company"))
        kueue.create_queue(self.cluster, gpus=1, cohort="research")
        self.cluster.start(kueue.job("training", gpus=1))

    def trigger(self) -> None:
        self.cluster.delete(EXTRA)
        retired = self.cluster.create(kueue.cohort(self.cluster, "retired", parent="company", gpus=4))
        self.cluster.await_rest()
        self.cluster.delete(retired)
        self.cluster.await_rest()
        self.cluster.create(EXTRA)

    def symptom(self) -> Observation:
        """A Job runs on borrowed quota, although nothing that is left in the tree has any to lend."""
        return kueue.admitted(self.cluster, "extra") & running(self.cluster, "extra")

    def healthy(self) -> Observation:
        return running(self.cluster, "training") & kueue.held(self.cluster, "extra", "insufficient")

    @remedy("Restart Kueue after the deletion", documented=False)
    def restart(self) -> None:
        """What was admitted keeps its quota, so submit that again."""
        self.cluster.restart(kueue.ADDON)
        self.cluster.resubmit(EXTRA)

    @remedy("Upgrade Kueue", upgrade={"kueue": "0.19.1"}, retrigger=True)
    def upgrade(self) -> None:
        self.cluster.resubmit(EXTRA)

    @sign()
    @staticmethod
    def borrows_from_nobody(case: Case) -> Iterator[Hit]:
        """Quota that was lowered by hand looks the same, so this is only a lead."""
        queues, cohorts = case.dump.of_kind("ClusterQueue"), case.dump.of_kind("Cohort")
        is_tree = any(word(each.obj, "spec", "parentName") for each in cohorts)
        if (
            is_tree
            and all(map(borrows, queues))
            and not any(items(each.obj, "spec", "resourceGroups") for each in cohorts)
        ):
            yield from (
                Hit(Basis.TOLD, (cite(each, "is borrowing, and nothing has quota to lend"),)) for each in queues
            )
