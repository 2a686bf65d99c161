"""Kueue's queues in a replay: what they name, what they imply, and what their checks' controllers would have done."""

import json
from collections.abc import Iterator

from gpurepro.addons.kueue.builders import PRIORITY_LABEL, QUEUE_LABEL
from gpurepro.addons.kueue.capture.records import workload_priority_class
from gpurepro.addons.kueue.component import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    FLAVOR,
    GROUP,
    LOCAL_QUEUE,
    TOPOLOGY,
    WORKLOAD,
    WORKLOAD_PRIORITY,
)
from gpurepro.addons.kueue.replay import PASSED_CHECKS
from gpurepro.capturing.family import Family
from gpurepro.capturing.fields import described, is_name, labels_of, replaced
from gpurepro.capturing.hooks import Admission
from gpurepro.capturing.inventory import Inventory
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Key, Kind, State
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import PRIORITY_CLASS, group_kind_of
from gpurepro.objects import Obj, condition, dig, is_true, merged, name_of, namespace_of
from gpurepro.stack.captured import LATE, STATUS

_NO_CONTROLLER = "gpurepro.io/stand-in"


def references(obj: Obj) -> Iterator[Key]:
    spec, kind = mapping(obj, "spec"), group_kind_of(obj)
    named: list[tuple[Kind, str]] = []
    if kind == LOCAL_QUEUE.group_kind:
        named = [(CLUSTER_QUEUE, word(spec, "clusterQueue"))]
    elif kind == CLUSTER_QUEUE.group_kind:
        flavors = (word(each, "name") for group in items(spec, "resourceGroups") for each in items(group, "flavors"))
        named = [*((FLAVOR, name) for name in flavors), *((ADMISSION_CHECK, name) for name in _checks_of(obj))]
    elif kind == FLAVOR.group_kind:
        named = [(TOPOLOGY, word(spec, "topologyName"))]
    elif kind[0] != GROUP:
        labels = labels_of(mapping(spec, "template")) | labels_of(obj)
        named = [(LOCAL_QUEUE, labels.get(QUEUE_LABEL, "")), (WORKLOAD_PRIORITY, labels.get(PRIORITY_LABEL, ""))]
    return (Key(*each.group_kind, namespace_of(obj) * each.namespaced, name) for each, name in named if name)


def _checks_of(queue: Obj) -> list[str]:
    plain = dig(queue, "spec", "admissionChecks")
    by_flavor = items(queue, "spec", "admissionChecksStrategy", "admissionChecks")
    return [*map(str, plain if isinstance(plain, list) else ()), *(word(each, "name") for each in by_flavor)]


def admission_unshown(family: Family, inventory: Inventory) -> Admission | None:
    """For a dump without Workloads: work that has got as far as pods has passed its queue's checks."""
    head = family.members.get(family.head, {})
    local = inventory.graph.find(LOCAL_QUEUE, labels_of(head).get(QUEUE_LABEL, ""), family.head.namespace)
    checks = _checks_of(inventory.graph.find(CLUSTER_QUEUE, word(local, "spec", "clusterQueue")) or {})
    if not checks or not (family.nodes or inventory.kinds.state_of(head) is State.RUNNING):
        return None
    return Admission(reserved=True, whole=True, annotations={PASSED_CHECKS: ",".join(filter(is_name, checks))})


def implied(inventory: Inventory) -> Iterator[Obj]:
    """Priority classes, from the values that Workloads were given; and the checks of a queue that is active."""
    for record in inventory.graph.of_kind(WORKLOAD):
        value = number(record, "spec", "priority")
        if name := workload_priority_class(record):
            yield Kind(record["apiVersion"], WORKLOAD_PRIORITY.kind).new(name, value=value)
        elif names := list(filter(None, (word(spec, "priorityClassName") for spec in pod_specs(record)))):
            yield PRIORITY_CLASS.new(names[0], value=value)
    for queue in inventory.graph.of_kind(CLUSTER_QUEUE):
        for name in _checks_of(queue) if is_true(queue, "Active") else ():
            active = {"conditions": [{"type": "Active", "status": "True"}]}
            yield Kind(queue["apiVersion"], ADMISSION_CHECK.kind).new(name, spec={}, status=active)


def for_replay(kept: Obj, original: Obj, inventory: Inventory) -> Obj:
    if kept["kind"] == ADMISSION_CHECK.kind:
        return _check(kept, original, inventory)
    if kept["kind"] == CLUSTER_QUEUE.kind and Key.of(original) in inventory.partial:
        kept.setdefault("spec", {}).setdefault("namespaceSelector", {})  # `describe` shows "every one" as nothing
    if dig(kept, "spec", "stopPolicy") == "Hold":  # it leaves what was admitted before
        return merged(kept, {"metadata": {"annotations": {LATE: "spec.stopPolicy"}}})
    return kept


def _check(kept: Obj, original: Obj, inventory: Inventory) -> Obj:
    reason = "its controller does not run: work that had passed it passes again, and other work waits"
    inventory.notes.assume(described(Key.of(kept)), reason)
    # Kueue would judge one of its own by parameters and clusters that the replay lacks.
    if (word(kept, "spec", "controllerName") or GROUP).startswith(GROUP):
        kept = replaced(kept, ("spec", "controllerName"), _NO_CONTROLLER)
    queues = (each for each in inventory.graph.of_kind(CLUSTER_QUEUE) if name_of(kept) in _checks_of(each))
    shown = condition(original, "Active")
    if not (is_true(original, "Active") if shown else any(is_true(each, "Active") for each in queues)):
        return kept
    active = {"type": "Active", "status": "True", "reason": "Active", "message": "As it was captured"}
    status = {"conditions": [active | {"lastTransitionTime": "2000-01-01T00:00:00Z"}]}
    return merged(kept, {"metadata": {"annotations": {STATUS: json.dumps(status)}}})
