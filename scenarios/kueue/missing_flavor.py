from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import CLUSTER_QUEUE, WAITING, WORKLOAD, flavors_of
from gpurepro.model.fields import word
from gpurepro.scenario import Observation, Scenario, pages, remedy, running
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.error_messages import error_messages
from gpurepro.signs.fields import cite


class MissingFlavor(Scenario):
    """A ClusterQueue admits nothing because one of its flavors does not exist.

    The API server accepts a ClusterQueue whatever flavors it names. Kueue keeps it inactive until every one of
    them exists as a ResourceFlavor of exactly that name.
    """

    id = "kueue/missing-flavor"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    leads_to = ("queue-inactive",)
    confirm = (
        "kubectl get clusterqueues -o jsonpath='{.items[*].status.conditions}'",
        "kubectl get resourceflavors  # compare with the names in that message",
    )

    def arrange(self) -> None:
        self.cluster.create(kueue.flavor(self.cluster, "on-demand"))

    def trigger(self) -> None:
        self.cluster.create(kueue.cluster_queue(self.cluster, flavors=["on-demand", "spot"]))
        self.cluster.create(kueue.local_queue(self.cluster))
        self.cluster.create(kueue.job("training", gpus=1))

    def symptom(self) -> Observation:
        """The ClusterQueue is `Active=False` with the reason `FlavorNotFound`, and its Jobs stay suspended."""
        return kueue.inactive(self.cluster, "FlavorNotFound") & kueue.held(self.cluster, "training", "inactive")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Create the missing ResourceFlavor")
    def create_flavor(self) -> None:
        self.cluster.create(kueue.flavor(self.cluster, "spot"))

    @remedy("Name only flavors that exist")
    def correct_reference(self) -> None:
        self.cluster.apply(kueue.cluster_queue(self.cluster, flavors=["on-demand"]))

    @sign("FlavorNotFound", "missing ResourceFlavor", "resourceFlavors are not found")
    @staticmethod
    def flavor_not_found(case: Case) -> Iterator[Hit]:
        """The ClusterQueue says so, or is inactive and names a flavor that is not listed."""
        for each in error_messages(case, _NO_FLAVOR, CLUSTER_QUEUE):
            yield each.hit(subject=WAITING)
        existing = {row.name for row in case.dump.rows("ResourceFlavor")}
        existing |= {each.name for each in case.dump.of_kind("ResourceFlavor")}
        inactive = next(
            error_messages(case, r"ClusterQueue \S{1,253} is inactive|ClusterQueueIsInactive", WORKLOAD), None
        )
        if inactive and not case.is_survey and (told := case.says(_FLAVOR_ABSENT)):
            yield Hit(Basis.TOLD, (told, inactive.excerpt), WAITING)
        for queue in case.dump.of_kind("ClusterQueue") if existing and inactive else ():
            missing = sorted({word(each, "name") for each in flavors_of(queue)} - existing - {""})
            if inactive and missing and not queue.conditions:
                fact = cite(queue, f"names the flavor {missing[0]}, which is not among those shown")
                yield Hit(Basis.TOLD, (fact, inactive.excerpt), WAITING)


_NO_FLAVOR = r"FlavorNotFound|references missing ResourceFlavor|[Ss]ome resourceFlavors are not found"
_FLAVOR_ABSENT = (
    r"flavors?\b[^.]{0,60}(?:(?:\bnot|n't|\bnever) (?:list|exist|there|found|created|applied)|is missing"
    r"|was (?:deleted|renamed))"
)
