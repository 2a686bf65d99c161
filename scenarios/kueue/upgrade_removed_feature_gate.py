from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.startup import exits_with
from gpurepro.scenario import Observation, Scenario, UpgradeFrom, pages, remedy, running

REFUSAL = "unrecognized feature gate"
GATE = "kueue.config.featureGates.LendingLimit"


class UpgradeRemovedFeatureGate(Scenario):
    """Kueue 0.19 does not start with a configuration that still sets the gate `LendingLimit`.

    That gate is gone, as `LocalQueueDefaulting` is, and an unknown gate is fatal. The old pod goes on serving, so
    nothing fails until it is restarted.
    """

    id = "kueue/upgrade-removed-feature-gate"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 13067)
    signs = (exits_with(rf"{REFUSAL}: \w+", logged=REFUSAL),)
    upgrade_from = UpgradeFrom("kueue", "0.17.0", affected=">=0.15,<0.19")
    requires = {"kueue": ">=0.19"}
    setup = {GATE: True}
    confirm = ("kubectl -n kueue-system get pods", "kubectl -n kueue-system logs POD --previous")

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)

    def trigger(self) -> None:
        self.cluster.begin_upgrade_to(self.target)

    def symptom(self) -> Observation:
        """The rollout never ends. The new pod exits with `unrecognized feature gate: LendingLimit`."""
        return kueue.controller_exits(self.cluster, REFUSAL)

    def healthy(self) -> Observation:
        return kueue.rolled_out(self.cluster) & running(self.cluster, "training")

    @remedy("Drop the gate", upgrade={GATE: None})
    def drop_the_gate(self) -> None:
        """What it switched on is always on."""
        self.cluster.create(kueue.job("training", gpus=1))
