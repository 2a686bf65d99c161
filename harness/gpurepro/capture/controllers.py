"""Kueue and LWS: their namespaces, configuration and feature gates, and how they were installed."""

import re
from contextlib import suppress
from typing import Any

from gpurepro.capture import helm
from gpurepro.capture.allowed.settings import CONFIGURATION
from gpurepro.capture.flags import command_line, feature_gates
from gpurepro.capture.inventory import KUEUE_GROUP, LWS_GROUP, Inventory, Key
from gpurepro.capturing.fields import mappings, namespace_setting
from gpurepro.capturing.notes import Notes
from gpurepro.capturing.rules import allowed
from gpurepro.dump import Dump
from gpurepro.errors import BadInput
from gpurepro.install.layout import CONFIG_KEY
from gpurepro.kube.templates import pod_specs
from gpurepro.objects import Obj, dig
from gpurepro.versions import Version
from gpurepro.yamlfile import parse_documents

GROUPS = {"kueue": KUEUE_GROUP, "lws": LWS_GROUP}


def is_installed(name: str, inventory: Inventory) -> bool:
    group = GROUPS[name]
    has_kinds = any(key.group == group or key.name.endswith(f".{group}") for key in inventory.objects)
    return has_kinds or bool(_manager(name, inventory) or _config_map(name, inventory))


def controller_settings(
    name: str, version: Version, dump: Dump, inventory: Inventory, notes: Notes
) -> tuple[Obj, Obj | None]:
    """Its keys in the stack file, and its configuration."""
    manager_key, config_map = _manager(name, inventory), _config_map(name, inventory)
    manager = inventory.objects[manager_key] if manager_key else {}
    release = helm.release_of(name, manager, dump, inventory)
    if config_map:
        inventory.use(config_map[0])
    declared = dig(release and release.values, "managerConfig", "controllerManagerConfigYaml")
    original = config_map[1] if config_map else _parsed(name, declared)
    configuration = _configuration(name, version, original, notes)

    home = manager_key or (config_map and config_map[0])
    namespace = home.namespace if home else release.namespace if release else ""
    settings = namespace_setting(namespace, f"{name}-system")
    gates = feature_gates(command_line(manager))
    if release:
        settings["helm"] = {"values": helm.values_of(name, release, manager, configuration, gates, notes)}
    elif manager.get("kind") != "Deployment":
        notes.assume(f"how {name} is installed", "the dump lacks its Deployment; if Helm made that, add `helm:`")
    if gates and (name != "kueue" or (version.within("<0.10") and not release)):
        notes.assume(f"{name}'s --feature-gates", f"it runs without them: {', '.join(gates)}")
    elif gates and not release:
        settings["config"] = {"featureGates": gates}
    return settings, configuration


def _configuration(name: str, version: Version, original: Obj | None, notes: Notes) -> Obj | None:
    if original is None:
        if name != "lws" or version.within(">=0.6"):  # before, it mounts none
            notes.assume(f"{name}'s configuration", "it is not in the dump, so the release's own stands in")
        return None
    if "multiKueue" in original:
        notes.assume("MultiKueue", "its settings are dropped, and there are no worker clusters")
    if dig(original, "internalCertManagement", "enable") is False:
        notes.differs(f"{name} makes its own certificates")
    lost: set[str] = set()
    kept: Obj = allowed(original, CONFIGURATION[name], lost)
    notes.lost_fields(f"{name}'s configuration", lost)
    return kept


def _manager(name: str, inventory: Inventory) -> Key | None:
    for key, obj in (inventory.of_kind("apps", "Deployment") | inventory.of_kind("", "Pod")).items():
        images = [
            str(each.get("image")) for spec in pod_specs(obj.get("spec")) for each in mappings(spec, "containers")
        ]
        if f"{name}-controller-manager" in key.name or any(re.search(f"/{name}[:@]", image) for image in images):
            return key
    return None


def _config_map(name: str, inventory: Inventory) -> tuple[Key, Obj] | None:
    config_maps = inventory.of_kind("", "ConfigMap").items()
    found = [(key, parsed) for key, obj in config_maps if (parsed := _parsed(name, dig(obj, "data", CONFIG_KEY)))]
    # kustomize leaves earlier ConfigMaps behind, so the one that is mounted comes first.
    manager = _manager(name, inventory)
    specs = pod_specs(inventory.objects[manager].get("spec")) if manager else ()
    mounted = {str(dig(volume, "configMap", "name")) for spec in specs for volume in mappings(spec, "volumes")}
    return max(found, key=lambda each: each[0].name in mounted, default=None)


def _parsed(name: str, text: Any) -> Obj | None:
    with suppress(BadInput):
        for document in parse_documents(text, CONFIG_KEY) if isinstance(text, str) else ():
            if dig(document, "kind") == "Configuration" and f"config.{name}." in str(document.get("apiVersion")):
                return dict(document)
    return None
