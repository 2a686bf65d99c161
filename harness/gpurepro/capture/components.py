"""Kubernetes and the add-ons: which there are, and their versions."""

import re
from dataclasses import dataclass, field

from gpurepro.addons.registry import addon_names
from gpurepro.capture.controllers import GROUPS, controller_settings, is_installed
from gpurepro.capture.gates import kubernetes_settings
from gpurepro.capture.inventory import Inventory
from gpurepro.capture.yunikorn import yunikorn_settings
from gpurepro.capturing.notes import Notes
from gpurepro.dump import ComponentVersion, Dump
from gpurepro.objects import Obj, dig
from gpurepro.stack import KUBERNETES, default_stack
from gpurepro.versions import Version

_VENDORS = re.compile(
    r"v?\d{1,3}(\.\d{1,3}){1,2}(-eks-[0-9a-f]{7}|-gke\.\d{1,9}|\+k3s\d|\+rke2r\d|-r\d{1,4})?", re.ASCII
)
_API_VERSION = re.compile(r"v\d{1,3}((alpha|beta)\d{1,3})?", re.ASCII)


@dataclass
class Component:
    version: str
    guess: str = ""
    """Why the version is one."""
    settings: Obj = field(default_factory=dict)
    """Its other keys in the stack file."""
    configuration: Obj | None = None
    """The controller's configuration file."""


def components_in(dump: Dump, inventory: Inventory, notes: Notes) -> dict[str, Component]:
    components = {}
    for name in (KUBERNETES, *addon_names()):
        if found := dump.versions.get(name):
            guess = "the dump only hints at it, or disagrees with itself" if found.guess else ""
            components[name] = Component(_spelling(found), guess)
        elif name == KUBERNETES or (name in GROUPS and is_installed(name, inventory)):
            components[name] = Component(default_stack().versions[name], "the dump does not say; this is the default")
    for name, component in components.items():
        if component.guess:
            notes.assume(f"{name} {component.version}", f"a guess: {component.guess}")
    for name, component in components.items():
        if name == KUBERNETES:
            component.settings = kubernetes_settings(dump, inventory, notes)
        elif name in GROUPS:
            version = Version.parse(component.version)
            component.settings, component.configuration = controller_settings(name, version, dump, inventory, notes)
        elif name == "yunikorn":
            component.settings = yunikorn_settings(inventory, notes)
    return components


def stored_versions_in(inventory: Inventory) -> dict[str, list[str]]:
    """Of the add-ons' CRDs. A replay has no others."""
    stored = {}
    for key, crd in inventory.of_kind("apiextensions.k8s.io", "CustomResourceDefinition").items():
        if key.name.partition(".")[2] in GROUPS.values():
            # `describe` prints them as words.
            words = re.findall(r"\w+", str(dig(crd, "status", "storedVersions", default="")))
            stored[key.name] = list(dict.fromkeys(filter(_API_VERSION.fullmatch, words)))
    return {name: versions for name, versions in stored.items() if versions}


def _spelling(found: ComponentVersion) -> str:
    """With the vendor's suffix, where it is a known one."""
    spelled = found.spelled.strip()
    return spelled if _VENDORS.fullmatch(spelled) and Version.parse(spelled) == found.version else str(found.version)
