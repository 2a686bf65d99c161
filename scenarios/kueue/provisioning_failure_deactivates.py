from gpurepro.addons import kueue
from gpurepro.addons.kueue import provisioning
from gpurepro.objects import dig
from gpurepro.scenario import (
    Check,
    NodePool,
    Observation,
    Scenario,
    has_condition,
    pages,
    remedy,
    running,
    wrong_remedy,
)
from gpurepro.signs import status_text
from gpurepro.signs.error_messages import About

DEACTIVATED = About("Workload", lambda found: dig(found.obj, "spec", "active") is True, lambda row: False)
REASON = "DeactivatedDueToAdmissionCheck"


class ProvisioningFailureDeactivates(Scenario):
    """A Job never runs again once the autoscaler has failed it more often than its retries allow.

    Kueue rejects the admission check and deactivates the Workload. No new request is made, whatever capacity comes.
    """

    id = "kueue/provisioning-failure-deactivates"
    needs = (kueue,)
    source = pages.kueue_docs("Troubleshooting Provisioning Request", "tasks/troubleshooting/troubleshooting_provreq/")
    signs = (status_text(REASON, logged=REASON, about=DEACTIVATED),)
    requires = {"kueue": ">=0.15"}
    confirm = ("kubectl get workloads -o custom-columns=NAME:.metadata.name,ACTIVE:.spec.active",)
    corrections = (
        "Setting `spec.active` to true may not be enough. On 0.19.1 the Workload kept `Requeued=False`, which Kueue "
        "clears only for the plain reason `Deactivated`.",
    )
    modelled = (provisioning.NO_AUTOSCALER,)

    def arrange(self) -> None:
        provisioning.define_requests(self.cluster)
        self.cluster.restart(kueue.ADDON)
        provisioning.create_check(self.cluster, retries=1)
        kueue.create_queue(self.cluster, admissionChecksStrategy=provisioning.WITH_CHECK)

    def trigger(self) -> None:
        self.cluster.create(kueue.job("training", gpus=1))
        for _ in ("the first request", "its one retry"):
            provisioning.answer(self.cluster, "Failed")

    def symptom(self) -> Observation:
        """The Job is suspended. Its Workload has `spec.active: false`, and was evicted for an admission check."""
        return kueue.workload_says(self.cluster, "training", "Evicted", "True", REASON)

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Submit the Job again, once there is capacity", documented=False)
    def resubmit(self) -> None:
        self.cluster.resubmit(kueue.job("training", gpus=1))
        provisioning.answer(self.cluster, "Provisioned")

    @wrong_remedy("Add nodes", because="a deactivated Workload asks for nothing")
    def add_nodes(self) -> Check:
        [node] = self.cluster.create_nodes(NodePool(name="more", gpu="A100"))
        return lambda: has_condition(self.cluster, node, "Ready", "True")
