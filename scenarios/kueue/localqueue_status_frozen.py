from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import (
    flavors_of,
)
from gpurepro.model.fields import items, word
from gpurepro.scenario import (
    Affected,
    Observation,
    Scenario,
    logged,
    pages,
    remedy,
    running,
)
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.error_messages import quoted
from gpurepro.signs.fields import cite

FLAVORS = [f"gpu-{number}" for number in range(17)]


class LocalQueueStatusFrozen(Scenario):
    """A LocalQueue's status stops changing once its ClusterQueue has 17 flavors.

    A ClusterQueue may have 64 flavors, but the LocalQueue's status, which lists them all, may hold only 16. The API
    server rejects every update.
    """

    id = "kueue/localqueue-status-frozen"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 12079)
    affected = (Affected("kueue", ">=0.14,<0.17.5"), Affected("kueue", ">=0.18,<0.18.1"))
    requires = {"kueue": ">=0.14"}
    pins = {"kueue": "0.17.0"}
    confirm = (
        "kubectl get localqueues,workloads  # the counts disagree",
        "kubectl -n kueue-system logs deployment/kueue-controller-manager | grep 'Too many'",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, flavors=FLAVORS[:16])

    def trigger(self) -> None:
        self.cluster.create(kueue.flavor(self.cluster, FLAVORS[16]))
        self.cluster.apply(kueue.cluster_queue(self.cluster, flavors=FLAVORS))
        self.cluster.settle()
        self.cluster.start(kueue.job("training", gpus=1))

    def symptom(self) -> Observation:
        """Jobs run, and the LocalQueue does not count them. Kueue logs `Too many: 17: must have at most 16 items`."""
        return kueue.counts_admitted(self.cluster, 0) & logged(
            self.cluster, "kueue", "Too many: 17: must have at most 16"
        )

    def healthy(self) -> Observation:
        return kueue.counts_admitted(self.cluster, 1) & running(self.cluster, "training")

    @remedy("Upgrade Kueue", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        """The fix is in the CRDs, so apply those too."""

    @sign("Too many")
    @staticmethod
    def local_queue_status_outgrown(case: Case) -> Iterator[Hit]:
        """A LocalQueue's status lists fewer flavors than its ClusterQueue has, which is more than 16."""
        refusals = [
            each.excerpt
            for each in quoted([*case.text, *case.logs], _TOO_MANY)
            if "ClusterQueue.kueue" not in each.text
        ]
        compared = False
        for local in case.dump.of_kind("LocalQueue"):
            queue = case.named("ClusterQueue", "", word(local.obj, "spec", "clusterQueue"))
            if queue and "status" in local.obj:
                compared, count = True, len(flavors_of(queue))
                listed = len(items(local.obj, "status", "flavorsReservation"))
                if count > _STATUS_FLAVORS >= listed:
                    fact = cite(local, f"has {listed} flavors in its status, and its ClusterQueue has {count}")
                    yield Hit(Basis.SHOWN, (fact, *refusals[-1:]))
        if compared and case.is_survey:
            return
        many = r"\b(?:1[7-9]|[2-6]\d|seventeen\w*|more than 16)(?:th)? (?:\w+ )?(?:resource ?)?flavors?"
        stale = (
            r"\b(?:frozen|froze|stale|stuck|stop\w+ (?:updat|chang|count)|(?:shows?|says?|at) (?:0|zero))"
            r"|(?:not|n't|never|no longer) (?:\w+ )?(?:updat|chang)"
        )
        if refusals:
            yield Hit(Basis.QUOTED, (refusals[-1],))
        elif (told := case.told(many, "local ?queue")) and (how := case.says(stale)):
            yield Hit(Basis.TOLD, (told, how))


_STATUS_FLAVORS = 16
_TOO_MANY = rf"status\.flavor\w{{0,12}}: Too many: \d+: must have at most {_STATUS_FLAVORS} items"
