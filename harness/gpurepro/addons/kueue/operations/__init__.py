"""What a drill does to Kueue's queues, and what its rules are told of them."""

from gpurepro.addons.kueue.operations.accounts import entries, queue_of, queues
from gpurepro.addons.kueue.operations.steps import OPERATIONS, exercises, pool_of
from gpurepro.model.operations import DrillHooks

HOOKS = DrillHooks(
    operations=OPERATIONS, exercises=exercises, queue_of=queue_of, pool_of=pool_of, entries=entries, queues=queues
)
