"""From a folder to what a stack file would hold."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpurepro.addons.registry import known_kinds
from gpurepro.errors import BadInput
from gpurepro.model.fields import word
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, describe, merged, namespace_of
from gpurepro.repository import releases
from gpurepro.repository.addons import Addon, needed_by, separate, spec_of
from gpurepro.repository.alternatives import combined, identity
from gpurepro.repository.relevance import weight_of_kind
from gpurepro.repository.rendering import Found, Reader, Unread, Weight, digest_of
from gpurepro.repository.roots import hooks_not_run, is_machinery, roots_of
from gpurepro.repository.variables import filled_object, how_to_fill, unfilled
from gpurepro.stack import KUBERNETES

_EKSCTL = ("eksctl.io", "ClusterConfig")
_MOST_SHOWN = 10


@dataclass
class Platform:
    data: Obj = field(default_factory=dict)
    """As a stack file has it, with absolute paths."""
    files: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    """Of each object that is no part of an add-on."""
    unread: list[Unread] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Where each version came from."""
    installed: set[str] = field(default_factory=set)
    """The add-ons that its own files install."""
    unsaid: set[str] = field(default_factory=set)
    """The components whose version the repository does not say."""


def read_platform(reader: Reader, folder: Path, label: str, replacements: Sequence[Obj] = ()) -> Platform:
    """`replacements` are objects from elsewhere, which take the place of the folder's own."""
    platform = Platform()
    parts: dict[Path, tuple[list[Addon], list[Found]]] = {}
    for root in roots_of(reader, folder):
        platform.unread += [*root.rendering.unread, *hooks_not_run(root.rendering.found)]
        platform.files += [reader.tree.name(each) for each in root.rendering.used if each.is_file()]
        found = [each for each in root.rendering.found if each.addon or not is_machinery(each)]
        addons, rest = separate(list(map(_without_stray_namespace, found)), root.rendering.installs)
        earlier = parts.get(root.path, ([], []))
        parts[root.path] = ([*earlier[0], *addons], [*earlier[1], *_whole(rest, platform.unread)])
    addons, found = _as_one(reader, folder, label, parts)
    platform.unread = list(dict.fromkeys(platform.unread))
    if not addons and not found:
        listed = sorted(platform.unread, key=lambda each: -each.weight)[:_MOST_SHOWN]
        lines = [
            f"{label}: holds no Kubernetes object or add-on that could be read",
            *(f"{each.what}: {each.reason}" for each in listed),
        ]
        raise BadInput("\n  ".join(lines))
    platform.files = sorted(set(platform.files) - {each.what for each in platform.unread})
    clusters = [each for each in found if group_kind_of(each.obj) == _EKSCTL]
    replaced = set(map(identity, replacements))
    found = [each for each in found if each not in clusters and identity(each.obj) not in replaced]
    platform.data = {KUBERNETES: {"version": _kubernetes(reader, clusters, platform)}, "addons": {}}
    _add_addons(reader, addons, [*found, *(Found(obj, "the stack file's manifests") for obj in replacements)], platform)
    platform.kinds = [each.obj["kind"] for each in found]
    platform.data["manifests"] = _written(reader.new_folder(), found)
    return platform


def _as_one(
    reader: Reader, folder: Path, label: str, parts: dict[Path, tuple[list[Addon], list[Found]]]
) -> tuple[list[Addon], list[Found]]:
    """An add-on's files may each be a root, so its objects are sought again among all."""
    try:
        addons, found = combined(reader.tree, folder, parts)
        copies = [each for each in addons if each.objects and each.install.unpatched is None]
        again, found = separate(
            [*(Found(obj, each.install.file) for each in copies for obj in each.objects), *found], ()
        )
        return [*(each for each in addons if each not in copies), *again], found
    except BadInput as error:
        raise BadInput(f"{label} {error}") from None


def _without_stray_namespace(found: Found) -> Found:
    """kustomize and GitOps tools give one to every kind that they do not know."""
    scopeless = {kind.group_kind for kind in known_kinds().kinds if not kind.namespaced}
    if namespace_of(found.obj) and group_kind_of(found.obj) in scopeless:
        return replace(found, obj=merged(found.obj, {"metadata": {"namespace": None}}))
    return found


