"""Fixes as data."""

from collections.abc import Callable
from typing import Any

from gpurepro.causes.amounts import NOTHING, ONE, Amounts, container_requests, pod_requests, spelled
from gpurepro.causes.family import Family
from gpurepro.causes.nodes.fleet import CORDON, LOST_KEYS, taints_of
from gpurepro.causes.records import AddNodes, Change, Delete, Patch, Subject
from gpurepro.causes.selectors import HOSTNAME, REQUIRED, Taint, labels_of
from gpurepro.model import Path, PodSet
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import NODE
from gpurepro.objects import Obj

Edit = Callable[[Obj], object]
"""Changes a pod template in place."""


def patch(obj: Obj, changes: Obj, *, subresource: str = "") -> Patch:
    return Patch(word(obj, "apiVersion"), Subject.of(obj), changes, subresource)


def delete(obj: Obj) -> Delete:
    return Delete(word(obj, "apiVersion"), Subject.of(obj))


def set_field(obj: Obj, path: Path, value: object, *, resubmit: bool = False) -> Patch:
    operation = {"op": "replace" if isinstance(path[-1], int) else "add", "path": _pointer(path), "value": value}
    return Patch(word(obj, "apiVersion"), Subject.of(obj), [operation], resubmit=resubmit)


def edit_template(family: Family, spec: Obj, edit: Edit) -> tuple[Change, ...]:
    """Changes the template that pods with this spec are made from. Nothing, if the workload does not hold it."""
    pod_set = pod_set_of(family, spec)
    if not family.head or not pod_set or pod_set.path is None:
        return ()
    before = {part: mapping(pod_set.template, part) for part in ("metadata", "spec")}
    after = {part: _unshared(fields) for part, fields in before.items()}
    edit(after)
    operations: list[dict[str, Any]] = []
    for part, fields in after.items():
        for key in sorted({*fields, *before[part]}, key=str):
            pointer = _pointer((*pod_set.path, part, key))
            if key not in fields:
                operations.append({"op": "remove", "path": pointer})
            elif fields[key] != before[part].get(key):
                operations.append({"op": "add", "path": pointer, "value": fields[key]})
    head = family.head
    return (Patch(word(head, "apiVersion"), Subject.of(head), operations, resubmit=True),) if operations else ()


def pod_set_of(family: Family, spec: Obj) -> PodSet | None:
    """A pod has its template's containers and more, and a controller may have added to its requests."""
    if len(family.pod_sets) == 1:
        return family.pod_sets[0]
    names, requests = _container_names(spec), pod_requests(spec)
    alike = [each for each in family.pod_sets if _container_names(each.spec) <= names]

    def likeness(each: PodSet) -> tuple[bool, bool]:
        selector = mapping(spec, "nodeSelector")
        selects = all(selector.get(key) == value for key, value in mapping(each.spec, "nodeSelector").items())
        return pod_requests(each.spec) == requests, selects

    return max(alike, key=likeness, default=None)


def containers_of(spec: Obj) -> list[Obj]:
    return items(spec, "initContainers") + items(spec, "containers")


def capping(resource: str, most: int) -> Edit:
    """Lowers the request of the container that asks for the most, until the pod asks for `most`."""

    def edit(template: Obj) -> None:
        excess = pod_requests(template["spec"])[resource] - most
        containers = containers_of(template["spec"])
        largest = max(containers, key=lambda each: container_requests(each).get(resource, 0), default={})
        lowered = container_requests(largest).get(resource, 0) - excess
        for part in ("requests", "limits"):
            if resource in (amounts := mapping(largest, "resources", part)) and lowered >= 0:
                amounts[resource] = spelled(resource, lowered)

    return edit


def renaming(resource: str, to: str) -> Edit:
    def edit(template: Obj) -> None:
        for container in containers_of(template["spec"]):
            for part in ("requests", "limits"):
                if resource in (amounts := mapping(container, "resources", part)):
                    amounts[to] = amounts.pop(resource)

    return edit


def tolerating(taints: list[Taint]) -> Edit:
    def edit(template: Obj) -> None:
        added = [{"key": each.key, "operator": "Exists", "effect": each.effect} for each in taints]
        template["spec"]["tolerations"] = items(template, "spec", "tolerations") + added

    return edit


def selecting(key: str, value: str | None) -> Edit:
    """None takes the key out of the node selector and the required affinity. An empty term would match nothing."""

    def edit(template: Obj) -> None:
        selector = mapping(template, "spec", "nodeSelector")
        if value is None:
            selector.pop(key, None)
            for term in items(template, "spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"):
                kept = [each for each in items(term, "matchExpressions") if each.get("key") != key]
                term["matchExpressions"] = kept or [{"key": HOSTNAME, "operator": "Exists"}]
        elif key in selector:
            selector[key] = value

    return edit


def nodes_like(node: Obj, count: int, *, offering: Amounts = NOTHING) -> AddNodes:
    """Healthy copies of a node, each with at least what is in `offering`."""
    allocatable = dict(mapping(node, "status", "allocatable"))
    offered = container_requests({"resources": {"requests": allocatable}})
    allocatable |= {name: spelled(name, value) for name, value in offering.items() if value > offered.get(name, 0)}
    lasting = [each for each in taints_of(node) if each != CORDON and each.key not in LOST_KEYS]
    new = {
        "apiVersion": NODE.api_version,
        "kind": NODE.kind,
        "metadata": {"labels": {key: value for key, value in labels_of(node).items() if key != HOSTNAME}},
        "spec": {"taints": [each._asdict() for each in lasting]},
        "status": {"capacity": allocatable, "allocatable": allocatable},
    }
    return AddNodes((new,) * count)


def whole(value: int) -> int:
    """Rounded down to whole units."""
    return value - value % ONE


def _container_names(spec: Obj) -> set[str]:
    return {word(each, "name") for each in items(spec, "containers")}


def _pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def _unshared(value: Any) -> Any:
    """Unlike `deepcopy`, parts that a dump shares become separate, so that an edit of one leaves the other."""
    if isinstance(value, dict):
        return {key: _unshared(inner) for key, inner in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value
