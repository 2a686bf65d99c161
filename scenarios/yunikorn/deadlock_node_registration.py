from gpurepro.addons import yunikorn
from gpurepro.addons.yunikorn.signs import NODE_REGISTRATION, deadlocked
from gpurepro.scenario import Affected, Capability, Observation, Scenario, pages, remedy, running

TRAINER = yunikorn.pod("trainer", gpus=1)


class DeadlockNodeRegistration(Scenario):
    """YuniKorn stops scheduling when a node joins just as a busy one leaves.

    `registerNodes` holds the Kubernetes shim's lock while it waits for the core to accept the new node. That answer
    is queued behind the release of the old node's pods, which needs the same lock. The fix is YUNIKORN-2629.
    """

    id = "yunikorn/deadlock-node-registration"
    needs = (yunikorn,)
    source = pages.YUNIKORN_2521
    signs = (deadlocked(NODE_REGISTRATION),)
    affected = (Affected("yunikorn", ">=1.5.0,<1.5.2"),)
    pins = {"kubernetes": "1.29.4", "yunikorn": "1.5.0"}
    setup = yunikorn.DEFAULT_QUEUES
    capabilities = (Capability.PAUSE,)
    attempts = 3
    confirm = (*yunikorn.CONFIRM, "grep -B5 registerNodes goroutines-?.txt  # the same goroutine in each")
    modelled = ("The timing: the scheduler is paused while nodes are replaced, and runs again before it deadlocks.",)
    corrections = (
        "It names only 1.5.0. This deadlock fits the same report, and 1.5.1 has it too.",
        "It says that Pending pods sometimes have to be deleted too. Here the new scheduler binds them as they are.",
    )

    def arrange(self) -> None:
        self.deadlock = yunikorn.Deadlock(self.cluster, yunikorn.NODE_REGISTRATION)
        self.group = yunikorn.BusyNodes(self.cluster)
        self.cluster.start(TRAINER)

    def trigger(self) -> None:
        self.cluster.delete(TRAINER)
        self.group.fill()
        self.group.replace()
        self.cluster.create(TRAINER)

    def symptom(self) -> Observation:
        """New pods that fit stay Pending. The scheduler logs nothing on it and passes its health check, but its state
        dump hangs. In each goroutine dump, one is in `WaitGroup.Wait` under `registerNodes`, and another waits for
        the shim's lock, usually in `ForgetPod`."""
        return self.deadlock.strands("trainer")

    def healthy(self) -> Observation:
        return running(self.cluster, "trainer")

    @remedy("Restart the scheduler")
    def restart(self) -> None:
        """The deadlock can come back."""
        yunikorn.restart(self.cluster)

    @remedy("Upgrade YuniKorn to 1.5.2", documented=False, upgrade={"yunikorn": "1.5.2"}, retrigger=True)
    def upgrade(self) -> None:
        pass
