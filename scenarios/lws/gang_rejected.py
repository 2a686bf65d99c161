from collections.abc import Iterator

from gpurepro.addons import lws
from gpurepro.addons.lws.signs.objects import LWS
from gpurepro.scenario import Observation, Scenario, gangs, pages, rejected, remedy
from gpurepro.signs import Case, Hit, sign
from gpurepro.signs.error_messages import error_messages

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

    @sign("WorkloadAwareScheduling feature gate", "configured scheduler provider", "is not available")
    @staticmethod
    def scheduling_refused(case: Case) -> Iterator[Hit]:
        """The webhook's words. On an object's condition they mean that it was accepted, which is another failure."""
        for each in error_messages(case, _REFUSED):
            if (
                not each.found
                and "APINotAvailable" not in each.text
                and ("requires" in each.match[0] or case.mentions(LWS))
            ):
                yield each.hit()


_NO_API = r"(?:scheduling\.k8s\.io\S{0,12}|Workload|PodGroup)[\w ]{0,30} APIs? (?:is|are) not available"
_REFUSED = rf"requires the WorkloadAwareScheduling feature gate|requires a configured scheduler provider|{_NO_API}"
