"""An add-on's controller: its namespace, configuration and feature gates, and how it was installed."""

from typing import Any

from gpurepro.capture import helm
from gpurepro.capture.flags import command_line, feature_gates, flags_given
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.controllers import ControllerRules, Installation, parsed_mapping
from gpurepro.capturing.fields import namespace_setting
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.rules import Sieve
from gpurepro.install.layout import CONFIG_KEY
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Component, Key
from gpurepro.model.fields import items, word
from gpurepro.model.kinds import CONFIG_MAP, DEPLOYMENT, POD
from gpurepro.objects import Obj, dig
from gpurepro.versions import Version


def shows_controller(component: Component, inventory: Inventory) -> bool:
    return bool(_manager(component, inventory) or _config_map(component.name, {}, inventory))


def add_controller_settings(
    installation: Installation, component: Component, inventory: Inventory, rules: Rulebook
) -> None:
    name, notes = component.name, inventory.notes
    if not (own := rules.by_name[name].controller):
        return
    manager_key = _manager(component, inventory)
    manager = inventory.objects[manager_key] if manager_key else {}
    config_map = _config_map(name, manager, inventory)
    release = helm.release_of(component.traces.chart or name, manager, inventory, rules)
    if config_map:
        inventory.use(config_map[0])
    declared = dig(release and release.values, *own.configuration_value)
    _configure(installation, name, own, config_map[1] if config_map else _parsed(name, declared), inventory)

    home = manager_key or (config_map and config_map[0])
    namespace = home.namespace if home else release.namespace if release else ""
    installation.settings = namespace_setting(namespace, component.namespace)
    installation.gates = feature_gates(line := command_line(manager))
    if flags := flags_given(line, own.weighty_flags):
        notes.assume(f"{name}'s flags", f"it runs without them: {', '.join(flags)}")
    if release and own.helm_values:
        installation.settings["helm"] = {"values": helm.values_of(name, own, release, manager, installation, notes)}
    elif release:
        notes.assume(f"how {name} is installed", "Helm made it, and the replay has its manifests; add `helm:`")
    elif manager.get("kind") != DEPLOYMENT.kind:
        notes.assume(f"how {name} is installed", "the dump lacks its Deployment; if Helm made that, add `helm:`")


def _configure(
    installation: Installation, name: str, own: ControllerRules, original: Obj | None, inventory: Inventory
) -> None:
    what, notes = f"{name}'s configuration", inventory.notes
    if original and own.configuration:
        if any(dig(original, each, "enable") is False for each in ("internalCertManagement", "certManagement")):
            notes.differs(f"{name} makes its own certificates")
        sieve = Sieve()
        installation.configuration = kept = sieve.allowed(original, own.configuration)
        installation.dropped = frozenset(original.keys() - kept.keys())
        notes.lost_fields(what, sieve.lost)
    elif original:
        notes.assume(what, "its component does not say what may be kept of it, so the release's own stands in")
    elif own.configuration and Version.parse(installation.version).within(own.configured_in):
        notes.assume(what, "it is not in the dump, so the release's own stands in")


def _manager(component: Component, inventory: Inventory) -> Key | None:
    for key, obj in (inventory.of_kind(DEPLOYMENT) | inventory.of_kind(POD)).items():
        if f"{component.name}-controller-manager" in key.name or component.name in inventory.components_in(obj):
            return key
    return None


def _config_map(name: str, manager: Obj, inventory: Inventory) -> tuple[Key, Obj] | None:
    config_maps = inventory.of_kind(CONFIG_MAP).items()
    found = [(key, parsed) for key, obj in config_maps if (parsed := _parsed(name, dig(obj, "data", CONFIG_KEY)))]
    # kustomize leaves earlier ConfigMaps behind, so the one that is mounted comes first.
    specs = pod_specs(manager.get("spec"))
    mounted = {word(volume, "configMap", "name") for spec in specs for volume in items(spec, "volumes")}
    return max(found, key=lambda each: each[0].name in mounted, default=None)


def _parsed(name: str, text: Any) -> Obj | None:
    document = parsed_mapping(text)
    is_its_own = document.get("kind") == "Configuration" and f"config.{name}." in word(document, "apiVersion")
    return document if is_its_own else None
