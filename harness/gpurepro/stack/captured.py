"""The annotations by which a capture tells a replay how things stood."""

from enum import StrEnum

from gpurepro.objects import Obj, dig

STATE = "gpurepro.io/captured-state"
"""A `CapturedState`, on a workload that did not run or a claim that was not bound."""
STATUS = "gpurepro.io/captured-status"
"""JSON for the object's status, where the controller that wrote it does not run here."""
LATE = "gpurepro.io/captured-late"
"""Dotted paths of the fields that were set while work ran, such as a lowered quota."""
NODES = "gpurepro.io/captured-nodes"
"""The nodes that a workload's pods were on."""


class CapturedState(StrEnum):
    """In the order in which workloads are created, so that what waited waits again."""

    RUNNING = "running"
    ADMITTED = "admitted"
    """It held quota or some nodes, and did not run whole."""
    WAITING = "waiting"


def captured_state(obj: Obj) -> CapturedState:
    """Raises ValueError for an unknown one."""
    return CapturedState(dig(obj, "metadata", "annotations", STATE, default=CapturedState.RUNNING))


def listed_in(obj: Obj, annotation: str) -> list[str]:
    """The items of an annotation that has commas between them."""
    return str(dig(obj, "metadata", "annotations", annotation, default="")).replace(",", " ").split()
