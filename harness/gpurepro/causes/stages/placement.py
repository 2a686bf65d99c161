"""The scheduler's filters, in the order that leads to the fix: labels, offers, taints, room, other pods."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from gpurepro.causes.amounts import PODS, Amounts, devices_first, is_device, named
from gpurepro.causes.family import Family, families
from gpurepro.causes.nodes.fleet import Fleet
from gpurepro.causes.nodes.sets import NodeSet
from gpurepro.causes.records import Explanation
from gpurepro.causes.selectors import Term, required_terms, spelled_terms
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.words import Confidence
from gpurepro.model import State
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import DEVICE_CLASS, NODE, POD
from gpurepro.objects import Obj, condition, namespace_of

ASK_NODES = "kubectl get nodes,pods -A -o yaml"
_NODES_TRIED = re.compile(r"\b0/(\d{1,6}) nodes are")
_DUMPED_BY_DEFAULT = {"default", "kube-system"}


@dataclass(frozen=True)
class Placement:
    """One pending pod against the fleet. Each set of nodes lies within the one before."""

    family: Family
    pod: Obj
    count: int
    """Of the workload's pending pods that are like it."""

    @property
    def fleet(self) -> Fleet:
        return self.family.snapshot.fleet

    @cached_property
    def spec(self) -> Obj:
        return mapping(self.pod, "spec")

    @cached_property
    def tolerations(self) -> list[Obj]:
        return items(self.spec, "tolerations")

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return required_terms(self.spec)

    @cached_property
    def requests(self) -> Amounts:
        """A device that a class of claims stands for is allocated as a claim, and no node need list it."""
        requests = self.fleet.requests(self.spec)
        claimed = self.family.snapshot.once(_claimed_resources) - self.fleet.resources
        return {name: requests[name] for name in sorted(requests, key=devices_first) if name not in claimed}

    @cached_property
    def labelled(self) -> NodeSet:
        return self.fleet.matching(self.terms)

    @cached_property
    def offering(self) -> NodeSet:
        return self.fleet.large_enough(dict.fromkeys(filter(is_special, self.requests), 1), self.labelled)

    @cached_property
    def open(self) -> NodeSet:
        return self.fleet.tolerated(self.tolerations, self.offering)

    @cached_property
    def roomy(self) -> NodeSet:
        return self.fleet.with_room(self.requests, self.open)

    @property
    def with_labels(self) -> str:
        """` with pool=team-d`, or nothing."""
        terms = spelled_terms(self.terms)
        return terms and f" with {terms}"

    def needs(self, *resources: str) -> str:
        """`4 nvidia.com/gpu on one node with pool=team-d`."""
        chosen = resources or [each for each in self.requests if each != PODS][:1]
        what = " and ".join(named(each, self.requests[each]) for each in chosen)
        each = f", for each of {self.count} pods" if self.count > 1 else ""
        return f"{what}{' on ' * bool(what)}one node{self.with_labels}{each}"

    @cached_property
    def by_nodes(self) -> Confidence:
        """Of what follows from the nodes alone. The scheduler says how many there are."""
        snapshot = self.family.snapshot
        if snapshot.lists(NODE):
            return Confidence.CERTAIN
        messages = [word(condition(self.pod, "PodScheduled"), "message")]
        messages += (each.message for each in snapshot.events_of(self.pod))
        if not (tried := next(filter(None, map(_NODES_TRIED.search, messages)), None)):
            return snapshot.absence(NODE)
        shown, are_whole = snapshot.once(_nodes_shown)
        if shown < int(tried[1]):
            return Confidence.POSSIBLE
        return Confidence.CERTAIN if are_whole and not snapshot.is_partial(self.pod) else Confidence.LIKELY

    @cached_property
    def by_pods(self) -> Confidence:
        """Of what would be wrong if some pod were not shown."""
        sees_all = self.family.snapshot.once(_shows_every_pod)
        return min(self.by_nodes, Confidence.CERTAIN if sees_all else Confidence.LIKELY)

    def told(self, found: Explanation) -> Explanation:
        evidence = self.family.snapshot.cite(self.pod, f"has no node, and needs {self.needs()}")
        return replace(found, evidence=(evidence, *found.evidence), ask=found.ask or ASK_NODES)


def is_special(resource: str) -> bool:
    """Not every node has it."""
    return is_device(resource) or resource.startswith("hugepages-")


def _claimed_resources(snapshot: Snapshot) -> set[str]:
    return {word(each, "spec", "extendedResourceName") for each in snapshot.graph.of_kind(DEVICE_CLASS)}


def _nodes_shown(snapshot: Snapshot) -> tuple[int, bool]:
    """How many show what they offer, and whether none of them is partial."""
    nodes = [each for each in snapshot.fleet.nodes if mapping(each, "status", "allocatable")]
    return len(nodes), not any(map(snapshot.is_partial, nodes))


def _shows_every_pod(snapshot: Snapshot) -> bool:
    """A dump of all namespaces has pods of several, and as many as its workloads say that they run."""
    if snapshot.lists(POD):
        return True
    namespaces = set(map(namespace_of, snapshot.graph.of_kind(POD))) - _DUMPED_BY_DEFAULT
    running = (each for each in families(snapshot).by_subject.values() if each.state is State.RUNNING)
    return len(namespaces) > 1 and all(len(each.pods) >= each.wanted for each in running)
