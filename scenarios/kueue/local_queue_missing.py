from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.holds import holds
from gpurepro.addons.kueue.signs.objects import WAITING, WORKLOAD
from gpurepro.dump import Excerpt
from gpurepro.objects import uid_of
from gpurepro.scenario import (
    Observation,
    Scenario,
    pages,
    remedy,
    running,
)
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.error_messages import error_messages
from gpurepro.signs.fields import cite_row


class LocalQueueMissing(Scenario):
    """A workload waits because its queue label names no LocalQueue of its namespace.

    Nothing checks the label when the Job is created. A LocalQueue is namespaced, so one of that name elsewhere
    does not count.
    """

    id = "kueue/local-queue-missing"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    leads_to = ("queue-missing",)
    confirm = (
        "kubectl get localqueues -A",
        "kubectl get jobs -L kueue.x-k8s.io/queue-name",
        "kubectl describe workloads",
    )

    def arrange(self) -> None:
        kueue.create_queue(self.cluster)
        kueue.create_queue(self.cluster, local_name="research", namespace="kube-public")

    def trigger(self) -> None:
        self.training = self.cluster.create(kueue.job("training", gpus=1, queue="research"))

    def symptom(self) -> Observation:
        """The Job has no pod, and its Workload says `LocalQueue NAME doesn't exist`."""
        return kueue.held(self.cluster, "training", "LocalQueue research doesn't exist")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Correct the Job's queue label")
    def correct_label(self) -> None:
        self.cluster.label(self.training, {kueue.QUEUE_LABEL: "team"})

    @remedy("Create the LocalQueue in the Job's namespace")
    def create_queue(self) -> None:
        self.cluster.create(kueue.local_queue(self.cluster, "research"))

    @sign("doesn't exist", "missing LocalQueue")
    @staticmethod
    def local_queue_not_found(case: Case) -> Iterator[Hit]:
        """Kueue says so, or a waiting Workload's queue is not among those listed for its namespace."""
        for each in error_messages(case, _NO_LOCAL_QUEUE, WORKLOAD):
            queue = each.namespace and case.named("LocalQueue", each.namespace, each.match[1] or "")
            if not (queue and uid_of(queue.obj)):
                yield each.hit(subject=WAITING)
        tables = [table for table in case.dump.tables if table.kind == "LocalQueue"]
        none_listed = case.says(r"get (?:localqueues?|lq)\b[^$]{0,80}?No resources found")
        for row in case.dump.rows("Workload") if tables or none_listed else ():
            waits = row["QUEUE"] and not WORKLOAD.row_is_well(row)
            if waits and not case.row("LocalQueue", row["NAMESPACE"], row["QUEUE"]):
                listing = none_listed or Excerpt.of(f"no LocalQueue {row['QUEUE']} is listed for it", tables[0].place)
                yield Hit(Basis.TOLD, (cite_row(row), listing), WAITING, explains=not case.once(holds))


_NO_LOCAL_QUEUE = r"\b[Ll]ocalQueue \"?([\w./-]{1,320})\"? does(?:n'?t| not) exist|because of missing LocalQueue"
