from gpurepro.addons import argocd, kueue
from gpurepro.addons.argocd.signs import sync_retries_on_webhook
from gpurepro.scenario import Observation, Scenario, pages, remedy, running


class SyncRace(Scenario):
    """Argo CD's first sync of Kueue's queues fails on Kueue's webhook.

    Kueue's webhooks are registered before its pod is ready, and they fail closed. A sync that lands in that gap is
    refused. Argo CD retries it, so this ends by itself if Kueue comes up before the retries run out; if it does not,
    see argocd/sync-gave-up.
    """

    id = "argocd/sync-race"
    needs = (argocd, kueue)
    source = pages.PENDING_GPU_WORKLOADS
    signs = (sync_retries_on_webhook,)
    pins = {"argocd": "3.2.6"}
    confirm = (
        "kubectl -n argocd get application kueue-config -o jsonpath='{.status.operationState.message}'",
        "kubectl -n kueue-system get endpoints kueue-webhook-service  # none",
        "kubectl -n kueue-system rollout status deploy/kueue-controller-manager",
    )
    corrections = ("The sync's retry policy recovers it, not `selfHeal`, which is off in this scenario.",)
    modelled = (
        "The gap is held open by scaling Kueue's Deployment to zero.",
        "The Application retries every 2 s without end. By default it retries five times, in about five minutes.",
    )

    def arrange(self) -> None:
        argocd.commit(self.cluster, "Add the GPU queue", argocd.queues(self.cluster))
        self.cluster.create(kueue.job("training", gpus=1))

    def trigger(self) -> None:
        argocd.stop_kueue(self.cluster)
        argocd.create_application(self.cluster, self_heal=False)

    def symptom(self) -> Observation:
        """The Application is `OutOfSync`, and its sync keeps retrying after `failed calling webhook ... no endpoints
        available for service "kueue-webhook-service"`."""
        return argocd.retrying(self.cluster, argocd.NO_ENDPOINTS)

    def healthy(self) -> Observation:
        return argocd.synced(self.cluster) & running(self.cluster, "training")

    @remedy("Let Kueue's controller become ready, and Argo CD's next retry succeeds")
    def wait_for_kueue(self) -> None:
        argocd.start_kueue(self.cluster)
