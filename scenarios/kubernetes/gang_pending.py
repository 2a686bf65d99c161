from collections.abc import Iterator

from gpurepro.scenario import Observation, Scenario, gangs, pages, pod, pod_group, remedy, running
from gpurepro.signs import Case, Hit, sign
from gpurepro.signs.gangs import GANG_LOGGED, gang_subject, waiting_gangs

MEMBERS = [pod(f"gang-{index}", app="gang", gang="gang", gpus=1, node_selector=gangs.OURS) for index in range(3)]


class GangPending(Scenario):
    """Every pod of a gang stays Pending, although some would fit.

    The scheduler binds none of a PodGroup's pods until it can place `minCount` of them together. Their CPU, memory
    and GPUs must fit on the nodes that selectors, affinity, taints and volumes leave, and quota must allow them all.
    """

    id = "kubernetes/gang-pending"
    source = pages.LWS_TROUBLESHOOTING
    requires = {"kubernetes": ">=1.37"}
    pins = {"kubernetes": "1.37.3"}
    setup = gangs.SETUP
    nodes = gangs.NODES
    confirm = (
        "kubectl describe podgroups.scheduling.k8s.io gang",
        "kubectl describe pods -l app=gang  # requests, selectors and tolerations",
        "kubectl get events --sort-by=.lastTimestamp",
    )

    def trigger(self) -> None:
        self.cluster.create(pod_group("gang", min_count=3))
        for member in MEMBERS:
            self.cluster.create(member)

    def symptom(self) -> Observation:
        """No pod is bound. The PodGroup has `PodGroupInitiallyScheduled=False`: `minCount (3) cannot be satisfied`."""
        return gangs.waits(self.cluster, "gang", size=3)

    def healthy(self) -> Observation:
        return running(self.cluster, "gang", pods=3) & gangs.was_placed(self.cluster, "gang")

    @remedy("Add capacity")
    def add_node(self) -> None:
        """Judge by the pods: `PodGroupInitiallyScheduled` turns True once, and stays so when the gang loses one."""
        self.cluster.add_nodes(gangs.ONE_MORE)
        self.expect(self.healthy, "the gang to run")
        self.cluster.delete(MEMBERS[0])
        with self.processed() as processed:
            self.expect(processed, "the scheduler to catch up")
        self.expect(lambda: ~self.healthy() & gangs.was_placed(self.cluster, "gang"), "the condition to stay True")
        self.cluster.create(MEMBERS[0])

    @remedy("Remove a taint that keeps the gang off a node")
    def remove_taint(self) -> None:
        gangs.untaint(self.cluster, "reserved-0")

    @remedy("Recreate the pods with a wider node selector")
    def drop_selector(self) -> None:
        for index in range(3):
            self.cluster.resubmit(pod(f"gang-{index}", app="gang", gang="gang", gpus=1))

    @sign(*GANG_LOGGED)
    @staticmethod
    def gang_cannot_be_placed(case: Case) -> Iterator[Hit]:
        """kube-scheduler says so. Volcano and the coscheduling plugin have PodGroups too, and other words."""
        for gang in case.once(waiting_gangs):
            yield gang.hit(subject=gang_subject(gang))
