from gpurepro.addons import yunikorn
from gpurepro.addons.yunikorn.signs import QUEUE_LISTING, deadlocked
from gpurepro.scenario import Affected, Capability, Observation, Scenario, pages, remedy, running

TRAINER = yunikorn.pod("trainer", gpus=1)


class DeadlockQueueLock(Scenario):
    """YuniKorn stops scheduling after its queues are listed while a node changes.

    `GetPartitionQueueDAOInfo` holds a queue's read lock, and takes it again to work out the headroom. A writer that
    comes between the two, such as `SetMaxResource` after a change to a node, waits for the first and blocks the
    second. The web UI, a monitor of the REST API and the state dump all list the queues. The fix is YUNIKORN-2545.
    """

    id = "yunikorn/deadlock-queue-lock"
    needs = (yunikorn,)
    source = pages.YUNIKORN_2521
    signs = (deadlocked(QUEUE_LISTING),)
    affected = (Affected("yunikorn", ">=1.5.0,<1.5.1"),)
    pins = {"kubernetes": "1.29.4", "yunikorn": "1.5.0"}
    setup = yunikorn.DEFAULT_QUEUES
    capabilities = (Capability.PAUSE,)
    attempts = 3
    confirm = (*yunikorn.CONFIRM, "grep -B5 internalHeadRoom goroutines-?.txt  # the same goroutine in each")
    modelled = (
        "The odds: a node with 1,000 kinds of resource widens the race, and short pauses of the scheduler make "
        "requests and node changes arrive together. It is running when it deadlocks.",
    )
    corrections = (
        "It suggests a state dump and then a goroutine dump. Reverse that: a state dump can cause this deadlock.",
        "It says that Pending pods sometimes have to be deleted too. Here the new scheduler binds them as they are.",
    )

    def arrange(self) -> None:
        self.deadlock = yunikorn.Deadlock(self.cluster, yunikorn.QUEUE_LOCK)
        self.cluster.start(TRAINER)

    def trigger(self) -> None:
        self.note(yunikorn.read_queues_while_resizing(self.cluster))
        self.cluster.resubmit(TRAINER)

    def symptom(self) -> Observation:
        """New pods that fit stay Pending. The scheduler logs nothing on it and passes its health check, but its state
        dump hangs. In each goroutine dump, one waits in `internalHeadRoom` under `GetPartitionQueueDAOInfo`, and
        another for the queue's write lock, usually in `SetMaxResource`."""
        return self.deadlock.strands("trainer")

    def healthy(self) -> Observation:
        return running(self.cluster, "trainer")

    @remedy("Restart the scheduler")
    def restart(self) -> None:
        """The deadlock can come back."""
        yunikorn.restart(self.cluster)

    @remedy("Delete the Pending pods as well as restarting, and submit them again")
    def restart_and_resubmit(self) -> None:
        self.cluster.delete(TRAINER)
        self.restart()
        self.cluster.create(TRAINER)

    @remedy("Upgrade YuniKorn to 1.5.2", documented=False, upgrade={"yunikorn": "1.5.2"}, retrigger=True)
    def upgrade(self) -> None:
        """1.5.1 has this fix too, but still has yunikorn/deadlock-node-registration."""
