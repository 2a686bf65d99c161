"""The image tags that a user's own manifests and Helm values name, which `version` would silently replace."""

import functools
from pathlib import Path

from gpurepro.artifacts import Artifacts
from gpurepro.artifacts.identity import contradicts
from gpurepro.errors import BadInput
from gpurepro.install.layout import Layout
from gpurepro.install.project import Project
from gpurepro.install.releases import kubectl_of
from gpurepro.kube.manifests import read_manifests
from gpurepro.model.fields import word
from gpurepro.model.images import Image
from gpurepro.stack import AddonSpec
from gpurepro.versions import Version


def check_tags(name: str, spec: AddonSpec, project: Project, layout: Layout, artifacts: Artifacts) -> None:
    """Raises BadInput. A tag that names no release, such as `main` or a commit, says nothing."""
    if spec.helm and not spec.manifests:
        where = f"addons.{name}.helm.values.{project.chart_tag}"
        tag = word(spec.helm.values, *project.chart_tag.split(".")).partition("@")[0]
    else:
        where, tag = _in_manifests(spec.manifests, layout, artifacts) if spec.manifests else ("", "")
    releases = {Image.named(image).tag: version for version, image in project.release_images.items()}
    if tag and contradicts(releases.get(tag, tag.removeprefix("release-")), version := Version.parse(spec.version)):
        raise BadInput(
            f"{where} names the image tag {tag}, but {name}'s version is {version}. The version decides "
            "which controller runs, so make the two agree"
        )


@functools.cache  # every scenario of a run asks, and a release's manifests are megabytes
def _in_manifests(path: Path, layout: Layout, artifacts: Artifacts) -> tuple[str, str]:
    manifests = read_manifests(path, kubectl_of(artifacts))
    deployment = layout.deployment_in(each.obj for each in manifests)
    for each in manifests:
        if each.obj is deployment:
            return each.place, Image.named(word(layout.container(deployment), "image")).tag
    return "", ""
