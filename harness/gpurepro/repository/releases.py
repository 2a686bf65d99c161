"""Knowing an add-on by its chart, address or image, and getting its release from gpurepro's own sources."""

import copy
import functools
import re
import shutil
from pathlib import Path, PurePosixPath

from gpurepro.addons.registry import components, hooks
from gpurepro.errors import BadInput
from gpurepro.install.base import Installer
from gpurepro.install.controller import Controller
from gpurepro.install.helm import default_values
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.images import Image
from gpurepro.objects import Obj
from gpurepro.repository.rendering import Install, Reader
from gpurepro.stack import AddonSpec, default_stack
from gpurepro.versions import Version
from gpurepro.yamlfile import parse_documents

_RANGE = re.compile(r"~ ?v?(\d+\.\d+)(?:\.\d+)?|\^ ?v?(0\.\d+)(?:\.\d+)?|v?(\d+\.\d+)(?:\.[xX*])?", re.ASCII)
_RELEASE = re.compile(r"(?<![\w.])v?(\d{1,4}\.\d{1,4}\.\d{1,4})(?![\w.])", re.ASCII)


@functools.cache
def installable() -> dict[str, Installer]:
    """The add-ons that a platform runs. One that is there only for scenarios takes no settings."""
    found = hooks("install")
    return {name: each for name, each in found.items() if isinstance(each, Installer) and each.settings}


def takes(addon: str, key: str) -> bool:
    return key in installable()[addon].settings


def default_version(addon: str) -> str:
    if not (version := default_stack().versions.get(addon) or installable()[addon].default_release):
        raise BadInput(f"nothing says which version of {addon} runs; give it with --set {addon}=VERSION")
    return version


def required_by(addon: str) -> list[str]:
    return [each.component for each in installable()[addon].requires] if addon in installable() else []


def addon_of_chart(chart: str) -> str | None:
    for name, installer in installable().items():
        own = PurePosixPath(installer.project.chart or name).name if isinstance(installer, Controller) else name
        if chart.lower() in (name, own):
            return name
    return None


def addon_at(address: str) -> str | None:
    """Of a release's file or a git base, on GitHub or under the same two names on a mirror."""
    place = address.lower().partition("?")[0].replace(":", "/").replace(".git/", "/").removesuffix(".git") + "/"
    matching = {
        name: each
        for name, each in installable().items()
        if isinstance(each, Controller)
        and any(
            f"/{project}/" in place
            for project in (each.project.github, "/".join(each.project.module.split("/")[1:3]))
            if "/" in project
        )
    }
    version = _version_at(address)
    # Two add-ons may share a repository, each with its own releases.
    fitting = (
        name for name, each in matching.items() if not version or Version.parse(version).within(each.project.releases)
    )
    return next(fitting, next(iter(matching), None))


def at_address(reader: Reader, address: str, file: str) -> tuple[Install, list[Obj] | Path] | None:
    """The release that a kustomization names: its objects, or a folder where patches need the names in its source."""
    if not (addon := addon_at(address)):
        return None
    project = _controller(addon).project
    place = re.sub("/+", "/", address.partition("?")[0]).rstrip("/")
    is_asset = bool(
        re.search(rf"/releases/(download/[^/]+|latest/download)/{re.escape(project.manifests_asset)}$", place)
    )
    if not (is_asset or place.endswith(f"/{project.kustomizations[0]}")):
        return None
    version = reader.changed_version(addon) or _version_at(address)
    objects = shipped_objects(reader, addon, version)
    install = Install(addon, version, file, "its release's address", unpatched=tuple(objects))
    root = reader.artifacts.get(_controller(addon).manifests, _exact(reader, addon, version)).root
    if is_asset or project.bundled or not (root / project.kustomizations[0]).is_dir():
        return install, objects
    shutil.copytree(root, copied := reader.new_folder() / "source")
    return install, copied / project.kustomizations[0]


def addon_run_by(obj: Obj, hint: str = "") -> str | None:
    """The add-on whose controller this is. `hint` is the one whose release it came from, whatever its image now is."""
    if obj["kind"] != "Deployment":
        return None
    for name, installer in installable().items():
        if _container(obj, name) or (
            name == hint and isinstance(installer, Controller) and installer.layout.container(obj)
        ):
            return name
    return None


