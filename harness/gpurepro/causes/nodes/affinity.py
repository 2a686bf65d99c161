"""The nodes that other pods keep a pod from: affinity, anti-affinity, spread and host ports."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple

from gpurepro.causes.edits import containers_of
from gpurepro.causes.nodes.fleet import node_of
from gpurepro.causes.nodes.sets import NodeSet
from gpurepro.causes.selectors import (
    Term,
    equalities,
    label_selector,
    labels_of,
    matches,
    pod_terms,
    required_terms,
    spelled_terms,
)
from gpurepro.causes.snapshot import Snapshot
from gpurepro.model.fields import items, mapping, number, strings, word
from gpurepro.objects import Obj, is_deleting, namespace_of


@dataclass(frozen=True)
class Constraint:
    text: str
    allowed: NodeSet
    pods: tuple[Obj, ...] = ()
    """Those that are in the way."""
    field: tuple[str, ...] = ()
    """Where the pod's own spec states it."""
    topology_key: str = ""


class _Rule(NamedTuple):
    """One term of pod affinity, with all that it takes from its own pod filled in."""

    selector: Term
    namespaces: tuple[str, ...]
    namespace_selector: Term | None
    key: str


def constraints(snapshot: Snapshot, pod: Obj) -> Iterator[Constraint]:
    fleet, spec, labels = snapshot.fleet, mapping(pod, "spec"), labels_of(pod)
    for rule in _rules(pod, "podAntiAffinity"):
        near, pods = snapshot.once(_near, rule)
        text = f"its anti-affinity to pods with {spelled_terms([rule.selector])} on the same {rule.key}"
        yield Constraint(text, fleet.all & ~near, pods, ("affinity", "podAntiAffinity"), rule.key)
    for rule in _rules(pod, "podAffinity"):
        near, pods = snapshot.once(_near, rule)
        # The first of a group that attracts itself may go anywhere.
        if not pods and _selects(snapshot, rule, namespace_of(pod), labels):
            near = reduce(or_, fleet.by_label(rule.key).values(), 0)
        text = f"its affinity to pods with {spelled_terms([rule.selector])} on the same {rule.key}"
        yield Constraint(text, near, (), ("affinity", "podAffinity"))
    for each in items(spec, "topologySpreadConstraints"):
        if word(each, "whenUnsatisfiable") == "DoNotSchedule":
            yield _spread(snapshot, pod, each)
    repelling = snapshot.once(_repelling)
    for rule, repellers in (each for label in (None, *labels.items()) for each in repelling.get(label, {}).items()):
        if _selects(snapshot, rule, namespace_of(pod), labels):
            text = f"other pods' anti-affinity to {spelled_terms([rule.selector])} on the same {rule.key}"
            yield Constraint(text, fleet.all & ~_domains(snapshot, repellers, rule.key), tuple(repellers), (), rule.key)
    for port in _host_ports(spec):
        pods = tuple(snapshot.once(_by_host_port).get(port, ()))
        taken = reduce(or_, (1 << fleet.index[node_of(each)] for each in pods), 0)
        yield Constraint(f"its host port {port}, which is taken", fleet.all & ~taken, pods)


def _rules(pod: Obj, kind: str) -> Iterator[_Rule]:
    for term in pod_terms(mapping(pod, "spec"), kind):
        if isinstance(term.get("labelSelector"), dict):
            wider = label_selector(term["namespaceSelector"]) if term.get("namespaceSelector") is not None else None
            namespaces = strings(term, "namespaces") or ((namespace_of(pod),) if wider is None else ())
            yield _Rule(label_selector(term["labelSelector"]), namespaces, wider, word(term, "topologyKey"))


def _selects(snapshot: Snapshot, rule: _Rule, namespace: str, labels: dict[str, str]) -> bool:
    if namespace not in rule.namespaces:
        shown = snapshot.namespace_labels(namespace)
        if rule.namespace_selector is None or not matches(rule.namespace_selector, shown):
            return False
    return matches(rule.selector, labels)


