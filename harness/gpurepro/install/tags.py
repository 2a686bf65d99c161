"""The image tags that a user's own manifests and Helm values name, which `version` would silently replace."""

import functools
from collections.abc import Iterator
from pathlib import Path

from gpurepro.artifacts import Artifacts, tools
from gpurepro.artifacts.identity import contradicts
from gpurepro.errors import BadInput
from gpurepro.install.edits import manager_container
from gpurepro.kube.manifests import read_manifests
from gpurepro.stack import Stack


def check_tags(stack: Stack, artifacts: Artifacts) -> None:
    """Raises BadInput. A tag that names no release, such as `main` or a commit, says nothing."""
    for name, spec in stack.addons.items():
        tags = dict(_in_values(spec.helm.values, f"addons.{name}.helm.values")) if spec.helm else {}
        if spec.manifests:
            tags |= _in_manifests(spec.manifests, artifacts)
        for where, tag in tags.items():
            if contradicts(tag.removeprefix("release-"), version := stack.version(name)):
                raise BadInput(
                    f"{where} names the image tag {tag}, but {name}'s version is {version}. The version decides "
                    "which controller runs, so make the two agree"
                )


@functools.cache  # every scenario of a run asks, and a release's manifests are megabytes
def _in_manifests(path: Path, artifacts: Artifacts) -> dict[str, str]:
    manifests = read_manifests(path, lambda: artifacts.get(*tools.NEED_KUBECTL).program("kubectl"))
    images = {each.place: image for each in manifests if (image := manager_container(each.obj).get("image"))}
    return {place: _tag_of(str(image)) for place, image in images.items()}


def _in_values(values: object, path: str) -> Iterator[tuple[str, str]]:
    """Kueue's chart has controllerManager.manager.image.tag, and LWS's image.manager.tag."""
    if isinstance(values, dict):
        for key, inner in values.items():
            yield from _in_values(inner, f"{path}.{key}")
    elif path.endswith((".manager.image.tag", ".image.manager.tag")):
        yield path, str(values).partition("@")[0]


def _tag_of(image: str) -> str:
    """A registry's port, a login and a digest all have colons too."""
    return image.rpartition("/")[2].partition("@")[0].partition(":")[2]
