"""Kubernetes and the add-ons: which there are, and their versions."""

import re

from gpurepro.addons.registry import installer_of
from gpurepro.capture.controllers import add_controller_settings, shows_controller
from gpurepro.capture.gates import kubernetes_settings
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.controllers import Installation
from gpurepro.capturing.hooks import CaptureHooks
from gpurepro.capturing.inventory import Inventory
from gpurepro.dump import ComponentVersion
from gpurepro.errors import BadInput
from gpurepro.install.base import Installer
from gpurepro.model import Component, Kind
from gpurepro.model.kinds import CRD, DEPLOYMENT
from gpurepro.objects import Obj, dig
from gpurepro.stack import KUBERNETES, default_stack
from gpurepro.versions import Version

_VENDORS = re.compile(
    r"v?\d{1,3}(\.\d{1,3}){1,2}(-eks-[0-9a-f]{7}|-gke\.\d{1,9}|\+k3s\d|\+rke2r\d|-r\d{1,4})?", re.ASCII
)
_API_VERSION = re.compile(r"v\d{1,3}((alpha|beta)\d{1,3})?", re.ASCII)


def installations_in(inventory: Inventory, rules: Rulebook) -> dict[str, Installation]:
    found = {KUBERNETES: _version_of(KUBERNETES, default_stack().versions[KUBERNETES], inventory)}
    components = {each.name: each for each in rules.kinds.components if each.install}
    wanted = [name for name, each in components.items() if _is_shown(each, rules.by_name[name], inventory)]
    for name in wanted:  # it grows
        if installer := _installer(name, inventory):
            usual = default_stack().versions.get(name) or installer.default_release or ""
            default = installer.release_on(Version.parse(found[KUBERNETES].version), usual)
            if _can_install(installer, installation := _version_of(name, default, inventory), inventory):
                found[name], version = installation, Version.parse(installation.version)
                needed = {each.component for each in installer.requires if version.within(each.when)}
                wanted += sorted((needed & components.keys()) - set(wanted))
    for each in rules.kinds.components:
        if not each.install and each.name in inventory.dump.versions:
            inventory.notes.assume(each.name, "it is left out, as gpurepro cannot install it")
    for name, installation in found.items():
        if installation.guess:
            inventory.notes.assume(f"{name} {installation.version}", f"a guess: {installation.guess}")
    found[KUBERNETES].settings = kubernetes_settings(inventory)
    for name in (name for name in found if name in components):
        add_controller_settings(found[name], components[name], inventory, rules)
    return found


def configure(
    installations: dict[str, Installation], objects: list[Obj], inventory: Inventory, rules: Rulebook
) -> None:
    """Each add-on has the last word on its own section."""
    for name, installation in installations.items():
        rules.by_name.get(name, CaptureHooks()).configure(installation, objects, inventory)
        if installation.gates:
            inventory.notes.assume(
                f"{name}'s --feature-gates", f"it runs without them: {', '.join(installation.gates)}"
            )


def _is_shown(component: Component, hooks: CaptureHooks, inventory: Inventory) -> bool:
    if component.name in inventory.dump.versions or (hooks.controller and shows_controller(component, inventory)):
        return True
    others = (*hooks.surroundings, *hooks.dependencies, *hooks.records)
    workloads = [each.kind for each in component.workloads]
    # Another project may serve a kind of the same name at another version.
    if any(map(inventory.graph.of_kind, others)) or any(
        Kind.of(obj) == kind for kind in workloads for obj in inventory.graph.of_kind(kind)
    ):
        return True
    # Definitions outlive an uninstall, so they count only where the controller may have been left out of the dump.
    defined = any(inventory.graph.find(CRD, _crd_name(kind)) for kind in (*others, *workloads))
    return defined and not inventory.lists(DEPLOYMENT)


def _installer(name: str, inventory: Inventory) -> Installer | None:
    try:
        return installer_of(name)
    except BadInput:
        inventory.notes.assume(name, "it is left out, as its component fails to load")
        return None


def _version_of(name: str, default: str, inventory: Inventory) -> Installation:
    if not (found := inventory.dump.versions.get(name)):
        return Installation(default, "the dump does not say; this is the default")
    return Installation(_spelling(found), "the dump only hints at it, or disagrees with itself" * found.guess)


def _can_install(installer: Installer, installation: Installation, inventory: Inventory) -> bool:
    if not installation.version:
        inventory.notes.assume(installer.name, "it is left out, as the dump does not give its version")
    elif not Version.parse(installation.version).within(installer.releases):
        reason = f"it is left out, as gpurepro installs only {installer.releases}"
        inventory.notes.assume(f"{installer.name}, at {installation.version}", reason)
    else:
        return True
    return False


def stored_versions_in(inventory: Inventory, installed: dict[str, Installation]) -> dict[str, list[str]]:
    """Of the add-ons' CRDs. A replay has no others."""
    components = (each for each in inventory.kinds.components if each.name in installed)
    kinds = [kind for each in components for kind in each.all_kinds]
    # A group under x-k8s.io is one project's. Several projects may share any other.
    groups = {kind.group for kind in kinds if kind.group.endswith(".x-k8s.io")}
    stored = {}
    for key, crd in inventory.of_kind(CRD).items():
        if key.name.partition(".")[2] in groups or key.name in map(_crd_name, kinds):
            # `describe` prints them as words.
            words = re.findall(r"\w+", str(dig(crd, "status", "storedVersions", default="")))
            stored[key.name] = list(dict.fromkeys(filter(_API_VERSION.fullmatch, words)))
    return {name: versions for name, versions in stored.items() if versions}


def _crd_name(kind: Kind) -> str:
    return f"{kind.plural}.{kind.group}"


def _spelling(found: ComponentVersion) -> str:
    """With the vendor's suffix, where it is a known one."""
    spelled = found.spelled.strip()
    return spelled if _VENDORS.fullmatch(spelled) and Version.parse(spelled) == found.version else str(found.version)
