"""From how a repository installs each add-on to that add-on's part of a stack."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gpurepro.addons.registry import components, known_kinds
from gpurepro.errors import BadInput
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj, describe, name_of, namespace_of
from gpurepro.repository import releases
from gpurepro.repository.membership import members
from gpurepro.repository.rendering import Found, Install, Reader, Unread, Weight, digest_of
from gpurepro.repository.variables import how_to_fill, unfilled


@dataclass
class Addon:
    install: Install
    objects: list[Obj] = field(default_factory=list)
    """Its own, as the repository renders them."""

    @property
    def digest(self) -> str:
        install = self.install
        helm = {key: value for key, value in (install.helm or {}).items() if key != "chart"}
        return digest_of([install.version, install.namespace, helm, _by_name(self.objects)])


def separate(found: Sequence[Found], installs: Sequence[Install]) -> tuple[list[Addon], list[Found]]:
    """The add-ons, and the objects that are no part of one."""
    rest, addons = list(found), []
    rendered = {each.addon: each for each in installs if each.unpatched is not None}
    others = (each for each in installs if each.unpatched is not None)
    if twice := [each for each in others if replace(each, file=rendered[each.addon].file) != rendered[each.addon]]:
        return [Addon(twice[0]), Addon(rendered[twice[0].addon])], rest
    while controller := next((each for each in rest if releases.addon_run_by(each.obj, each.addon)), None):
        name = releases.addon_run_by(controller.obj, controller.addon) or ""
        own = members(components()[name], controller, rest)
        taken = set(map(id, own))
        rest = [each for each in rest if id(each) not in taken and each.obj != controller.obj]
        tagged = releases.version_of(controller.obj, name)
        if controller.addon:
            install = rendered.pop(name)
            shipped = next(
                (releases.version_of(obj, name) for obj in install.unpatched or () if releases.addon_run_by(obj, name)),
                None,
            )
            install = replace(install, version=tagged) if tagged and tagged != shipped else install
        else:
            install = Install(name, tagged, controller.file, "its manifests, copied in")
        namespace = namespace_of(controller.obj) or install.namespace
        addons.append(Addon(replace(install, namespace=namespace), [each.obj for each in own]))
    # With its controller patched away, what is left of a release is ordinary objects.
    return [*addons, *(Addon(each) for each in installs if each.unpatched is None)], rest


def spec_of(reader: Reader, addon: Addon, version: str, others: Sequence[Found]) -> tuple[Obj, list[Unread]]:
    """As a stack file has it, with what that leaves out."""
    install, name = addon.install, addon.install.addon
    spec: Obj = {"version": version}
    if install.namespace and install.namespace != components()[name].namespace:
        spec["namespace"] = install.namespace
    if not releases.takes(name, "helm" if install.helm is not None else "manifests"):
        return _by_our_own_manifests(addon, spec)
    if install.helm is not None:
        spec["helm"] = _helm(install, others)
    if not addon.objects or _by_name(addon.objects) == _by_name(install.unpatched or ()):
        return spec, []
    if install.unpatched is None and install.version not in (None, version):
        return _with_release_swapped(reader, addon, spec)
    if names := unfilled([obj for obj in addon.objects if obj["kind"] != "CustomResourceDefinition"]):
        raise BadInput(f"{install.file}: {name} cannot be installed, as {how_to_fill(names)}")
    objects = [releases.at_version(obj, name, version) for obj in addon.objects]
    (file := reader.new_folder() / f"{name}.json").write_text("\n".join(map(json.dumps, objects)))
    return spec | {"manifests": str(file)}, []


def _helm(install: Install, others: Sequence[Found]) -> Obj:
    helm = {
        key: value
        for key, value in (install.helm or {}).items()
        if value and (key, value) != ("release", install.addon)
    }
    groups = {kind.group for kind in components()[install.addon].all_kinds}
    crds = (each.obj for each in others if each.obj["kind"] == "CustomResourceDefinition")
    if helm.get("crds") == "skip" and any(word(crd, "spec", "group") in groups for crd in crds):
        del helm["crds"]  # the repository applies them apart, which here would be too late for the controller
    return helm


def _by_our_own_manifests(addon: Addon, spec: Obj) -> tuple[Obj, list[Unread]]:
    install = addon.install
    values = dict(mapping(install.helm, "values"))
    if config := values.pop(components()[install.addon].config_value, None):
        spec["config"] = config
    if not (values or addon.objects):
        return spec, []
    reason = "gpurepro installs it from manifests of its own, so these settings are not applied"
    return spec, [Unread(f"the settings of {install.addon} in {install.file}", reason, Weight.UNTESTED)]


def _with_release_swapped(reader: Reader, addon: Addon, spec: Obj) -> tuple[Obj, list[Unread]]:
    """For a copy that is to be another version: that release, with the copy's configuration if it was edited."""
    install, name = addon.install, addon.install.addon
    shipped = releases.shipped_objects(reader, name, install.version)
    if (config := releases.config_in(addon.objects, name)) and not releases.is_same_config(
        config, releases.config_in(shipped, name)
    ):
        (file := reader.new_folder() / f"{name}-config.yaml").write_text(config)
        spec["configFile"] = str(file)
    stock = {_name(obj): list(_behaviour(obj, components()[name].namespace)) for obj in shipped}
    edited = [
        obj
        for obj in addon.objects
        if (own := list(_behaviour(obj, install.namespace))) and own != stock.get(_name(obj))
    ]
    reason = f"its edits are not carried over to {spec['version']}; swap the file yourself, and use --git"
    return spec, [Unread(f"{describe(obj)} of {install.file}", reason, Weight.UNTESTED) for obj in edited]


def _behaviour(obj: Obj, namespace: str) -> Iterator[Any]:
    """The parts of a release that people edit to change what it does."""
    for container in items(obj, "spec", "template", "spec", "containers"):
        yield container.get("args")
    for hook in items(obj, "webhooks"):
        yield json.dumps({key: value for key, value in hook.items() if key != "clientConfig"}, sort_keys=True).replace(
            f'"{namespace}"', ""
        )


def needed_by(found: Sequence[Found]) -> dict[str, Found]:
    """The add-ons that serve these objects' kinds, each with the first of them."""
    serving = ((known_kinds().component_of(each.obj), each) for each in reversed(found))
    return {
        component.name: each for component, each in serving if component and component.name in releases.installable()
    }


def _name(obj: Obj) -> tuple[str, str]:
    return obj["kind"], name_of(obj)


def _by_name(objects: Sequence[Obj]) -> list[Obj]:
    return sorted(objects, key=_name)
