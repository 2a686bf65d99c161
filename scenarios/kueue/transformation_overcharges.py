from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import fraction_charged_as_whole
from gpurepro.scenario import (
    Affected,
    Observation,
    Scenario,
    pages,
    remedy,
    running,
)

CREDITS = "example.com/cpu-credits"
TRAINING = kueue.job("training", gpus=1, resources={"cpu": "300m"})


class TransformationOvercharges(Scenario):
    """A resource transformation charges a fraction of a CPU as a whole one.

    Kueue rounds the request up to a whole unit before it multiplies, so quota runs out sooner than it should.
    """

    id = "kueue/transformation-overcharges"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 12952)
    signs = (fraction_charged_as_whole,)
    affected = (Affected("kueue", ">=0.10,<0.17.7"), Affected("kueue", ">=0.18,<0.18.3"))
    requires = {"kueue": ">=0.10"}
    pins = {"kueue": "0.17.0"}
    setup = {"kueue.config.resources.transformations": kueue.transformation("cpu", into=CREDITS, times=1000)}
    confirm = ("kubectl get workloads -o jsonpath='{.items[*].status.admission.podSetAssignments[*].resourceUsage}'",)

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1, quota={"cpu": 8, CREDITS: 8000})

    def trigger(self) -> None:
        self.cluster.create(TRAINING)

    def symptom(self) -> Observation:
        """At 1000 credits a CPU, a Job that asks for `300m` is charged `1k`, not `300`."""
        return kueue.charged(self.cluster, "training", CREDITS, "1k")

    def healthy(self) -> Observation:
        return kueue.charged(self.cluster, "training", CREDITS, "300") & running(self.cluster, "training")

    @remedy("Upgrade Kueue, and submit the Job again", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        """A Job that is already admitted keeps its old price."""
        self.cluster.resubmit(TRAINING)
