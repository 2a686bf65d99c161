from gpurepro.addons import argocd, kueue
from gpurepro.addons.argocd.signs import cluster_queue_out_of_sync
from gpurepro.scenario import Check, Observation, Scenario, has_field, pages, remedy, running, wrong_remedy


class ClusterQueueDrift(Scenario):
    """A ClusterQueue stays OutOfSync in Argo CD, though every sync succeeds.

    Git has a field that the API does not, such as `spec.cohort`, which v1beta2 renamed `cohortName`. The API server
    drops it, so the live object never matches git, and the setting is not in force either.
    """

    id = "argocd/clusterqueue-drift"
    needs = (argocd, kueue)
    source = pages.PENDING_GPU_WORKLOADS
    signs = (cluster_queue_out_of_sync,)
    pins = {"argocd": "3.2.6"}
    requires = {"kueue": ">=0.15"}
    confirm = (
        "kubectl -n argocd get application kueue-config -o jsonpath='{.status.resources}'",
        "kubectl get clusterqueues -o yaml  # a field of last-applied-configuration is missing from spec",
    )
    corrections = ("Defaults that Kueue fills in are not the cause: a manifest that leaves them out is `Synced`.",)

    def arrange(self) -> None:
        argocd.commit(self.cluster, "Add the GPU queue", argocd.queues(self.cluster))
        argocd.create_application(self.cluster, self_heal=True)
        self.cluster.start(kueue.job("training", gpus=1))
        self.queue = kueue.cluster_queue(self.cluster)
        self.expect(lambda: has_field(self.cluster, self.queue, "spec.stopPolicy", "None"), "defaults to be filled in")
        self.expect(lambda: argocd.synced(self.cluster), "a manifest without the defaults to be Synced")

    def trigger(self) -> None:
        argocd.commit(self.cluster, "Join a cohort", argocd.queues(self.cluster, cohort="gpus"))

    def symptom(self) -> Observation:
        """The Application never reaches `Synced`. Only the ClusterQueue is `OutOfSync`, and each sync `Succeeded`."""
        return argocd.drifts(self.cluster, "ClusterQueue/team")

    def healthy(self) -> Observation:
        return argocd.synced(self.cluster) & running(self.cluster, "training")

    @remedy("Correct the field that is dropped: here, `cohort` becomes `cohortName`", documented=False)
    def rename_the_field(self) -> None:
        argocd.commit(self.cluster, "Rename cohort", argocd.queues(self.cluster, cohortName="gpus"))

    @wrong_remedy("Write Kueue's defaults out in git", because="The dropped field still differs.")
    def write_the_defaults(self) -> Check:
        spelled_out = argocd.queues(self.cluster, cohort="gpus", **argocd.QUEUE_DEFAULTS)
        return argocd.commit(self.cluster, "Write the defaults out", spelled_out)

    @wrong_remedy("List those defaults under `ignoreDifferences`", because="They were never what differed.")
    def ignore_the_defaults(self) -> Check:
        return argocd.ignore_differences(self.cluster, self.queue, list(argocd.QUEUE_DEFAULTS))
