"""Whether Helm installed an add-on, and with which values. A release's own record is a Secret, which is never read."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gpurepro.capture.allowed.settings import HELM_VALUES
from gpurepro.capture.inventory import Inventory
from gpurepro.capturing.fields import filled, labels_of, mapping, mappings, number, only
from gpurepro.capturing.notes import Notes
from gpurepro.capturing.rules import allowed
from gpurepro.dump import Dump
from gpurepro.errors import BadInput
from gpurepro.kube.templates import pod_specs
from gpurepro.objects import Obj, dig, merged, namespace_of
from gpurepro.yamlfile import parse_documents

_HAS_ONLY_A_PART = ("valuesFrom", "valueFiles", "parameters")


@dataclass(frozen=True)
class Release:
    namespace: str = ""
    values: Obj = field(default_factory=dict)
    """As Flux or Argo CD declares them."""
    more_elsewhere: bool = False


def release_of(name: str, manager: Obj, dump: Dump, inventory: Inventory) -> Release | None:
    if declared := _declared(name, inventory):
        return declared
    chart = re.compile(rf"{name}-v?\d.*")
    printed = any(dump.search("(USER-SUPPLIED|COMPUTED) VALUES"))
    if listed := [row for row in dump.rows("HelmRelease") if chart.fullmatch(row["CHART"])]:
        return Release(listed[0]["NAMESPACE"], more_elsewhere=printed)
    if manager.get("kind") == "Deployment":
        by_helm = labels_of(manager).get("app.kubernetes.io/managed-by") == "Helm" or dig(
            manager, "metadata", "annotations", "meta.helm.sh/release-name"
        )
    else:
        by_helm = any(chart.fullmatch(labels_of(obj).get("helm.sh/chart", "")) for obj in inventory.objects.values())
    return Release(more_elsewhere=printed) if by_helm else None


def values_of(
    name: str, release: Release, manager: Obj, configuration: Obj | None, gates: dict[str, bool], notes: Notes
) -> Obj:
    """What is declared, under what the controller's Deployment and configuration show."""
    spec = next(pod_specs(manager.get("spec")), {}) if manager.get("kind") == "Deployment" else {}
    container = next((each for each in mappings(spec, "containers") if each.get("name") == "manager"), {})
    placement = filled(only(spec, ("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints")))
    resources = filled({"resources": filled(mapping(container, "resources"))})
    replicas = number(manager, "spec", "replicas", default=1)
    count = replicas if replicas != 1 else None
    if name == "kueue":
        switches = [{"name": gate, "enabled": on} for gate, on in gates.items()]
        own = filled({"replicas": count, "featureGates": switches, "manager": resources})
        shown = filled({"controllerManager": own | placement})
    else:
        gangs = mapping(configuration, "gangSchedulingManagement")
        shown = filled({"replicaCount": count, "gangSchedulingManagement": gangs}) | resources | placement
    lost: set[str] = set()
    values: Obj = allowed(merged(release.values, shown), HELM_VALUES[name], lost)
    notes.lost_fields(f"{name}'s Helm values", lost)
    if release.more_elsewhere:
        notes.assume(f"{name}'s Helm values", "the dump refers to more than were read; compare `helm get values`")
    return values


def _declared(name: str, inventory: Inventory) -> Release | None:
    for key, obj in inventory.of_kind("helm.toolkit.fluxcd.io", "HelmRelease").items():
        spec = mapping(obj, "spec")
        if _is_chart(name, dig(spec, "chart", "spec", "chart") or dig(spec, "chartRef", "name")):
            inventory.use(key)
            namespace = str(spec.get("targetNamespace") or namespace_of(obj))
            return Release(namespace, mapping(spec, "values"), any(map(spec.get, _HAS_ONLY_A_PART)))
    for obj in inventory.of_kind("argoproj.io", "Application").values():
        for source in (mapping(obj, "spec", "source"), *mappings(obj, "spec", "sources")):
            if _is_chart(name, source.get("chart")):
                options = mapping(source, "helm")
                values = mapping(options, "valuesObject") or _parsed(options.get("values"))
                unread = any(map(options.get, _HAS_ONLY_A_PART)) or bool(options.get("values") and not values)
                return Release(str(dig(obj, "spec", "destination", "namespace", default="")), values, unread)
    return None


def _is_chart(name: str, chart: Any) -> bool:
    return str(chart).rpartition("/")[2] == name


def _parsed(text: Any) -> Obj:
    with suppress(BadInput):
        return mapping(parse_documents(text, "values") if isinstance(text, str) else [], 0)
    return {}
