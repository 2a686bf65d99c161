from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import WORKLOAD
from gpurepro.scenario import NodePool, Observation, Scenario, UpgradeFrom, gpu_claim, pages, remedy, running
from gpurepro.signs import status_text

REFUSAL = "is not mapped in DRA configuration"
TRAINING = kueue.job("training", claim="one-gpu")


class UpgradeDraClassNotMapped(Scenario):
    """After an upgrade to Kueue 0.18 or later, a Job with a DRA claim that ran before is never admitted.

    Kueue now counts claims by default, and refuses a DeviceClass that its configuration does not map to a resource.
    """

    id = "kueue/upgrade-dra-class-not-mapped"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 10996)
    signs = (status_text(rf"DeviceClass \S+ {REFUSAL}", logged=REFUSAL, about=WORKLOAD),)
    upgrade_from = UpgradeFrom("kueue", "0.17.0", affected="<0.18")
    requires = {"kubernetes": ">=1.34", "kueue": ">=0.18"}
    nodes = (NodePool(name="gpu", gpu="H100", dra=True),)
    confirm = ("kubectl describe workloads", "kubectl -n kueue-system get configmap kueue-manager-config -o yaml")

    def arrange(self) -> None:
        kueue.unless_configured(self.cluster, "resources")
        kueue.unless_own_configuration(self.target, "resources")
        kueue.create_queue(self.cluster, gpus=1)
        self.cluster.create(gpu_claim("one-gpu"))
        self.cluster.start(TRAINING)

    def trigger(self) -> None:
        self.cluster.upgrade_to(self.target)
        self.cluster.resubmit(TRAINING)

    def symptom(self) -> Observation:
        """The Workload is `Inadmissible`: `DeviceClass gpu.nvidia.com is not mapped in DRA configuration`."""
        return kueue.held(self.cluster, "training", REFUSAL)

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Map the class in `resources.deviceClassMappings`", upgrade=kueue.GPU_CLAIMS_COUNTED)
    def map_the_class(self) -> None:
        """The ClusterQueue has to cover the name that it is mapped to. Restart Kueue by a rollout: after a deleted pod,
        the new one may try the Job before its own webhook answers, and not try again."""
