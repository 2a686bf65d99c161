from collections.abc import Iterator

from gpurepro.addons import training_operator
from gpurepro.objects import condition, is_true
from gpurepro.scenario import (
    GPU,
    NodePool,
    Observation,
    Scenario,
    has_condition,
    job,
    pages,
    pending,
    prevention,
    running,
)
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite, made_since, phase


class FailedJobKeepsGpus(Scenario):
    """A PyTorchJob that has failed keeps its other pods running, and with them their GPUs.

    Its default `cleanPodPolicy` is `None`. A queue counts the job as finished, so the next one is admitted and finds no
    GPU.
    """

    id = "kubeflow/failed-job-keeps-gpus"
    needs = (training_operator,)
    source = pages.github("kubeflow/trainer", 1579)
    pins = {"training-operator": "1.9.3"}
    nodes = (NodePool(name="gpu", gpus=2),)
    confirm = ("kubectl get pytorchjobs  # Failed", "kubectl get pods  # its master is Running")

    def arrange(self) -> None:
        self.training = self.cluster.start(
            training_operator.pytorch_job("training", gpus=1, restart_policy="Never"), pods=2
        )

    def trigger(self) -> None:
        self.cluster.fail(*(each for each in self.cluster.pods("training") if "worker" in each["metadata"]["name"]))
        self.expect(lambda: has_condition(self.cluster, self.training, "Failed", "True"), "the PyTorchJob to fail")
        self.cluster.create(job("next", gpus=2))

    def symptom(self) -> Observation:
        """The master of a `Failed` PyTorchJob runs on, and the next Job says `Insufficient nvidia.com/gpu`."""
        return running(self.cluster, "training") & pending(self.cluster, "next", f"Insufficient {GPU}")

    def healthy(self) -> Observation:
        return running(self.cluster, "next")

    @prevention("Set `runPolicy.cleanPodPolicy: Running`")
    def clean_running_pods(self) -> None:
        """For one that has failed already, delete the PyTorchJob."""
        self.cluster.set_field(self.training, "spec.runPolicy.cleanPodPolicy", "Running")

    @sign()
    @staticmethod
    def failed_and_running(case: Case) -> Iterator[Hit]:
        for found in (each for each in case.dump.of_kind("PyTorchJob") if is_true(each.obj, "Failed")):
            for pod in case.pods_of(found.namespace, found.kind, found.name):
                if phase(pod) == "Running" and not made_since(pod, condition(found.obj, "Failed")):
                    yield shown(found, "has failed", cite(pod, "still runs"))
