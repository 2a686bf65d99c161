from collections.abc import Iterator

from gpurepro.addons import lws
from gpurepro.model.fields import mapping, number, word
from gpurepro.scenario import (
    NodePool,
    Observation,
    Scenario,
    blocks_drain,
    disruption_budget,
    drained,
    pages,
    remedy,
    running,
)
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite


class PdbWedgesDrain(Scenario):
    """One eviction takes down a whole LeaderWorkerSet group, and its budget then blocks every further drain.

    A budget counts pods, and LWS restarts a group when one of its pods goes. Where the group no longer fits, the set
    stays below the budget's minimum for good.
    """

    id = "lws/pdb-wedges-drain"
    needs = (lws,)
    source = pages.github("pdb-operator/pdb-operator", 81)
    nodes = (NodePool(name="gpu", count=4, gpus=1),)
    confirm = ("kubectl get pdb  # ALLOWED DISRUPTIONS is 0", "kubectl get pods -o wide")

    def arrange(self) -> None:
        self.cluster.start(lws.leader_worker_set("serving", groups=2, size=2, gpus=1), pods=4)
        self.cluster.create(disruption_budget("serving", minAvailable=3))
        pods = {each["metadata"]["name"]: each["spec"]["nodeName"] for each in self.cluster.pods("serving")}
        self.leaders, self.workers = pods["serving-0"], pods["serving-0-1"]

    def trigger(self) -> None:
        self.cluster.drain(self.leaders)
        self.cluster.await_rest()
        self.cluster.drain(self.workers)

    def symptom(self) -> Observation:
        """The first drain restarts both pods of a group. The second ends in `Cannot evict pod`, again and again."""
        return blocks_drain(self.cluster, "serving")

    def healthy(self) -> Observation:
        return drained(self.cluster, self.workers) & running(self.cluster, "serving", pods=2)

    @remedy("Count the budget in whole groups")
    def budget_whole_groups(self) -> None:
        self.cluster.resubmit(disruption_budget("serving", minAvailable=2))
        self.expect(lambda: ~self.symptom(), "the budget to allow an eviction")
        self.cluster.drain(self.workers)

    @sign()
    @staticmethod
    def budget_splits_a_group(case: Case) -> Iterator[Hit]:
        for budget in case.dump.of_kind("PodDisruptionBudget"):
            selector = mapping(budget.obj, "spec", "selector", "matchLabels")
            is_spent = number(budget.obj, "status", "disruptionsAllowed", default=1) == 0
            for found in case.dump.of_kind("LeaderWorkerSet") if selector and is_spent else ():
                group = mapping(found.obj, "spec", "leaderWorkerTemplate")
                labels = mapping(group, "workerTemplate", "metadata", "labels") | {f"{lws.PREFIX}/name": found.name}
                is_its = found.namespace == budget.namespace and all(
                    word(labels, key) == value for key, value in selector.items()
                )
                if is_its and number(budget.obj, "status", "desiredHealthy") % max(1, size := number(group, "size")):
                    yield shown(budget, "allows no eviction", cite(found, f"restarts {size} pods at a time"))
