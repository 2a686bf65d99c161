"""What one message or row says of a workload, and which of several is nearest to the fix."""

from dataclasses import dataclass
from enum import IntEnum

from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause, Confidence


class Weight(IntEnum):
    SYMPTOM = 1
    """Many causes end in it, so any other reading comes first."""
    STATED = 2
    EXPLAINS = 3
    """It accounts for other readings."""


@dataclass(frozen=True)
class Reading:
    cause: Cause
    summary: str
    fix: str
    unsettled: str
    """What the fragment leaves open: `who holds the quota`."""
    ask: str
    """The command that would settle it. `{scope}` stands for `-n NAMESPACE`, or for `-A`."""
    confidence: Confidence = Confidence.LIKELY
    weight: Weight = Weight.STATED
    about: Subject = Subject()  # noqa: RUF009 (it is frozen)
    """The object that is in trouble, which may be a workload's pod."""
    where: Subject | None = None
    resources: tuple[str, ...] = ()
    """Those that are short."""
    is_beyond_every_node: bool = False
    """The scheduler says that no preemption would help, which in recent releases means that no node is large enough."""
    instead_of: Cause | None = None
    """What a more general grammar wrongly reads in the same text."""
    evidence: tuple[str, ...] = ()

    @property
    def rank(self) -> tuple[int, int]:
        """The lowest is the best."""
        return -self.weight, _NEAREST_FIRST.index(self.cause)


# A particular reason comes before a general one, and one that waiting cannot cure before one that it can.
_NEAREST_FIRST = (
    *(Cause.WEBHOOK_UNREACHABLE, Cause.API_NOT_SERVED, Cause.MISSING_REFERENCE, Cause.NAMESPACE_QUOTA),
    *(Cause.LIMIT_RANGE, Cause.QUEUE_MISSING, Cause.QUEUE_STOPPED, Cause.QUEUE_INACTIVE, Cause.QUEUE_NAMESPACE),
    *(Cause.DISRUPTION_BUDGET, Cause.REJECTED, Cause.NODE_LOST, Cause.CONTROLLER_DOWN, Cause.RESOURCE_NOT_COVERED),
    *(Cause.FLAVOR_MISMATCH, Cause.QUOTA_TOO_SMALL, Cause.ADMISSION_CHECK, Cause.EVICTED, Cause.TOPOLOGY_NO_FIT),
    *(Cause.QUEUE_ORDER, Cause.QUOTA_IN_USE, Cause.NOT_QUEUED, Cause.DEVICE_ADMISSION, Cause.DEVICE_CLAIM),
    *(Cause.VOLUME, Cause.IMAGE_PULL, Cause.RESOURCE_NOT_ADVERTISED, Cause.POD_AFFINITY, Cause.FRAGMENTATION),
    *(Cause.NO_CAPACITY, Cause.NODE_TAINT, Cause.NODE_SELECTOR, Cause.GANG_INCOMPLETE, Cause.CONTAINER_FAILS),
    *(Cause.FINALIZER, Cause.ROLLOUT_BLOCKED, Cause.GITOPS_DRIFT),
)
