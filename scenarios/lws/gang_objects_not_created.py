from gpurepro.addons import lws
from gpurepro.addons.lws.signs import scheduling_objects_missing
from gpurepro.scenario import Observation, Scenario, gangs, has_condition, pages, remedy

# Only for a gang of all groups does the condition report on the PodGroup as well as the Workload.
SERVING = lws.leader_worker_set("serving", gang_of="all groups", gpus=1)
CREATED = "WorkloadSchedulingCreated"


class GangObjectsNotCreated(Scenario):
    """A LeaderWorkerSet with `spec.scheduling` is accepted, and gets no pods.

    LWS creates a Workload and a PodGroup before the pods, and stops if it cannot. Here its role does not allow that.
    """

    id = "lws/gang-objects-not-created"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    signs = (scheduling_objects_missing,)
    not_yet_run = (
        "it needs LWS 0.11. Both CreateFailed reasons, and the remedy, were exercised on a patched build of "
        "upstream's draft, pull request 982, which names the condition differently."
    )
    requires = {"lws": ">=0.11", "kubernetes": ">=1.37"}
    pins = {"lws": "0.11.0", "kubernetes": "1.37.3"}
    setup = gangs.SETUP | lws.NATIVE_GANGS
    confirm = (
        f"kubectl get leaderworkerset serving -o jsonpath='{{.status.conditions[?(@.type==\"{CREATED}\")]}}'",
        "kubectl logs deployment/lws-controller-manager -n lws-system  # if there is no such condition",
        f"kubectl get workloads.scheduling.k8s.io,podgroups.scheduling.k8s.io,pods -l {lws.PREFIX}/name=serving",
    )
    corrections = ("Give `workloads` and `podgroups` their API group: Kueue and Volcano have kinds of those names.",)

    def trigger(self) -> None:
        lws.forbid_creating(self.cluster, "workloads", "podgroups")
        self.cluster.create(SERVING)

    def symptom(self) -> Observation:
        """`WorkloadSchedulingCreated` is False, with the reason `WorkloadCreateFailed` or `PodGroupCreateFailed` and
        the API server's error. Other faults give `APINotAvailable`, `UnsupportedProviderCapability`,
        `InvalidSchedulingConfiguration`, `ParentWorkloadNotReady` or `PodGroupCleanupBlocked`."""
        return self.creation("False", "(Workload|PodGroup)CreateFailed.*forbidden")

    def healthy(self) -> Observation:
        objects = self.creation("True") & lws.has_scheduling_objects(self.cluster, "serving")
        return objects & lws.available(self.cluster, "serving")

    @remedy("Fix what the condition's message names: let the controller create both kinds", documented=False)
    def allow_both(self) -> None:
        lws.allow_creating(self.cluster, "workloads")
        self.expect(lambda: self.creation("False", "PodGroupCreateFailed.*forbidden"), "the PodGroup to fail next")
        lws.allow_creating(self.cluster, "podgroups")

    def creation(self, status: str, because: str = "") -> Observation:
        return has_condition(self.cluster, SERVING, CREATED, status, because)
