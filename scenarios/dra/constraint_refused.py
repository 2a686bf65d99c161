from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import WORKLOAD
from gpurepro.scenario import Affected, NodePool, Observation, Scenario, gpu_claim, pages, remedy, running
from gpurepro.signs import status_text

REFUSAL = r"device constraints \(MatchAttribute\) are not supported"
TRAINING = kueue.job("training", claim="pair")


class ConstraintRefused(Scenario):
    """Kueue refuses a Job whose claim asks for two GPUs that are alike.

    It takes `matchAttribute` for something that it cannot count, although a constraint does not change the number.
    """

    id = "dra/constraint-refused"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 12451)
    signs = (status_text(REFUSAL, logged="device constraints", about=WORKLOAD),)
    affected = (Affected("kueue", "<0.18.2"),)
    requires = {"kubernetes": ">=1.34", "kueue": ">=0.17"}
    pins = {"kueue": "0.17.0"}
    setup = {kueue.OLD_DRA_GATE: kueue.before_release("0.18"), **kueue.GPU_CLAIMS_COUNTED}
    nodes = (NodePool(name="gpu", gpu="H100", dra=True),)
    confirm = ("kubectl describe workloads", "kubectl get resourceclaimtemplates -o yaml")

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=2)

    def trigger(self) -> None:
        self.cluster.create(gpu_claim("pair", gpus=2, same="productName"))
        self.cluster.settle()
        self.cluster.create(TRAINING)

    def symptom(self) -> Observation:
        """The Workload is `Inadmissible`: `device constraints (MatchAttribute) are not supported`."""
        return kueue.held(self.cluster, "training", REFUSAL)

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Leave the constraint out")
    def drop_the_constraint(self) -> None:
        self.cluster.resubmit(gpu_claim("pair", gpus=2))
        self.cluster.settle()
        self.cluster.resubmit(TRAINING)

    @remedy("Upgrade Kueue, and drop its old feature gate", upgrade={"kueue": "0.19.1", kueue.OLD_DRA_GATE: None})
    def upgrade(self) -> None:
        self.cluster.resubmit(TRAINING)
