"""What a stack sets for an add-on, such as its feature gates, in any of the places that take settings."""

import re
from collections.abc import Iterator
from typing import Any

from gpurepro.artifacts import Artifacts
from gpurepro.install.releases import kubectl_of
from gpurepro.kube.manifests import read_manifests
from gpurepro.objects import dig
from gpurepro.stack import AddonSpec
from gpurepro.text import read_text
from gpurepro.yamlfile import parse_documents

_FLAG = re.compile(r"--?feature-gates(?:=(.*))?")


def feature_gates(spec: AddonSpec, artifacts: Artifacts | None = None) -> dict[str, bool]:
    return dict(_gates_in(_sources(spec, artifacts or Artifacts())))


def takes_gates_by_flag(spec: AddonSpec, artifacts: Artifacts) -> bool:
    """On its command line, which is also where a chart's list of gates ends up."""
    sources = _sources(spec, artifacts)
    in_configuration = any(isinstance(each, dict) for each in _values_at(sources, ("featureGates",)))
    return any(_gates_in(sources)) and not in_configuration


def configured(spec: AddonSpec, artifacts: Artifacts, *path: str) -> Any:
    """What the stack gives that field of the add-on's configuration. None where it is left to the release."""
    return [None, *_values_at(_sources(spec, artifacts), path)][-1]


def _sources(spec: AddonSpec, artifacts: Artifacts) -> list[Any]:
    """Later ones win, as they do when it is installed."""
    manifests = [each.obj for each in read_manifests(spec.manifests, kubectl_of(artifacts))] if spec.manifests else []
    return [
        [obj for obj in manifests if obj["kind"] in ("Deployment", "ConfigMap")],
        spec.helm and not spec.manifests and spec.helm.values,
        spec.config_file and read_text(spec.config_file, limit_mib=1),
        spec.config,
    ]


def _values_at(value: Any, path: tuple[str, ...]) -> Iterator[Any]:
    if isinstance(value, str) and re.search(rf"^{path[0]}:", value, re.MULTILINE):
        yield from _values_at(parse_documents(value, "the add-on's configuration"), path)
    elif (found := dig(value, *path)) is not None:
        yield found
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values_at(inner, path)


def _gates_in(value: Any) -> Iterator[tuple[str, bool]]:
    if isinstance(value, str) and re.search(r"^featureGates:", value, re.MULTILINE):
        yield from _gates_in(parse_documents(value, "the add-on's configuration"))
    elif isinstance(value, list):
        for item, following in zip(value, [*value[1:], ""], strict=False):
            if flag := isinstance(item, str) and _FLAG.fullmatch(item):
                pairs = (pair.partition("=") for pair in str(flag[1] or following).split(","))
                yield from ((name.strip(), _is_on(setting)) for name, _, setting in pairs)
            else:
                yield from _gates_in(item)
    elif isinstance(value, dict):
        gates = value.get("featureGates")
        if isinstance(gates, list):  # as some charts take them
            gates = {each.get("name"): each.get("enabled") for each in gates if isinstance(each, dict)}
        if isinstance(gates, dict):
            yield from ((str(name), _is_on(setting)) for name, setting in gates.items() if setting is not None)
        yield from _gates_in(list(value.values()))


def _is_on(setting: object) -> bool:
    return str(setting).strip().lower() in ("true", "t", "1")
