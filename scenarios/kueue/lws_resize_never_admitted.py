from collections.abc import Iterator

from gpurepro.addons import kueue, lws
from gpurepro.addons.kueue.signs.objects import workloads
from gpurepro.model.fields import items, number
from gpurepro.scenario import Affected, Observation, Scenario, has_field, pages, rejected, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import owner

SMALL, LARGE = (kueue.queued(lws.leader_worker_set("serving", size=size, gpus=1)) for size in (2, 3))
SIZE = "spec.leaderWorkerTemplate.size"


class LwsResizeNeverAdmitted(Scenario):
    """A queued LeaderWorkerSet whose groups are made larger never gets quota for the new size.

    Kueue takes the edit, and never changes a group's Workload. Fixed releases refuse the edit.
    """

    id = "kueue/lws-resize-never-admitted"
    needs = (kueue, lws)
    source = pages.github("kubernetes-sigs/kueue", 13279)
    affected = (
        Affected("kueue", "<0.18.5"),
        Affected("kueue", ">=0.19,<0.19.1"),
        Affected("kueue", ">=0.18.5", if_gate_off="LWSImmutableGroupSize"),
    )
    requires = {"kueue": ">=0.11", "lws": ">=0.7"}
    pins = {"kueue": "0.17.0"}
    confirm = ("kubectl get workloads -o custom-columns=NAME:.metadata.name,PODS:.spec.podSets[*].count",)
    corrections = ("On 0.17.0 no pod runs outside quota: the Workload ends as `OutOfSync`, and all stay gated.",)
    wanted = SMALL

    def arrange(self) -> None:
        kueue.unless_unmanaged(self.cluster, "LeaderWorkerSet")
        kueue.create_queue(self.cluster, gpus=3)
        self.cluster.start(SMALL, pods=2)

    def trigger(self) -> None:
        self.wanted = LARGE
        if not self.is_refused():
            self.cluster.set_field(SMALL, SIZE, 3)

    def is_refused(self) -> Observation:
        return rejected(self.cluster, self.wanted, "size.*immutable")

    def has_quota_for(self, pods: int) -> Observation:
        counted = _pods_of(kueue.workload_for(self.cluster, "serving"))
        return Observation(counted == pods, f"the group's Workload is for {counted} pods")

    def symptom(self) -> Observation:
        """The size is 3 and the Workload is for 2 pods, although the queue has room for 3."""
        return ~self.is_refused() & has_field(self.cluster, SMALL, SIZE, 3) & self.has_quota_for(2)

    def healthy(self) -> Observation:
        resized = self.has_quota_for(3) & running(self.cluster, "serving", pods=3)
        return resized | (self.is_refused() & running(self.cluster, "serving", pods=2))

    @remedy("Recreate the LeaderWorkerSet at the new size")
    def recreate(self) -> None:
        self.cluster.resubmit(LARGE)

    @sign()
    @staticmethod
    def workload_of_the_old_size(case: Case) -> Iterator[Hit]:
        for workload in workloads(case):
            kind, name = owner(workload)
            found = case.named(kind, workload.namespace, name) if kind == lws.KIND.kind else None
            if found and 0 < _pods_of(workload.obj) < (size := number(found.obj, *SIZE.split("."))):
                yield shown(workload, f"is for {_pods_of(workload.obj)} pods, and its group's size is {size}")


def _pods_of(workload: object) -> int:
    return sum(number(each, "count") for each in items(workload, "spec", "podSets"))