def _whole(found: Sequence[Found], unread: list[Unread]) -> Iterator[Found]:
    """Those that are neither encrypted nor short of a variable."""
    for each in found:
        obj, what = each.obj, f"{describe(each.obj)} of {each.file}"
        if "sops" in obj:
            weight = Weight.LISTED if obj["kind"] == "Secret" else weight_of_kind(obj["kind"])
            unread.append(Unread(what, "it is encrypted", weight, digest_of(obj)))
        elif obj["kind"] == "CustomResourceDefinition" or not unfilled(obj):
            yield each
        elif names := unfilled(obj := filled_object(obj, {}, each.file)):
            unread.append(Unread(what, how_to_fill(names), weight_of_kind(obj["kind"]), digest_of(obj)))
        else:
            yield replace(each, obj=obj)


def _kubernetes(reader: Reader, clusters: Sequence[Found], platform: Platform) -> str:
    said = {
        version: each.file
        for each in clusters
        if (version := releases.version_in(word(each.obj, "metadata", "version")))
    }
    if len(said) == 1 and not word(reader.changes, KUBERNETES, "version"):
        [(version, file)] = said.items()
        platform.notes.append(f"Kubernetes {version}: {file}")
        return version
    if not word(reader.changes, KUBERNETES, "version"):
        platform.unsaid.add(KUBERNETES)
        source = (
            "as given"
            if KUBERNETES in reader.defaults
            else "gpurepro's default; give yours with --set kubernetes=VERSION"
        )
        platform.notes.append(f"Kubernetes {reader.kubernetes}: the folder does not say, so this is {source}")
    return reader.kubernetes


def _add_addons(reader: Reader, addons: Sequence[Addon], found: Sequence[Found], platform: Platform) -> None:
    specs = platform.data["addons"]
    for addon in addons:
        install = addon.install
        version = _version(reader, install.addon, install.version, f"{install.file} names no exact release", platform)
        specs[install.addon], unread = spec_of(reader, addon, version, found)
        platform.unread += unread
        given = ", at the version that was given" if reader.changed_version(install.addon) else ""
        platform.notes.append(f"{install.addon} {version}: {install.file}, {install.how}{given}")
    platform.installed = set(specs)
    wanted = {name: f"{each.file} holds {describe(each.obj)}" for name, each in needed_by(found).items()}
    wanted |= {name: "it was named" for name in reader.defaults if name not in (KUBERNETES, *wanted)}
    for name in [*specs, *wanted]:
        wanted |= {other: f"{name} needs it" for other in releases.required_by(name) if other not in wanted}
    for name, why in wanted.items():
        if name not in specs:
            specs[name] = {"version": _version(reader, name, None, f"{why}, but nothing here installs it", platform)}
            platform.notes.append(
                f"{name} {specs[name]['version']}: as released, since {why} and nothing here installs it"
            )


def _version(reader: Reader, addon: str, stated: str | None, why: str, platform: Platform) -> str:
    if version := reader.changed_version(addon) or stated:
        return version
    platform.unsaid.add(addon)
    if addon in reader.defaults:
        return reader.defaults[addon]
    version = releases.default_version(addon)
    reason = f"a guess: {why}; name the folder that does, or give the version with --set {addon}=VERSION"
    platform.unread.append(Unread(f"{addon} {version}", reason, Weight.UNTESTED))
    return version


def _written(into: Path, found: Sequence[Found]) -> list[str]:
    """Under the names of the files that they came from, so that a later complaint points there."""
    by_file: dict[str, list[Obj]] = {}
    for each in found:
        by_file.setdefault(each.file, []).append(each.obj)
    paths = []
    for file, objects in by_file.items():
        path = into / (file if Path(file).suffix in (".yaml", ".yml", ".json") else f"{file.rstrip('.')}.rendered.yaml")
        path = path.with_name("rendered.yaml") if path.stem.lower() == "kustomization" else path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as opened:
            opened.writelines(f"---\n{json.dumps(obj, ensure_ascii=False)}\n" for obj in objects)
        paths.append(str(path))
    return list(dict.fromkeys(paths))
