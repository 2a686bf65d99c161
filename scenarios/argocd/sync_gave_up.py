from gpurepro.addons import argocd, kueue
from gpurepro.addons.argocd.signs import sync_failed_on_webhook
from gpurepro.scenario import Check, Observation, Scenario, pages, remedy, running, wrong_remedy


class SyncGaveUp(Scenario):
    """Argo CD's sync of Kueue's queues stays Failed after Kueue is back.

    Kueue's webhook was down for longer than the sync's retries lasted. Argo CD never starts another automatic sync
    to a commit whose sync has failed, so the queues are not created and Jobs wait for them.
    """

    id = "argocd/sync-gave-up"
    needs = (argocd, kueue)
    source = pages.PENDING_GPU_WORKLOADS
    signs = (sync_failed_on_webhook,)
    pins = {"argocd": "3.2.6"}
    confirm = (
        "kubectl -n argocd get application kueue-config -o jsonpath='{.status.conditions}'  # SyncError",
        "kubectl -n kueue-system get endpoints kueue-webhook-service  # has an address again",
    )
    modelled = (
        "The outage is Kueue's Deployment scaled to zero.",
        "The Application retries once. By default it retries five times, in about five minutes.",
    )

    def arrange(self) -> None:
        argocd.commit(self.cluster, "Add the GPU queue", argocd.queues(self.cluster))
        self.cluster.create(kueue.job("training", gpus=1))

    def trigger(self) -> None:
        argocd.stop_kueue(self.cluster)
        argocd.create_application(self.cluster, self_heal=True, retries=1)
        self.expect(self.symptom, "Argo CD to run out of retries")
        argocd.start_kueue(self.cluster)
        self.cluster.await_addon(kueue.ADDON)

    def symptom(self) -> Observation:
        """Kueue is ready, yet the Application stays `OutOfSync`, and its sync `Failed` with the old error: `no
        endpoints available for service "kueue-webhook-service" (retried N times)`."""
        return argocd.gave_up(self.cluster, argocd.NO_ENDPOINTS)

    def healthy(self) -> Observation:
        return argocd.synced(self.cluster) & running(self.cluster, "training")

    @remedy("Sync by hand, with `argocd app sync kueue-config`", documented=False)
    def sync_by_hand(self) -> None:
        argocd.sync_by_hand(self.cluster)

    @remedy("Push a new commit, even an empty one", documented=False)
    def push_a_commit(self) -> None:
        argocd.commit(self.cluster, "Sync again", argocd.queues(self.cluster))

    @wrong_remedy("Wait for `selfHeal`", because="It only repeats a sync that succeeded.")
    def wait_for_self_heal(self) -> Check:
        compared_again = argocd.next_comparison(self.cluster)
        return lambda: argocd.self_heals(self.cluster) & compared_again()

    @wrong_remedy("Annotate it `argocd.argoproj.io/refresh=hard`", because="That compares again, and starts no sync.")
    def hard_refresh(self) -> Check:
        return argocd.hard_refresh(self.cluster)
