"""The words for why a workload does not run. They are the values of `cause` in `diagnose --json`."""

from enum import IntEnum, StrEnum


class Cause(StrEnum):
    """In the order in which a workload meets them."""

    WEBHOOK_UNREACHABLE = "webhook-unreachable"
    REJECTED = "rejected"
    API_NOT_SERVED = "api-not-served"
    MISSING_REFERENCE = "missing-reference"
    NAMESPACE_QUOTA = "namespace-quota"
    LIMIT_RANGE = "limit-range"

    NOT_QUEUED = "not-queued"
    QUEUE_MISSING = "queue-missing"
    QUEUE_INACTIVE = "queue-inactive"
    QUEUE_STOPPED = "queue-stopped"
    QUEUE_NAMESPACE = "queue-namespace"
    QUOTA_IN_USE = "quota-in-use"
    QUOTA_TOO_SMALL = "quota-too-small"
    RESOURCE_NOT_COVERED = "resource-not-covered"
    FLAVOR_MISMATCH = "flavor-mismatch"
    TOPOLOGY_NO_FIT = "topology-no-fit"
    ADMISSION_CHECK = "admission-check"
    QUEUE_ORDER = "queue-order"
    EVICTED = "evicted"

    NO_CAPACITY = "no-capacity"
    FRAGMENTATION = "fragmentation"
    RESOURCE_NOT_ADVERTISED = "resource-not-advertised"
    NODE_SELECTOR = "node-selector"
    NODE_TAINT = "node-taint"
    POD_AFFINITY = "pod-affinity"
    VOLUME = "volume"
    DEVICE_CLAIM = "device-claim"
    GANG_INCOMPLETE = "gang-incomplete"

    DEVICE_ADMISSION = "device-admission"
    IMAGE_PULL = "image-pull"
    CONTAINER_FAILS = "container-fails"
    NODE_LOST = "node-lost"

    DISRUPTION_BUDGET = "disruption-budget"
    ROLLOUT_BLOCKED = "rollout-blocked"
    FINALIZER = "finalizer"
    CONTROLLER_DOWN = "controller-down"
    GITOPS_DRIFT = "gitops-drift"


class Confidence(IntEnum):
    """Weakest first."""

    POSSIBLE = 1
    """It fits what is shown, and rests on something that is not."""
    LIKELY = 2
    """A program says so, and the objects that would confirm it are not shown."""
    CERTAIN = 3
    """The objects show it."""

    def __str__(self) -> str:
        return self.name.lower()
