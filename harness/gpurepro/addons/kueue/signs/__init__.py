"""Signs of Kueue's failures that have to be told from each other, and so share their parts."""

from gpurepro.addons.kueue.signs.accounting import (
    fraction_charged_as_whole,
    running_outside_the_queue,
    suspended_without_workload,
)
from gpurepro.addons.kueue.signs.holds import Hold, held_for
from gpurepro.addons.kueue.signs.pods import admitted_without_room, admitted_without_toleration
from gpurepro.addons.kueue.signs.queues import (
    held_by_removed_taint,
    held_by_taint,
)
from gpurepro.addons.kueue.signs.quota_holders import (
    behind_lower_priority,
    ownerless_workload,
    passed_by_later_work,
    queue_is_full,
)
from gpurepro.addons.kueue.signs.webhook import controller_not_ready

__all__ = [
    "Hold",
    "admitted_without_room",
    "admitted_without_toleration",
    "behind_lower_priority",
    "controller_not_ready",
    "fraction_charged_as_whole",
    "held_by_removed_taint",
    "held_by_taint",
    "held_for",
    "ownerless_workload",
    "passed_by_later_work",
    "queue_is_full",
    "running_outside_the_queue",
    "suspended_without_workload",
]
