"""Services that TO leaves with no endpoint. The pods that run may still match; the next ones do not."""

from collections import defaultdict
from collections.abc import Iterator

from gpurepro.addons.registry import known_kinds
from gpurepro.causes.edits import containers_of
from gpurepro.causes.selectors import labels_of
from gpurepro.model import Graph, Key
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import ENDPOINT_SLICE, ENDPOINTS, SERVICE
from gpurepro.objects import Obj, name_of
from gpurepro.replay.loading import pod_sets_of
from gpurepro.upgrade.change.manifests import Change, Unmet
from gpurepro.upgrade.findings import Listed


def unmet_services(change: Change) -> Iterator[Unmet]:
    before, after = change.graphs
    old, new = _Pods(before), _Pods(after)
    # A new Service is taken to replace one with its port that is pruned, and whose pods stay with no other.
    served = {id(pod) for each in after.of_kind(SERVICE) for pod in new.behind(each)}
    pruned = [
        each
        for each in before.of_kind(SERVICE)
        if not after.get(Key.of(each)) and set(map(id, new.behind(each))) - served
    ]
    for service in after.of_kind(SERVICE):
        key = Key.of(service)
        was = before.get(key) or next((each for each in pruned if _ports(each) & _ports(service)), None)
        if was and old.behind(was) and (why := _why_empty(was, service, old, new, after)):
            yield Unmet(key, Listed.STUCK, f"it is left with no endpoint: {why}")


def _ports(service: Obj) -> set[tuple[str, str]]:
    return {(Key.of(service).namespace, word(port, "port")) for port in items(service, "spec", "ports")}


class _Pods:
    def __init__(self, manifests: Graph) -> None:
        self._by_label: dict[tuple[str, str, str], list[Obj]] = defaultdict(list)
        for obj in filter(known_kinds().is_workload, manifests):
            for each in pod_sets_of(obj, manifests):
                for name, value in labels_of(each.template).items():
                    self._by_label[Key.of(obj).namespace, name, value].append(each.template)

    def behind(self, service: Obj) -> list[Obj]:
        selector, namespace = mapping(service, "spec", "selector"), Key.of(service).namespace
        having = [self._by_label[namespace, name, str(value)] for name, value in selector.items()]
        return [each for each in min(having, key=len, default=[]) if selector.items() <= labels_of(each).items()]

    def closed_ports(self, service: Obj) -> dict[str, str]:
        """Those whose target is a name that none of its pods has."""
        containers = (each for template in self.behind(service) for each in containers_of(mapping(template, "spec")))
        names = {word(port, "name") for each in containers for port in items(each, "ports")}
        targets = {word(port, "port"): port.get("targetPort") for port in items(service, "spec", "ports")}
        return {port: name for port, name in targets.items() if isinstance(name, str) and name not in names}


def _why_empty(was: Obj, service: Obj, old: _Pods, new: _Pods, manifests: Graph) -> str:
    selector = mapping(service, "spec", "selector")
    if not selector:
        is_same = name_of(was) == name_of(service)
        return "it has lost its selector" if is_same and not _is_served_otherwise(service, manifests) else ""
    if not new.behind(service):
        # A controller adds labels of its own to pods, and those have a prefix.
        if selector.keys() <= mapping(was, "spec", "selector").keys() or not any("/" in each for each in selector):
            return f"none of TO's pods has {', '.join(f'{name}={value}' for name, value in selector.items())}"
        return ""
    served = {word(port, "port") for port in items(was, "spec", "ports")} - old.closed_ports(was).keys()
    closed = ((port, name) for port, name in new.closed_ports(service).items() if port in served)
    return next((f"for port {port}, none of TO's pods has a port named {name}" for port, name in closed), "")


def _is_served_otherwise(service: Obj, manifests: Graph) -> bool:
    key = Key.of(service)
    return word(service, "spec", "type") == "ExternalName" or any(
        (Key.of(each).namespace, labels_of(each).get("kubernetes.io/service-name", name_of(each)))
        == (key.namespace, key.name)
        for kind in (ENDPOINTS, ENDPOINT_SLICE)
        for each in manifests.of_kind(kind)
    )
