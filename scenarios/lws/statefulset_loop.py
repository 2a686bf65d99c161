from gpurepro.addons import lws
from gpurepro.addons.lws.signs import names_chain
from gpurepro.scenario import Affected, Check, Observation, Scenario, pages, remedy, wrong_remedy

GATE = "StatefulSetStartOrdinal"
GATE_ON = {f"kubernetes.featureGates.{GATE}": True}
HAS_GATE = {"kubernetes": ">=1.26"}
SERVING = lws.leader_worker_set("serving", size=2, gpus=1)


class StatefulSetLoop(Scenario):
    """A LeaderWorkerSet's pods chain: serving-0, serving-0-0, serving-0-0-0.

    LWS starts the workers' ordinals at 1. An API server without StatefulSetStartOrdinal drops that field, so the
    first worker gets index 0, and LWS takes it for a leader that needs workers of its own.
    """

    id = "lws/statefulset-loop"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    signs = (names_chain,)
    affected = (
        Affected("kubernetes", "<1.27", unless_gate_on=GATE),
        Affected("kubernetes", ">=1.27,<1.31", if_gate_off=GATE),
    )
    pins = {"kubernetes": "1.30.3", f"kubernetes.featureGates.{GATE}": False}
    confirm = ("kubectl get pods,statefulsets", "kubectl get events --field-selector reason=FailedCreate")

    def trigger(self) -> None:
        self.cluster.create(SERVING)

    def symptom(self) -> Observation:
        """Before LWS 0.6 the chain grows until names get too long. Later releases stop it at `NAME-0-0`, with the
        event `contains mistake annotation`, and the group still has no proper worker."""
        return lws.workers_lead_groups(self.cluster, "serving")

    def healthy(self) -> Observation:
        return lws.available(self.cluster, "serving")

    @remedy("Turn the gate on, then recreate the LeaderWorkerSet", upgrade=GATE_ON, requires=HAS_GATE)
    def gate_on_and_recreate(self) -> None:
        self.cluster.resubmit(SERVING)

    @remedy("Upgrade Kubernetes, then recreate the LeaderWorkerSet", upgrade={"kubernetes": "1.31.4", **GATE_ON})
    def upgrade_and_recreate(self) -> None:
        self.cluster.resubmit(SERVING)

    @wrong_remedy(
        "Only turn the gate on", because="LWS never updates a worker StatefulSet.", upgrade=GATE_ON, requires=HAS_GATE
    )
    def gate_on_alone(self) -> Check:
        return lambda: lws.ordinals_are_kept(self.cluster)