def version_of(controller: Obj, addon: str) -> str | None:
    """By its image's tag, or else its label."""
    tag = Image.named(word(_container(controller, addon), "image")).tag
    installer = installable()[addon]
    named = installer.project.release_images if isinstance(installer, Controller) else {}
    by_commit = next((version for version, image in named.items() if image.endswith(f":{tag}")), None)
    found = _RELEASE.search(tag) or _RELEASE.fullmatch(
        word(controller, "metadata", "labels", "app.kubernetes.io/version")
    )
    return by_commit or (found[1] if found else None)


def at_version(obj: Obj, addon: str, version: str) -> Obj:
    """With that release's image, so that a rendering says which release it is of."""
    if addon_run_by(obj) != addon:
        return obj
    obj = copy.deepcopy(obj)
    _container(obj, addon)["image"] = _controller(addon).project.image(components()[addon], Version.parse(version))
    return obj


def exact_version_in(text: str | None) -> str | None:
    """Raises BadInput for a pre-release, which must not pass for the release."""
    plain = (text or "").strip().lstrip("=").partition("@")[0]
    if not re.match(r"v?\d{1,4}\.\d{1,4}\.\d{1,4}($|[-+])", plain, re.ASCII) or " " in plain:
        return None
    try:
        return str(Version.parse(plain))
    except ValueError as error:
        raise BadInput(str(error)) from None


def version_in(text: str) -> str | None:
    """A release, or a minor where a range holds just one. None for a wider range, which may mean any release."""
    found = _RANGE.fullmatch(text.strip())
    minor = next(filter(None, found.groups())) if found else ""
    return exact_version_in(text) or (minor if re.fullmatch(r"\d{1,4}\.\d{1,4}", minor) else None)


def without_image_tag(values: Obj, addon: str) -> Obj:
    """For values that pin the image of a release that is being left."""
    if not takes(addon, "helm"):
        return values
    *path, key = _controller(addon).project.chart_tag.split(".")
    values = copy.deepcopy(values)
    mapping(values, *path).pop(key, None)
    return values


def chart_of(reader: Reader, addon: str, version: str | None) -> Path:
    return _controller(addon).chart_path(_exact(reader, addon, version), reader.artifacts)


def shipped_values(reader: Reader, addon: str, version: str) -> Obj:
    return default_values(reader.artifacts, chart_of(reader, addon, version))


def shipped_objects(reader: Reader, addon: str, version: str | None) -> list[Obj]:
    spec = AddonSpec(version=str(_exact(reader, addon, version)))
    return _controller(addon).objects(spec, reader.artifacts)


def config_in(objects: list[Obj], addon: str) -> str:
    key = _controller(addon).layout.config_key
    return next(
        (word(obj, "data", key) for obj in objects if obj["kind"] == "ConfigMap" and key in mapping(obj, "data")), ""
    )


def is_same_config(first: str, second: str) -> bool:
    return parse_documents(first, "a configuration") == parse_documents(second, "a configuration")


def _controller(addon: str) -> Controller:
    installer = installable()[addon]
    assert isinstance(installer, Controller)
    return installer


def _exact(reader: Reader, addon: str, version: str | None) -> Version:
    wanted = Version.parse(version or reader.defaults.get(addon) or default_version(addon))
    return reader.artifacts.resolve(installable()[addon].recipe, wanted)


def _version_at(address: str) -> str | None:
    found = re.search(r"/releases/download/([^/]+)/|[?&](?:ref|version)=([^&]+)", address)
    return exact_version_in(found[1] or found[2]) if found else None


def _container(deployment: Obj, addon: str) -> Obj:
    """A mirror keeps the last name of an image, and the one before if that alone would say too little."""
    for container in items(deployment, "spec", "template", "spec", "containers"):
        path = Image.named(word(container, "image")).repository.split("/")
        for official in (image.split("/") for image in components()[addon].images):
            length = 1 if addon in official[-1] else 2
            if path[-length:] == official[-length:]:
                return container
    return {}
