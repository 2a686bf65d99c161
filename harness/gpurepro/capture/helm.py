"""Whether Helm installed an add-on, and with which values. A release's own record is a Secret, which is never read."""

import re
from collections.abc import Iterator
from itertools import chain

from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.controllers import Controller, ControllerRules, Installation, Release, is_chart
from gpurepro.capturing.fields import filled, labels_of, only
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.notes import Notes
from gpurepro.capturing.pods import PLACEMENT
from gpurepro.capturing.rules import Sieve
from gpurepro.model import Kind
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.objects import Obj, dig, merged

_FLUX_RELEASE = Kind("helm.toolkit.fluxcd.io/v2", "HelmRelease")


def release_of(chart: str, manager: Obj, inventory: Inventory, rules: Rulebook) -> Release | None:
    declared = chain(_by_flux(chart, inventory), *(each.releases(chart, inventory) for each in rules.hooks))
    if release := next(declared, None):
        return release
    is_its_own = re.compile(rf"{re.escape(chart)}-v?\d.*").fullmatch
    printed = any(inventory.dump.search("(USER-SUPPLIED|COMPUTED) VALUES"))
    if listed := [row for row in inventory.dump.rows("HelmRelease") if is_its_own(row["CHART"])]:
        return Release(listed[0]["NAMESPACE"], more_elsewhere=printed)
    if manager.get("kind") == "Deployment":
        by_helm = labels_of(manager).get("app.kubernetes.io/managed-by") == "Helm" or dig(
            manager, "metadata", "annotations", "meta.helm.sh/release-name"
        )
    else:
        by_helm = any(is_its_own(word(obj, "metadata", "labels", "helm.sh/chart")) for obj in inventory.graph)
    return Release(more_elsewhere=printed) if by_helm else None


def values_of(
    name: str, own: ControllerRules, release: Release, manager: Obj, installation: Installation, notes: Notes
) -> Obj:
    """What is declared, under what the controller's Deployment and configuration show."""
    spec = mapping(manager, "spec", "template", "spec")
    container = min(items(spec, "containers"), key=lambda each: each.get("name") != "manager", default={})
    replicas = number(manager, "spec", "replicas", default=1)
    controller = Controller(
        replicas=replicas if replicas != 1 else None,
        resources=filled(mapping(container, "resources")),
        placement=filled(only(spec, PLACEMENT)),
        gates=installation.gates,
        configuration=installation.configuration or {},
    )
    sieve = Sieve()
    values: Obj = sieve.allowed(merged(release.values, own.shown_values(controller)), own.helm_values or {})
    notes.lost_fields(f"{name}'s Helm values", sieve.lost)
    if release.more_elsewhere:
        notes.assume(f"{name}'s Helm values", "the dump refers to more than were read; compare `helm get values`")
    return values


def _by_flux(chart: str, inventory: Inventory) -> Iterator[Release]:
    for key, obj in inventory.of_kind(_FLUX_RELEASE).items():
        spec = mapping(obj, "spec")
        if is_chart(chart, dig(spec, "chart", "spec", "chart") or dig(spec, "chartRef", "name")):
            inventory.use(key)
            namespace = word(spec, "targetNamespace") or key.namespace
            yield Release(namespace, mapping(spec, "values"), bool(spec.get("valuesFrom")))
