"""A release's manifests and chart, made ready to install."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from gpurepro.artifacts import Artifact, Artifacts, tools
from gpurepro.install import descriptions
from gpurepro.install.project import CHART_FILE, MANIFESTS_FILE, Project
from gpurepro.kube.manifests import kustomize, read_manifests
from gpurepro.model.kinds import NAMESPACE
from gpurepro.objects import Obj, merged, name_of


def kubectl_of(artifacts: Artifacts) -> Callable[[], Path]:
    """Fetched only if there is something to render."""
    return lambda: artifacts.get(*tools.NEED_KUBECTL).program("kubectl")


def release_objects(project: Project, release: Artifact, artifacts: Artifacts, *, undescribed: bool) -> list[Obj]:
    """Rendered once, and then kept in the cache."""

    def render(into: Path) -> None:
        if (single := release.root / MANIFESTS_FILE).exists():
            objects = [manifest.obj for manifest in read_manifests(single, kubectl_of(artifacts))]
        else:
            objects = _kustomized(project, release.root, kubectl_of(artifacts)())
        (into / "objects.json").write_text(json.dumps(descriptions.undescribed(objects) if undescribed else objects))

    shape = json.dumps([release.digest, project.kustomizations, project.bundled, undescribed])
    objects: list[Obj] = json.loads((artifacts.cache.derived("manifests", shape, render) / "objects.json").read_text())
    return objects


def release_chart(project: Project, release: Artifact, artifacts: Artifacts) -> Path:
    if (packaged := release.root / CHART_FILE).exists():
        return packaged
    if not project.bundled:
        return release.root / project.chart

    def without_dependencies(into: Path) -> None:
        """Helm refuses a chart whose dependency is not beside it, even one that is switched off."""
        described = shutil.copytree(release.root / project.chart, into / "chart") / "Chart.yaml"
        described.write_text(yaml.safe_dump(merged(yaml.safe_load(described.read_text()), {"dependencies": None})))

    return artifacts.cache.derived("manifests", f"{release.digest} {project.chart}", without_dependencies) / "chart"


def moved(objects: list[Obj], old: str, new: str) -> list[Obj]:
    """To another namespace. Its name also stands in role bindings, service references and webhooks' selectors."""

    def within(value: Any, names_namespaces: bool) -> Any:
        if isinstance(value, dict):
            return {
                key: inner if key == "schema" else within(inner, names_namespaces or key.startswith("namespace"))
                for key, inner in value.items()
            }
        if isinstance(value, list):
            return [within(each, names_namespaces) for each in value]
        return new if names_namespaces and value == old else value

    def renamed(obj: Obj) -> Obj:
        return merged(obj, {"metadata": {"name": new}}) if (obj["kind"], name_of(obj)) == (NAMESPACE.kind, old) else obj

    return objects if old == new else [renamed(within(obj, False)) for obj in objects]


def _kustomized(project: Project, root: Path, kubectl: Path) -> list[Obj]:
    with tempfile.TemporaryDirectory() as scratch:
        if project.bundled:
            root = shutil.copytree(root, Path(scratch, "release"))
        for folder in filter(Path.is_dir, (root / each for each in project.bundled)):
            (folder / "kustomization.yaml").write_text("resources: []\n")
        return [obj for each in project.kustomizations for obj in kustomize(root / each, kubectl)]
