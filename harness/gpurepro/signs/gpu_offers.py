"""Pods that find no GPU, beside nodes that offer fewer than they have."""

from collections.abc import Callable, Iterator

from gpurepro.dump import Found
from gpurepro.model.builders import GPU
from gpurepro.model.fields import number
from gpurepro.objects import is_true
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import UNSCHEDULED_POD, error_messages
from gpurepro.signs.fields import cite
from gpurepro.signs.model import Hit, Sign, shown


def gpus_of(node: Found) -> tuple[int, int]:
    """How many it has, and how many of those it offers."""
    capacity = number(node.obj, "status", "capacity", GPU)
    return capacity, number(node.obj, "status", "allocatable", GPU, default=capacity)


def no_gpu_beside(fault: Callable[[Found], str]) -> Sign:
    """The scheduler finds too few GPUs for a pod, and `fault` has something to say of a node that is ready."""

    def look(case: Case) -> Iterator[Hit]:
        ready = (node for node in case.dump.of_kind("Node") if is_true(node.obj, "Ready"))
        if facts := [cite(node, fact) for node in ready if (fact := fault(node))]:
            for refusal in error_messages(case, rf"Insufficient {GPU}\b", UNSCHEDULED_POD):
                if refusal.found:
                    yield shown(refusal.found, f"finds too little {GPU}", facts[0])

    return Sign(look)
