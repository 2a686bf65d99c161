"""Signs of Kueue's failures."""

from gpurepro.addons.kueue.signs.accounting import (
    fraction_charged_as_whole,
    local_queue_status_outgrown,
    running_outside_the_queue,
    suspended_without_workload,
)
from gpurepro.addons.kueue.signs.holds import Hold, held_for
from gpurepro.addons.kueue.signs.pods import admitted_without_room, admitted_without_toleration, evicted_while_pulling
from gpurepro.addons.kueue.signs.queues import (
    flavor_not_found,
    held_by_removed_taint,
    held_by_taint,
    local_queue_not_found,
)
from gpurepro.addons.kueue.signs.quota_holders import (
    behind_lower_priority,
    ownerless_workload,
    passed_by_later_work,
    queue_is_full,
)
from gpurepro.addons.kueue.signs.webhook import controller_not_ready, webhook_unreachable

__all__ = [
    "Hold",
    "admitted_without_room",
    "admitted_without_toleration",
    "behind_lower_priority",
    "controller_not_ready",
    "evicted_while_pulling",
    "flavor_not_found",
    "fraction_charged_as_whole",
    "held_by_removed_taint",
    "held_by_taint",
    "held_for",
    "local_queue_not_found",
    "local_queue_status_outgrown",
    "ownerless_workload",
    "passed_by_later_work",
    "queue_is_full",
    "running_outside_the_queue",
    "suspended_without_workload",
    "webhook_unreachable",
]
