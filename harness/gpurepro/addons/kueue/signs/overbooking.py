"""Pods that Kueue sent to a node with no room for them."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpurepro.addons.kueue.racks import HOST_LABEL
from gpurepro.addons.kueue.signs.objects import workloads_by_owner
from gpurepro.dump import Found
from gpurepro.model.fields import mapping, word
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import UNSCHEDULED_POD, error_messages
from gpurepro.signs.fields import owner


@dataclass(frozen=True)
class Overbooked:
    pod: Found
    node: str
    resource: str
    flavor: str
    """The one that it was charged that resource in. Empty if it was not charged."""
    other_flavors: set[str]
    """The same, of the queued pods that the node has."""


def overbooked(case: Case) -> Iterator[Overbooked]:
    for refusal in error_messages(case, r"Insufficient (\S+\w)", UNSCHEDULED_POD):
        node = word(refusal.found and refusal.found.obj, "spec", "nodeSelector", HOST_LABEL)
        if refusal.found and node and (assigned := _flavors(case, refusal.found)):
            there = filter(None, (_flavors(case, each) for each in case.once(_pods_by_node).get(node, ())))
            if others := {word(each, refusal.match[1]) for each in there}:
                yield Overbooked(refusal.found, node, refusal.match[1], word(assigned, refusal.match[1]), others)


def _flavors(case: Case, pod: Found) -> dict[str, str]:
    """By resource, if Kueue chose its node."""
    workload = case.once(workloads_by_owner).get((pod.namespace, *owner(pod)))
    assignment = mapping(workload and workload.obj, "status", "admission", "podSetAssignments", 0)
    return mapping(assignment, "flavors") if assignment.get("topologyAssignment") else {}


def _pods_by_node(case: Case) -> dict[str, list[Found]]:
    by_node: dict[str, list[Found]] = {}
    for pod in case.dump.of_kind("Pod"):
        by_node.setdefault(word(pod.obj, "spec", "nodeName"), []).append(pod)
    return by_node
