from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import controller_not_ready
from gpurepro.addons.kueue.signs.webhook import SUBJECT, UNREACHABLE, is_ready
from gpurepro.scenario import Capability, Observation, Scenario, pages, rejected, remedy, running
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.error_messages import error_messages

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
    signs = (controller_not_ready,)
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

    @sign("webhook-service")
    @staticmethod
    def webhook_unreachable(case: Case) -> Iterator[Hit]:
        """A call finds nothing behind Kueue's Service. A bad certificate or a firewall is another failure."""
        ready = is_ready(case)
        blocked = case.told(
            r"firewall|network ?polic|security group|private (?:GKE |EKS )?cluster|\bCNI\b|HTTPS?_PROXY"
        )
        for each in error_messages(case, UNREACHABLE):
            if "no endpoints" in each.match[0]:
                if not (ready and case.is_survey):
                    yield each.hit(subject=SUBJECT)
            elif ready is False or not (blocked or (ready and case.is_survey)):
                yield Hit(Basis.TOLD if ready else each.basis, (each.excerpt,), SUBJECT)
