from gpurepro.addons import lws
from gpurepro.addons.lws.signs import group_cannot_be_placed
from gpurepro.scenario import Observation, Scenario, gangs, has_condition, pages, remedy

SERVING = lws.leader_worker_set("serving", size=3, gang_of="each group", gpus=1, node_selector=gangs.OURS)
CREATED = "WorkloadSchedulingCreated"


class GangPending(Scenario):
    """A LeaderWorkerSet's leader and workers all stay Pending, although some would fit.

    With `spec.scheduling`, a group is a gang, and the scheduler binds none of its pods until it can place them all.
    Their CPU, memory and GPUs must fit on the nodes that selectors, affinity, taints and volumes leave, and quota
    must allow them all.
    """

    id = "lws/gang-pending"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    signs = (group_cannot_be_placed,)
    not_yet_run = (
        "it needs LWS 0.11. Its symptom and remedies were exercised on a patched build of upstream's draft, pull "
        "request 982."
    )
    requires = {"lws": ">=0.11", "kubernetes": ">=1.37"}
    pins = {"lws": "0.11.0", "kubernetes": "1.37.3"}
    setup = gangs.SETUP | lws.NATIVE_GANGS
    nodes = gangs.NODES
    confirm = (
        f"kubectl describe podgroups.scheduling.k8s.io -l {lws.PREFIX}/name=serving",
        f"kubectl describe pods -l {lws.PREFIX}/name=serving  # requests, selectors and tolerations",
        "kubectl get events --sort-by=.lastTimestamp",
    )

    def trigger(self) -> None:
        self.cluster.create(SERVING)

    def symptom(self) -> Observation:
        """The LeaderWorkerSet has `WorkloadSchedulingCreated=True`, yet no pod has a node. The PodGroup has
        `PodGroupInitiallyScheduled=False`: `minCount (3) cannot be satisfied`."""
        return gangs.waits(self.cluster, "serving", size=3) & has_condition(self.cluster, SERVING, CREATED, "True")

    def healthy(self) -> Observation:
        return lws.available(self.cluster, "serving") & gangs.was_placed(self.cluster, "serving")

    @remedy("Add capacity")
    def add_node(self) -> None:
        """Judge by `Available` on the LeaderWorkerSet: `PodGroupInitiallyScheduled` records only the start."""
        self.cluster.add_nodes(gangs.ONE_MORE)

    @remedy("Remove a taint that keeps the gang off a node")
    def remove_taint(self) -> None:
        gangs.untaint(self.cluster, "reserved-0")

    @remedy("Recreate the LeaderWorkerSet with a wider node selector")
    def drop_selector(self) -> None:
        self.cluster.resubmit(lws.leader_worker_set("serving", size=3, gang_of="each group", gpus=1))
