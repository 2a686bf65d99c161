from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import controller_not_ready, webhook_unreachable
from gpurepro.scenario import Capability, Observation, Scenario, pages, rejected, remedy, running

TRAINING = kueue.job("training", gpus=1)
TIMED_OUT = "failed calling webhook.*(context deadline exceeded|Client.Timeout|handshake timeout)"


class WebhookDown(Scenario):
    """No Job can be created while Kueue's controller is not ready.

    Kueue's webhooks fail closed, and its one pod serves them all. Until that pod is ready, the API server refuses
    every Job, Deployment and Pod that they cover, queued or not.
    """

    id = "kueue/webhook-down"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    signs = (webhook_unreachable, controller_not_ready)
    capabilities = (Capability.PAUSE,)
    setup = {"kueue.quickStart": False}  # so that every run also has Kueue make its own certificate
    confirm = (
        "kubectl -n kueue-system get pods  # 0/1 ready",
        "kubectl -n kueue-system describe pod -l control-plane=controller-manager",
        "kubectl -n kueue-system get endpoints kueue-webhook-service  # none",
    )
    corrections = (
        "Upstream labels the pod `control-plane=controller-manager`; the page's `app=` label finds nothing.",
    )
    modelled = ("The controller hangs because its process is paused, and its liveness probe is kept from ending that.",)

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)
        [self.controller] = kueue.controller_pods(self.cluster)

    def trigger(self) -> None:
        self.cluster.backend.set_paused(self.controller, True)
        self.expect(lambda: rejected(self.cluster, TRAINING, TIMED_OUT), "the first call to time out")

    def symptom(self) -> Observation:
        """Writes fail with a 500: `failed calling webhook ... no endpoints available for service
        "kueue-webhook-service"`. While a hung pod still counts as ready, they end in `context deadline exceeded`."""
        return rejected(self.cluster, TRAINING, 'no endpoints available for service "kueue-webhook-service"')

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Delete the controller's pod")
    def delete_pod(self) -> None:
        self.cluster.delete(self.controller)
        self.cluster.await_addon(kueue.ADDON)
        self.cluster.create(TRAINING)
