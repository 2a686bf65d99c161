from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.startup import exits_with
from gpurepro.scenario import Observation, Scenario, UpgradeFrom, pages, remedy, running

REFUSAL = "requires TopologyAwareScheduling to be enabled"
OFF = {f"kueue.config.featureGates.{gate}": False for gate in ("TopologyAwareScheduling", "TASProfileMixed")}


class UpgradeTasOffRefused(Scenario):
    """Kueue 0.16.9, 0.17.4 and later do not start with a configuration that turns topology-aware scheduling off.

    Several gates that build on it are on by default, and Kueue now refuses them without it. The old pod goes on
    serving.
    """

    id = "kueue/upgrade-tas-off-refused"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 11781)
    signs = (exits_with(rf"\w+ {REFUSAL}", logged=REFUSAL),)
    upgrade_from = UpgradeFrom("kueue", "0.17.0", affected=">=0.15,<0.16.9 or >=0.17,<0.17.4")
    requires = {"kueue": ">=0.16.9,<0.17 or >=0.17.4"}
    setup = OFF
    confirm = ("kubectl -n kueue-system get pods", "kubectl -n kueue-system logs POD --previous")

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)

    def trigger(self) -> None:
        self.cluster.begin_upgrade_to(self.target)

    def symptom(self) -> Observation:
        """The rollout never ends. The new pod exits with `GATE requires TopologyAwareScheduling to be enabled`."""
        return kueue.controller_exits(self.cluster, REFUSAL)

    def healthy(self) -> Observation:
        return kueue.rolled_out(self.cluster) & running(self.cluster, "training")

    @remedy("Leave the gates at their defaults", documented=False, upgrade=dict.fromkeys(OFF))
    def use_the_defaults(self) -> None:
        """Only a flavor with a `topologyName` uses them. Or turn off each gate that the message names, with the new
        image."""
        self.cluster.create(kueue.job("training", gpus=1))
