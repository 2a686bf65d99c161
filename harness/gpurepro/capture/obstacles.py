"""What holds the dump's workloads up, as far as that bears on a replay."""

from gpurepro.addons.snapshots import snapshot_of_dump
from gpurepro.capture.workloads import Work
from gpurepro.capturing.fields import described
from gpurepro.capturing.inventory import Inventory
from gpurepro.causes.explaining import explain
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause, Confidence
from gpurepro.stack.captured import CapturedState

# These lie in a kubelet, a server, a controller's health or the past, none of which a capture holds.
NOT_REPLAYED = frozenset(
    (
        *(Cause.WEBHOOK_UNREACHABLE, Cause.DEVICE_ADMISSION, Cause.IMAGE_PULL, Cause.CONTAINER_FAILS),
        *(Cause.NODE_LOST, Cause.FINALIZER, Cause.CONTROLLER_DOWN, Cause.GITOPS_DRIFT),
        *(Cause.EVICTED, Cause.ROLLOUT_BLOCKED),
    )
)
NOT_KEPT = ("Secret", "ConfigMap")


def obstacles_to(work: list[Work], inventory: Inventory) -> dict[Subject, Confidence]:
    """The objects that workloads wait on, whether or not they exist. Notes the causes that a replay will not have."""
    waiting = {Subject(*each.family.head[1:]): each for each in work if each.state is not CapturedState.RUNNING}
    obstacles: dict[Subject, Confidence] = {}
    for found in explain(snapshot_of_dump(inventory.dump)) if waiting else ():
        if found.subject not in waiting or found.confidence is Confidence.POSSIBLE:
            continue
        if found.cause in NOT_REPLAYED or (found.where and found.where.kind in NOT_KEPT):
            inventory.notes.differs(f"{described(waiting[found.subject].family.head)} loses its cause, {found.cause}")
        elif found.where:
            obstacles[found.where] = max(found.confidence, obstacles.get(found.where, found.confidence))
    return obstacles
