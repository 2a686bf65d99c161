from gpurepro.addons import lws
from gpurepro.addons.lws.signs import scheduling_refused
from gpurepro.scenario import Observation, Scenario, gangs, pages, rejected, remedy

NO_GATE = "requires the WorkloadAwareScheduling feature gate"
NO_PROVIDER = "requires a configured scheduler provider"


class GangRejected(Scenario):
    """A LeaderWorkerSet with `spec.scheduling` is refused.

    Native gangs are off by default. LWS needs its WorkloadAwareScheduling gate and a scheduler provider. Kubernetes
    needs 1.37, the GenericWorkload gate, and `--runtime-config=scheduling.k8s.io/v1beta1=true`.
    """

    id = "lws/gang-rejected"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    signs = (scheduling_refused,)
    not_yet_run = (
        "it needs LWS 0.11. Its gate and provider errors, and the remedy, were exercised on a patched build of "
        "upstream's draft, pull request 982."
    )
    requires = {"lws": ">=0.11", "kubernetes": ">=1.37"}
    pins = {"lws": "0.11.0", "kubernetes": "1.37.3"}
    setup = gangs.SETUP | {lws.GANG_GATE: False}
    confirm = (
        "kubectl api-resources --api-group=scheduling.k8s.io | grep -E 'workloads|podgroups'  # both, at v1beta1",
        "kubectl logs deployment/lws-controller-manager -n lws-system  # its configuration, near the top",
    )
    serving = lws.leader_worker_set("serving", gpus=1)

    def trigger(self) -> None:
        self.serving = lws.leader_worker_set("serving", gang_of="each group", gpus=1)
        if not self.cluster.refusal(self.serving):
            self.cluster.create(self.serving)

    def symptom(self) -> Observation:
        """`kubectl apply` fails with `requires the WorkloadAwareScheduling feature gate`, `requires a configured
        scheduler provider` or `API is not available`. No object exists, so there is no condition to read."""
        return rejected(self.cluster, self.serving, f"{NO_GATE}|{NO_PROVIDER}")

    def healthy(self) -> Observation:
        return lws.available(self.cluster, "serving") & gangs.was_placed(self.cluster, "serving")

    @remedy("Set the scheduler provider, turn the gate on, and restart the controller")
    def configure(self) -> None:
        """In the ConfigMap `lws-manager-config`, these are `gangSchedulingManagement.schedulerProvider: kubernetes`
        and `featureGates.WorkloadAwareScheduling: true`. Configure Kubernetes first."""
        self.cluster.upgrade({lws.GANG_PROVIDER: "kubernetes"})
        self.expect(lambda: rejected(self.cluster, self.serving, NO_GATE), "the provider alone not to be enough")
        self.cluster.upgrade({lws.GANG_GATE: True})
        self.cluster.create(self.serving)
