"""Sorting pods, their owners and the queues' records into the pieces of work that they belong to."""

import re
from collections.abc import Set

from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.family import Family
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.stand_ins import requests_of
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Key, Kind
from gpurepro.model.fields import items
from gpurepro.model.kinds import NODE, POD

_SYSTEM_NAMESPACE = re.compile(
    r"(kube|openshift|gke|nvidia|cattle)-.*|.*-system|gpu-operator|cert-manager|tigera-operator"
)


def families_in(inventory: Inventory, rules: Rulebook, installed: Set[str]) -> list[Family]:
    """`installed` names the add-ons that the replay will have."""
    members = [
        key for key, obj in inventory.objects.items() if rules.kinds.is_workload(obj) or key[:2] in rules.records
    ]
    lines = {key: _lineage(key, inventory, rules) for key in members}
    replayable = {key for key, line in lines.items() if _can_replay(line, inventory, installed)}
    # The children of a kind that is not known could be replayed, but its one record is what holds the quota.
    queued = {line[-1] for key, line in lines.items() if key[:2] in rules.records and replayable.isdisjoint(line)}
    families: dict[Key, Family] = {}
    for key, line in lines.items():
        highest = None if line[-1] in queued else next((each for each in reversed(line) if each in replayable), None)
        head = highest or line[-1]
        families.setdefault(head, Family(head, highest is not None)).members[key] = inventory.objects[key]
    return list(families.values())


def _lineage(key: Key, inventory: Inventory, rules: Rulebook) -> list[Key]:
    line = inventory.lineage(key)
    top = inventory.objects.get(line[-1])
    records = (each.record_of(top, inventory) for each in rules.hooks) if top else ()
    return [*line, *(record for record in records if record and record not in line)]


def _can_replay(line: list[Key], inventory: Inventory, installed: Set[str]) -> bool:
    obj = inventory.objects[line[0]]
    if not (known := inventory.kinds.workload_type(obj)):
        return False
    component = inventory.kinds.component_of(obj)
    if component and (component.name not in installed or Kind.of(obj) != known.kind):
        return False
    # An owned pod is nothing without its owner, nor is what an add-on made for one of its own workloads.
    parts = (each.kind.group_kind for component in inventory.kinds.components for each in component.workloads)
    if len(line) > 1 and (known.kind == POD or line[1][:2] in (POD.group_kind, *parts)):
        return False
    return any(items(each.spec, "containers") for each in known.pod_sets(obj, inventory.graph))


def is_system(family: Family, inventory: Inventory, rules: Rulebook) -> bool:
    """Whatever holds a GPU, waits in a queue or is of an add-on's kind is work, wherever it lives."""
    head, objects = family.head, list(family.members.values())
    if any(rules.kinds.component_of(obj) or any(each.is_queued(obj) for each in rules.hooks) for obj in objects):
        return False
    specs = [spec for obj in objects for spec in pod_specs(obj.get("spec"))]
    if any("gpu" in name and amount for spec in specs for name, amount in requests_of(spec).items()):
        return False
    if any(spec.get("resourceClaims") for spec in specs):
        return False
    return bool(
        head.kind == NODE.kind  # a static pod
        or _SYSTEM_NAMESPACE.fullmatch(head.namespace)
        or head.namespace in {each.namespace for each in rules.kinds.components} - {"default"}
        or any(f"{name}-controller-manager" in head.name for name in rules.by_name)
        or any(each.own_names and re.search(each.own_names, head.name) for each in rules.hooks)
        or any(map(inventory.components_in, objects))
    )
