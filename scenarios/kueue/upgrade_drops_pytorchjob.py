from collections.abc import Iterator

from gpurepro.addons import kueue, training_operator
from gpurepro.addons.kueue.signs.objects import QUEUE_LABEL, WORKLOAD, workloads_by_owner
from gpurepro.objects import is_true
from gpurepro.scenario import Observation, Scenario, UpgradeFrom, pages, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import labels

FIRST, SECOND = (kueue.queued(training_operator.pytorch_job(name, gpus=1)) for name in ("first", "second"))
FRAMEWORKS = {"kueue.config.integrations.frameworks": ["batch/job", "kubeflow.org/pytorchjob"]}


class UpgradeDropsPytorchjob(Scenario):
    """After an upgrade to Kueue 0.19, PyTorchJobs run at once, outside any quota, and nothing says so.

    The configuration that 0.19 ships no longer lists the training operator's kinds, so Kueue ignores their queue label.
    """

    id = "kueue/upgrade-drops-pytorchjob"
    needs = (kueue, training_operator)
    source = pages.github("kubernetes-sigs/kueue", 12606)
    upgrade_from = UpgradeFrom("kueue", "0.17.0", affected="<0.19")
    requires = {"kueue": ">=0.19"}
    pins = {"training-operator": "1.9.3"}
    confirm = ("kubectl get pytorchjobs,workloads  # one has no Workload",)

    def arrange(self) -> None:
        kueue.unless_own_configuration(self.target, "integrations")
        kueue.create_queue(self.cluster, gpus=2)
        self.cluster.start(FIRST, pods=2)

    def trigger(self) -> None:
        self.cluster.upgrade_to(self.target)
        self.cluster.create(SECOND)

    def symptom(self) -> Observation:
        """A queued PyTorchJob runs beside one that holds all the quota. It has no Workload."""
        return running(self.cluster, "first", pods=2) & running(self.cluster, "second", pods=2)

    def healthy(self) -> Observation:
        waits = kueue.workload_says(self.cluster, "second", "QuotaReserved", "False", "insufficient unused quota")
        return running(self.cluster, "first", pods=2) & waits

    @remedy("List `kubeflow.org/pytorchjob` in `integrations.frameworks`", upgrade=FRAMEWORKS)
    def list_the_kind(self) -> None:
        """Kueue then stops the one that slipped through, and queues it."""

    @sign()
    @staticmethod
    def runs_with_no_workload(case: Case) -> Iterator[Hit]:
        for found in case.dump.of_kind("PyTorchJob") if WORKLOAD.is_surveyed(case) else ():
            is_queued = (found.namespace, found.kind, found.name) in case.once(workloads_by_owner)
            if QUEUE_LABEL in labels(found) and is_true(found.obj, "Running") and not is_queued:
                yield shown(found, "names a queue, runs, and has no Workload")