def _near(snapshot: Snapshot, rule: _Rule) -> tuple[NodeSet, tuple[Obj, ...]]:
    by_label = snapshot.once(_by_label)
    narrowing = [[(each.key, value) for value in each.values] for each in rule.selector if each.operator == "In"]
    choices = ([pod for label in labels for pod in by_label.get(label, ())] for labels in narrowing)
    candidates = min(choices, key=len, default=None)
    pods = [
        pod
        for pod in (_placed(snapshot) if candidates is None else candidates)
        if _selects(snapshot, rule, namespace_of(pod), labels_of(pod))
    ]
    return _domains(snapshot, pods, rule.key), tuple(pods)


def _domains(snapshot: Snapshot, pods: list[Obj], key: str) -> NodeSet:
    fleet = snapshot.fleet
    values = {fleet.labels[fleet.index[node_of(pod)]].get(key) for pod in pods}
    return reduce(or_, (fleet.by_label(key)[value] for value in values if value is not None), 0)


def _spread(snapshot: Snapshot, pod: Obj, constraint: Obj) -> Constraint:
    fleet, spec, labels = snapshot.fleet, mapping(pod, "spec"), labels_of(pod)
    key, skew = word(constraint, "topologyKey"), number(constraint, "maxSkew", default=1)
    same = equalities({each: labels[each] for each in strings(constraint, "matchLabelKeys") if each in labels})
    rule = _Rule(label_selector(constraint.get("labelSelector")) + same, (namespace_of(pod),), None, key)
    eligible = fleet.all if word(constraint, "nodeAffinityPolicy") == "Ignore" else fleet.matching(required_terms(spec))
    if word(constraint, "nodeTaintsPolicy") == "Honor":
        eligible = fleet.tolerated(items(spec, "tolerations"), eligible)
    domains = {value: nodes for value, nodes in fleet.by_label(key).items() if nodes & eligible}
    pods = snapshot.once(_near, rule)[1] if rule.selector else ()
    indexes = (fleet.index[node_of(each)] for each in pods if not is_deleting(each))
    counts = Counter(fleet.labels[index].get(key) for index in indexes if eligible >> index & 1)
    has_enough = len(domains) >= number(constraint, "minDomains", default=1)
    least = min((counts[value] for value in domains), default=0) if has_enough else 0
    itself = int(bool(rule.selector) and matches(rule.selector, labels))
    allowed = reduce(or_, (nodes for value, nodes in domains.items() if counts[value] + itself - least <= skew), 0)
    text = f"its spread over {key}, " + (f"with a maxSkew of {skew}" if domains else "a label that they lack")
    return Constraint(text, allowed, pods, ("topologySpreadConstraints",))


def _placed(snapshot: Snapshot) -> Iterator[Obj]:
    return (pod for pods in snapshot.fleet.pods_on for pod in pods)


def _by_label(snapshot: Snapshot) -> dict[tuple[str, str], list[Obj]]:
    index = defaultdict(list)
    for pod in _placed(snapshot):
        for label in labels_of(pod).items():
            index[label].append(pod)
    return dict(index)


def _repelling(snapshot: Snapshot) -> dict[tuple[str, str] | None, dict[_Rule, list[Obj]]]:
    """Placed pods' anti-affinity, under a label that each rule demands, so that a pod meets few of them."""
    index: dict[tuple[str, str] | None, dict[_Rule, list[Obj]]] = defaultdict(lambda: defaultdict(list))
    for pod in _placed(snapshot):
        for rule in _rules(pod, "podAntiAffinity") if "affinity" in pod["spec"] else ():
            demanded = next((each for each in rule.selector if each.operator == "In"), None)
            for label in [(demanded.key, value) for value in demanded.values] if demanded else [None]:
                index[label][rule].append(pod)
    return dict(index)


def _host_ports(spec: Obj) -> set[str]:
    ports = (port for container in containers_of(spec) for port in items(container, "ports"))
    return {f"{port['hostPort']}/{word(port, 'protocol') or 'TCP'}" for port in ports if number(port, "hostPort")}


def _by_host_port(snapshot: Snapshot) -> dict[str, list[Obj]]:
    index = defaultdict(list)
    for pod in _placed(snapshot):
        for port in _host_ports(mapping(pod, "spec")):
            index[port].append(pod)
    return dict(index)
