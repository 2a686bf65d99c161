from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.model.fields import word
from gpurepro.scenario import Observation, Scenario, pages, remedy, running
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.fields import cite

PARENT = "spec.parentName"


class CohortCycleStopsAdmission(Scenario):
    """No queue of a cohort tree admits anything once two Cohorts name each other as parent.

    The API server takes each Cohort by itself, so it cannot refuse the cycle. Kueue then passes over every
    ClusterQueue in that tree, even for work that fits in its own quota.
    """

    id = "kueue/cohort-cycle-stops-admission"
    needs = (kueue,)
    source = pages.kueue_docs("API reference, CohortSpec", "reference/kueue.v1beta2/#kueue-x-k8s-io-v1beta2-CohortSpec")
    requires = {"kueue": ">=0.15"}
    confirm = (f"kubectl get cohorts -o custom-columns=NAME:.metadata.name,PARENT:.{PARENT}",)

    def arrange(self) -> None:
        self.cluster.create(kueue.cohort(self.cluster, "company"))
        self.cluster.create(kueue.cohort(self.cluster, "research", parent="company"))
        kueue.create_queue(self.cluster, gpus=1, cohort="research")

    def trigger(self) -> None:
        self.cluster.set_field(kueue.cohort(self.cluster, "company"), PARENT, "research")
        self.cluster.await_rest()
        self.cluster.create(kueue.job("training", gpus=1))

    def symptom(self) -> Observation:
        """A Job in an empty queue stays suspended, and its Workload says that the ClusterQueue `is inactive`."""
        return kueue.held(self.cluster, "training", "is inactive")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Take the parent off the Cohort that is meant to be the root")
    def break_the_cycle(self) -> None:
        """If the tree had admitted work, restart Kueue too: 0.19.1 then hangs for every queue (kueue#12529)."""
        self.cluster.set_field(kueue.cohort(self.cluster, "company"), PARENT, None)

    @sign()
    @staticmethod
    def own_ancestor(case: Case) -> Iterator[Hit]:
        cohorts = case.dump.of_kind("Cohort")
        parents = {each.name: word(each.obj, "spec", "parentName") for each in cohorts}
        while leaves := parents.keys() - parents.values():
            parents = {name: parent for name, parent in parents.items() if name not in leaves}
        if in_a_cycle := [cite(each, "is its own ancestor") for each in cohorts if each.name in parents]:
            yield Hit(Basis.SHOWN, tuple(in_a_cycle), explains=True)
