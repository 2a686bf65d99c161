from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import GROUP, holds_quota
from gpurepro.model.fields import word
from gpurepro.objects import is_true
from gpurepro.scenario import Affected, NodePool, Observation, Scenario, pages, pending, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.error_messages import UNSCHEDULED_POD, error_messages
from gpurepro.signs.fields import cite, labels

GROUP_PODS = [kueue.group_pod("training", member, size=3, fast=True, gpus=1) for member in range(3)]


class FastAdmissionNeverTimesOut(Scenario):
    """A group of pods counts as ready with one pod of three, so `waitForPodsReady` never frees its quota.

    With fast admission the first pod can run before the others exist, and Kueue then takes it for the whole group.
    """

    id = "kueue/fast-admission-never-times-out"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 11595)
    affected = (Affected("kueue", "<0.16.9"), Affected("kueue", ">=0.17,<0.17.4"))
    requires = {"kueue": ">=0.15"}
    pins = {"kueue": "0.17.0"}
    setup = {"kueue.config.waitForPodsReady": kueue.pods_ready_timeout("10m")}
    nodes = (NodePool(name="gpu", gpus=1),)
    confirm = ("kubectl get workloads -o jsonpath='{.items[*].status.conditions}'", "kubectl get pods")

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=3)

    def trigger(self) -> None:
        self.cluster.create(GROUP_PODS[0])
        self.expect(lambda: running(self.cluster, "training"), "the first pod to run")
        self.cluster.await_rest()
        for each in GROUP_PODS[1:]:
            self.cluster.create(each)

    def symptom(self) -> Observation:
        """The Workload has had all its pods ready, by its `PodsReady` condition, while two have never had a node."""
        were_ready = kueue.workload_says(self.cluster, "training", "PodsReady", "True") | kueue.workload_says(
            self.cluster, "training", "PodsReady", "False", "WaitForRecovery"
        )
        return were_ready & pending(self.cluster, "training", "Insufficient", pods=2)

    def healthy(self) -> Observation:
        """The timeout is running."""
        return kueue.workload_says(self.cluster, "training", "PodsReady", "False", "WaitForStart") & running(
            self.cluster, "training"
        )

    @remedy("Upgrade Kueue, and submit the group again", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        self.cluster.delete(kueue.workload_for(self.cluster, "training") or {}, *GROUP_PODS)
        self.trigger()

    @sign()
    @staticmethod
    def ready_with_pods_unplaced(case: Case) -> Iterator[Hit]:
        for pod in filter(None, (each.found for each in error_messages(case, "Unschedulable", UNSCHEDULED_POD))):
            workload = case.named("Workload", pod.namespace, word(labels(pod), f"{GROUP}/pod-group-name"))
            if workload and holds_quota(workload) and is_true(workload.obj, "PodsReady"):
                yield shown(pod, "has no node", cite(workload, "has PodsReady=True"))
