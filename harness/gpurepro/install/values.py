"""Helm values that a chart ignores. Helm itself says nothing of them."""

from collections.abc import Iterator

from gpurepro.artifacts import Artifacts
from gpurepro.install.controller import Controller
from gpurepro.install.helm import default_values
from gpurepro.model import Path
from gpurepro.model.copies import with_values
from gpurepro.objects import Obj
from gpurepro.stack import AddonSpec


def ignored_values(installer: Controller, spec: AddonSpec, artifacts: Artifacts) -> list[Path]:
    """Those that its values.yaml does not have, and without which it renders just the same."""
    if not ((helm := spec.helm) and helm.values):
        return []

    def rendered(*without: Path) -> list[Obj]:
        fewer = helm.model_copy(update={"values": with_values(helm.values, dict.fromkeys(without))})
        return installer.rendered(spec.model_copy(update={"helm": fewer, "manifests": None}), artifacts)

    strangers = list(_unlisted(helm.values, default_values(artifacts, installer.chart_for(spec, artifacts)), ()))
    if not strangers or rendered(*strangers) == rendered():
        return strangers
    return [each for each in strangers if rendered(each) == rendered()]


def _unlisted(values: Obj, listed: Obj, path: Path) -> Iterator[Path]:
    for key, value in values.items():
        if key not in listed and (*path, key) != ("global",):
            yield (*path, key)
        elif isinstance(value, dict) and isinstance(inner := listed.get(key), dict) and inner:
            yield from _unlisted(value, inner, (*path, key))
