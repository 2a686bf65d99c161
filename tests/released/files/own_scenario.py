"""Declares all that 0.1.0 documents. It is loaded, and never run."""

from gpurepro.addons import kueue
from gpurepro.scenario import (
    Affected,
    Capability,
    NodePool,
    Page,
    Scenario,
    Taint,
    UpgradeFrom,
    prevention,
    remedy,
    running,
    wrong_remedy,
)
from gpurepro.signs import Basis, Hit, error_text, sign


@sign("our own words")
def in_our_words(case):
    if told := case.told("our own words"):
        yield Hit(Basis.TOLD, (told,))


class Everything(Scenario):
    """A Job waits after an upgrade.

    Its cause.
    """

    id = "ours/everything"
    source = Page("Our runbook", "https://example.com/runbook")
    needs = (kueue,)
    affected = (Affected("kueue", ">=0.17,<0.18"),)
    requires = {"kubernetes": ">=1.30"}
    pins = {"kueue": "0.17.0"}
    setup = {"kueue.config.waitForPodsReady.timeout": "5m"}
    upgrade_from = UpgradeFrom("kueue", "0.16.0", "<0.17")
    nodes = (NodePool(name="h100", gpu="H100", taints=(Taint(key="team", value="ml"),)),)
    real_node = True
    capabilities = (Capability.KUBELET,)
    confirm = ("kubectl get workloads",)
    corrections = ("The page names the wrong release",)
    modelled = ("The image pull",)
    not_yet_run = "It is only loaded"
    signs = (error_text(r"no such key: priorityClassSource", logged="priorityClassSource"), in_our_words)
    attempts = 3
    heals_itself = False
    hold_seconds = 3
    quiet_seconds = 6
    deadline_seconds = 120

    def arrange(self):
        kueue.create_queue(self.cluster, gpus=8)

    def trigger(self):
        self.cluster.upgrade_to(self.target)
        self.cluster.create(kueue.job("training", gpus=8))

    def symptom(self):
        """The Workload waits."""
        return kueue.held(self.cluster, "training", "insufficient")

    def healthy(self):
        return running(self.cluster, "training")

    @remedy("Restart the kubelet", documented=False, requires={"kueue": ">=0.17"}, retrigger=True)
    def restart(self):
        self.cluster.restart_kubelet()

    @prevention("Upgrade first", upgrade={"kueue": "0.19.1"})
    def upgrade_first(self):
        self.note("upgraded")

    @wrong_remedy("Label the Job", because="Nothing reads the label")
    def label(self):
        self.cluster.label(kueue.job("training"), {"urgent": "true"})
        return self.symptom
