from gpurepro.objects import is_true
from gpurepro.scenario import (
    Check,
    NodePool,
    Observation,
    Scenario,
    blocks_drain,
    disruption_budget,
    drained,
    has_field,
    job,
    pages,
    remedy,
    running,
    wrong_remedy,
)
from gpurepro.signs import status_text
from gpurepro.signs.error_messages import About

BUDGET = About("PodDisruptionBudget", lambda found: is_true(found.obj, "DisruptionAllowed"), lambda row: False)
NO_SCALE = "does not implement the scale subresource"


class JobPdbBlocksDrain(Scenario):
    """A disruption budget with `maxUnavailable` lets none of a Job's pods go, so a drain never ends.

    To allow for a maximum, Kubernetes asks the pods' owner for its scale. A Job has none, and the budget then allows
    nothing.
    """

    id = "kubernetes/job-pdb-blocks-drain"
    source = pages.github("kubernetes/kubernetes", 129625)
    signs = (status_text(rf"jobs\.batch {NO_SCALE}", logged=NO_SCALE, about=BUDGET),)
    nodes = (NodePool(name="gpu", count=3, gpus=1),)
    confirm = (
        "kubectl get pdb  # ALLOWED DISRUPTIONS is 0",
        "kubectl get events --field-selector reason=CalculateExpectedPodCountFailed",
    )

    def arrange(self) -> None:
        self.cluster.start(job("training", pods=2, gpus=1), pods=2)
        self.budget = self.cluster.create(disruption_budget("training", maxUnavailable=1))
        self.node = self.cluster.pods("training")[0]["spec"]["nodeName"]

    def trigger(self) -> None:
        self.cluster.drain(self.node)

    def symptom(self) -> Observation:
        """Every eviction ends in `Cannot evict pod as it would violate the pod's disruption budget`."""
        return blocks_drain(self.cluster, "training")

    def healthy(self) -> Observation:
        return drained(self.cluster, self.node) & running(self.cluster, "training", pods=2)

    @remedy("Give the budget a whole-number `minAvailable` instead")
    def use_min_available(self) -> None:
        self.cluster.resubmit(disruption_budget("training", minAvailable=1))
        self.expect(lambda: ~self.symptom(), "the budget to allow an eviction")
        self.cluster.drain(self.node)

    @wrong_remedy("Raise `maxUnavailable`", because="no maximum can be worked out without a scale")
    def raise_the_maximum(self) -> Check:
        self.cluster.set_field(self.budget, "spec.maxUnavailable", 2)
        return lambda: has_field(self.cluster, self.budget, "spec.maxUnavailable", 2)
