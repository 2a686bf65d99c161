"""A cluster's nodes: their labels and taints, what each has free, and which pods hold the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, reduce
from operator import or_

from gpurepro.causes.amounts import NOTHING, ONE, PODS, Amounts, amounts, pod_requests
from gpurepro.causes.nodes.sets import Column, NodeSet, members, set_of
from gpurepro.causes.nodes.taints import TaintIndex
from gpurepro.causes.selectors import (
    NODE_NAME,
    Requirement,
    Taint,
    Term,
    barring_taints,
    labels_of,
    required_terms,
)
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj, condition, dig, is_true, name_of

CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
LOST_KEYS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_SIZED_BY = ("containers", "initContainers", "overhead", "resources")


def has_ended(pod: Obj) -> bool:
    return word(pod, "status", "phase") in ("Succeeded", "Failed")


def has_succeeded(pod: Obj) -> bool:
    return word(pod, "status", "phase") == "Succeeded"


def seems_ready(pod: Obj) -> bool:
    """It is ready, or it runs and its conditions are not shown."""
    is_running = word(pod, "status", "phase") == "Running"
    return is_true(pod, "Ready") or (is_running and not items(pod, "status", "conditions"))


def node_of(pod: Obj) -> str:
    return word(pod, "spec", "nodeName")


def is_lost(node: Obj) -> bool:
    return condition(node, "Ready").get("status") in ("False", "Unknown")


def taints_of(node: Obj) -> tuple[Taint, ...]:
    """With those that a controller adds a moment after a cordon or a failure."""
    taints = barring_taints(items(node, "spec", "taints"))
    if dig(node, "spec", "unschedulable") is True and CORDON not in taints:
        taints += (CORDON,)
    if is_lost(node) and not any(each.key in LOST_KEYS for each in taints):
        taints += (Taint(LOST_KEYS[0], "", "NoSchedule"),)
    return taints


class Fleet:
    def __init__(self, nodes: Iterable[Obj], pods: Iterable[Obj]) -> None:
        self.nodes = sorted(nodes, key=name_of)
        self.all: NodeSet = (1 << len(self.nodes)) - 1
        self.index = {name_of(node): index for index, node in enumerate(self.nodes)}
        self.pods_on: list[list[Obj]] = [[] for _ in self.nodes]
        for pod in pods:
            if (index := self.index.get(node_of(pod))) is not None and not has_ended(pod):
                self.pods_on[index].append(pod)
        self._requests: dict[tuple[int, ...], tuple[Obj, Amounts]] = {}
        self.allocatable = cache(self._allocatable)
        self.free = cache(self._free)
        self.by_label = cache(self._by_label)
        self.meeting = cache(self._meeting)

    def requests(self, spec: Obj) -> Amounts:
        """What one such pod takes of a node, its place among the node's pods included."""
        # A dump's pods share their equal parts. The entry keeps the spec alive, so that its ids stay its own.
        key = tuple(map(id, map(spec.get, _SIZED_BY)))
        if key not in self._requests:
            self._requests[key] = spec, {**pod_requests(spec), PODS: ONE}
        return self._requests[key][1]

    def held_by(self, pod: Obj) -> Amounts:
        return self.requests(mapping(pod, "spec"))

    def names(self, nodes: NodeSet) -> Iterator[str]:
        return (name_of(self.nodes[index]) for index in members(nodes))

    def matching(self, terms: Iterable[Term]) -> NodeSet:
        found = 0
        for term in terms:
            nodes = self.all
            for requirement in term:
                nodes &= self.meeting(requirement)
            found |= nodes
        return found

    def tolerated(self, tolerations: Iterable[Obj], among: NodeSet) -> NodeSet:
        return among & self.taints.tolerated(tolerations)

    def suiting(self, spec: Obj) -> NodeSet:
        """The nodes whose labels and taints let such a pod on."""
        return self.tolerated(items(spec, "tolerations"), self.matching(required_terms(spec)))

    def with_room(self, requests: Amounts, among: NodeSet) -> NodeSet:
        for resource, value in requests.items():
            among = self.free(resource).at_least(value, among)
        return among

    def large_enough(self, requests: Amounts, among: NodeSet) -> NodeSet:
        """Those that would have room if they were empty."""
        for resource, value in requests.items():
            among = self.allocatable(resource).at_least(value, among)
        return among

    def room_for(self, requests: Amounts, index: int, taken: Amounts = NOTHING) -> int:
        """How many such pods one node still takes."""
        free = ((self.free(name).values[index] - taken.get(name, 0)) // value for name, value in requests.items())
        return max(0, min(free))

    def placeable(self, pod_sets: Iterable[tuple[Obj, int]]) -> int:
        """How many pods of these specs and counts fit together, by labels, taints and resources.

        Each takes the first node with room, so a set of unlike pods may be undercounted, and is never overcounted.
        """
        taken: dict[int, Counter[str]] = defaultdict(Counter)
        placed = 0
        for spec, count in pod_sets:
            requests = self.requests(spec)
            for index in members(self.with_room(requests, self.suiting(spec))):
                if not count:
                    break
                here = min(count, self.room_for(requests, index, taken[index]))
                taken[index].update({name: value * here for name, value in requests.items()})
                placed, count = placed + here, count - here
        return placed

    def can_place(self, pod_sets: Sequence[tuple[Obj, int]]) -> bool:
        return self.placeable(pod_sets) == sum(count for _, count in pod_sets)

    @cached_property
    def resources(self) -> set[str]:
        """Those that some node offers."""
        return {name for each in self._offers for name, value in each.items() if value}

    @cached_property
    def labels(self) -> list[dict[str, str]]:
        return [labels_of(node) | {NODE_NAME: name_of(node)} for node in self.nodes]

    @cached_property
    def _offers(self) -> list[dict[str, int]]:
        return [amounts(node, "status", "allocatable") for node in self.nodes]

    @cached_property
    def _used(self) -> list[dict[str, int]]:
        used: list[dict[str, int]] = [{} for _ in self.nodes]
        for total, pods in zip(used, self.pods_on, strict=True):
            for pod in pods:
                for name, value in self.held_by(pod).items():
                    total[name] = total.get(name, 0) + value
        return used

    @cached_property
    def taints(self) -> TaintIndex:
        return TaintIndex(list(map(taints_of, self.nodes)))

    def _allocatable(self, resource: str) -> Column:
        return Column([each.get(resource, 0) for each in self._offers])

    def _free(self, resource: str) -> Column:
        pairs = zip(self._offers, self._used, strict=True)
        return Column([max(0, offered.get(resource, 0) - used.get(resource, 0)) for offered, used in pairs])

    def _by_label(self, key: str) -> dict[str, NodeSet]:
        indexes = defaultdict(list)
        for index, labels in enumerate(self.labels):
            if key in labels:
                indexes[labels[key]].append(index)
        return {value: set_of(each) for value, each in indexes.items()}

    def _meeting(self, requirement: Requirement) -> NodeSet:
        by_value = self.by_label(requirement.key)
        if requirement.operator in ("In", "NotIn"):
            listed = reduce(or_, (by_value.get(value, 0) for value in requirement.values), 0)
            return listed if requirement.operator == "In" else self.all & ~listed
        unlabelled = self.all & ~reduce(or_, by_value.values(), 0) if requirement.accepts(None) else 0
        return reduce(or_, (nodes for value, nodes in by_value.items() if requirement.accepts(value)), unlabelled)
