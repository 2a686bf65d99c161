from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue import provisioning
from gpurepro.addons.kueue.signs.objects import CLUSTER_QUEUE
from gpurepro.model.fields import word
from gpurepro.scenario import Check, Observation, Scenario, pages, remedy, running, wrong_remedy
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.error_messages import error_messages


class ProvisioningCheckInactive(Scenario):
    """A queue with a provisioning check stays inactive if Kueue started before the autoscaler's CRD was there.

    Kueue looks for the ProvisioningRequest API once, as it starts. Without it, the check's controller never runs.
    """

    id = "kueue/provisioning-check-inactive"
    needs = (kueue,)
    source = pages.kueue_docs("Troubleshooting Provisioning Request", "tasks/troubleshooting/troubleshooting_provreq/")
    requires = {"kueue": ">=0.15"}
    confirm = (
        "kubectl get admissionchecks -o yaml  # no Active condition",
        "kubectl get crds | grep provisioningrequests",
    )
    modelled = (provisioning.NO_AUTOSCALER,)

    def trigger(self) -> None:
        provisioning.create_check(self.cluster)
        self.cluster.create(kueue.flavor(self.cluster))
        self.cluster.create(kueue.cluster_queue(self.cluster, admissionChecksStrategy=provisioning.WITH_CHECK))
        self.cluster.create(kueue.local_queue(self.cluster))
        self.cluster.create(kueue.job("training", gpus=1))

    def symptom(self) -> Observation:
        """The ClusterQueue is `Active=False`: `references inactive AdmissionCheck(s)`. No request is ever made."""
        return kueue.inactive(self.cluster, "AdmissionCheckInactive") & kueue.held(self.cluster, "training", "inactive")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Install the CRD, and restart Kueue")
    def install_and_restart(self) -> None:
        provisioning.define_requests(self.cluster)
        self.cluster.restart(kueue.ADDON)
        provisioning.answer(self.cluster, "Provisioned")

    @wrong_remedy("Install the CRD", because="Kueue looks for it only as it starts")
    def install_only(self) -> Check:
        provisioning.define_requests(self.cluster)
        return lambda: provisioning.requests_are_served(self.cluster)

    @sign()
    @staticmethod
    def check_has_no_controller(case: Case) -> Iterator[Hit]:
        for each in error_messages(case, r"inactive AdmissionCheck\(s\): \[?([-\w.]*\w)", CLUSTER_QUEUE):
            check = case.named("AdmissionCheck", "", each.match[1])
            if (
                check
                and word(check.obj, "spec", "controllerName").endswith("provisioning-request")
                and not check.conditions
            ):
                yield shown(check, "has no condition, so its controller does not run", each.excerpt)
