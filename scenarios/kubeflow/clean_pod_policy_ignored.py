import re
from collections.abc import Iterator

from gpurepro.addons import training_operator
from gpurepro.model.fields import word
from gpurepro.objects import condition, merged
from gpurepro.scenario import Affected, Observation, Scenario, failed, has_condition, pages, remedy
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite, made_since, phase

POLICY = {"cleanPodPolicy": "None", "backoffLimit": 0}
TRAINING = merged(
    training_operator.pytorch_job("training", workers=0, gpus=1, restart_policy="Never"),
    {"spec": {"runPolicy": POLICY}},
)
OVER_A_LIMIT = "active longer than specified deadline|reached the specified backoff limit"


class CleanPodPolicyIgnored(Scenario):
    """A PyTorchJob that passes its deadline or its `backoffLimit` loses its pods, despite `cleanPodPolicy: None`.

    The operator cleans up before it has marked the job as finished, and it honours the policy only for a finished one.
    """

    id = "kubeflow/clean-pod-policy-ignored"
    needs = (training_operator,)
    source = pages.github("kubeflow/trainer", 3419)
    affected = (Affected("training-operator", ">=1.7,<1.9.4"),)
    pins = {"training-operator": "1.9.3"}
    confirm = ("kubectl get pytorchjobs  # Failed", "kubectl get pods  # none")

    def trigger(self) -> None:
        self.cluster.delete(TRAINING)
        self.cluster.start(TRAINING)
        self.cluster.settle()
        self.cluster.fail(*self.cluster.pods("training"))
        self.expect(self.has_failed, "the PyTorchJob to fail")

    def has_failed(self) -> Observation:
        return has_condition(self.cluster, TRAINING, "Failed", "True", OVER_A_LIMIT)

    def symptom(self) -> Observation:
        """The PyTorchJob is `Failed`, and has no pod whose logs could say why."""
        return self.has_failed() & ~failed(self.cluster, "training", "")

    def healthy(self) -> Observation:
        return self.has_failed() & failed(self.cluster, "training", "")

    @remedy("Upgrade the training operator", upgrade={"training-operator": "1.9.4"})
    def upgrade(self) -> None:
        """The logs are gone, so run the job again."""
        self.trigger()

    @sign()
    @staticmethod
    def failed_with_no_pod(case: Case) -> Iterator[Hit]:
        for found in case.dump.of_kind("PyTorchJob") if case.surveys("Pod") else ():
            failure, pods = condition(found.obj, "Failed"), case.pods_of(found.namespace, found.kind, found.name)
            is_over = re.search(OVER_A_LIMIT, word(failure, "message"))
            keeps_pods = word(found.obj, "spec", "runPolicy", "cleanPodPolicy") in ("", "None")
            # The operator may replace a pod that it has deleted, before it sees that the job has failed.
            if is_over and keeps_pods and all(phase(pod) != "Failed" and made_since(pod, failure) for pod in pods):
                strays = (cite(pod, "was made in their place, and holds its GPUs") for pod in pods[:1])
                yield shown(found, "failed at a limit, and its pods are gone", *strays)
