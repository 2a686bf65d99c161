from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.model.fields import number
from gpurepro.objects import is_deleting
from gpurepro.scenario import Observation, Scenario, has_field, pages, remedy, running
from gpurepro.signs import Case, Hit, shown, sign

IN_USE = ["kueue.x-k8s.io/resource-in-use"]


class ClusterQueueDeletionHangs(Scenario):
    """Deleting a ClusterQueue hangs for as long as any of its Workloads runs.

    Kueue keeps a finalizer on a queue that holds quota for anyone. It admits nothing new meanwhile, and evicts nothing.
    """

    id = "kueue/cluster-queue-deletion-hangs"
    needs = (kueue,)
    source = pages.kueue_docs(
        "Troubleshooting ClusterQueue deletion", "tasks/troubleshooting/troubleshooting_delete_clusterqueue/"
    )
    confirm = ("kubectl get clusterqueues -o jsonpath='{.items[*].metadata.finalizers}'", "kubectl get workloads -A")

    def arrange(self) -> None:
        kueue.create_queue(self.cluster)
        kueue.create_queue(self.cluster, "new")
        self.queue, self.job = kueue.cluster_queue(self.cluster), self.cluster.start(kueue.job("training", gpus=1))

    def trigger(self) -> None:
        self.cluster.api.delete(self.queue)

    def symptom(self) -> Observation:
        """The ClusterQueue has a `deletionTimestamp`, and keeps the finalizer `kueue.x-k8s.io/resource-in-use`.

        Kueue 0.19.1 says that it is `Terminating`. 0.17.0 stops updating its status, which still says `Ready`.
        """
        deleted = ~has_field(self.cluster, self.queue, "metadata.deletionTimestamp", None)
        kept = has_field(self.cluster, self.queue, "metadata.finalizers", IN_USE)
        return deleted & kept & running(self.cluster, "training")

    def healthy(self) -> Observation:
        return has_field(self.cluster, self.queue, "metadata.name", None) & running(self.cluster, "training")

    @remedy("Set `stopPolicy: HoldAndDrain`, and move its Jobs to another queue")
    def drain_the_queue(self) -> None:
        self.cluster.set_field(self.queue, "spec.stopPolicy", "HoldAndDrain")
        self.expect(lambda: has_field(self.cluster, self.queue, "metadata.name", None), "the queue to go")
        self.cluster.resubmit(kueue.job("training", queue="new", gpus=1))

    @sign()
    @staticmethod
    def deleted_while_in_use(case: Case) -> Iterator[Hit]:
        for queue in case.dump.of_kind("ClusterQueue"):
            if is_deleting(queue.obj) and (count := number(queue.obj, "status", "reservingWorkloads")):
                yield shown(queue, f"is being deleted, and {count} of its Workloads hold quota")
