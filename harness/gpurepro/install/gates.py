"""The feature gates that a stack sets for an add-on, in any of the places that take them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpurepro.artifacts import Artifacts, tools
from gpurepro.kube.manifests import read_manifests
from gpurepro.stack import AddonSpec
from gpurepro.text import read_text
from gpurepro.yamlfile import parse_documents

_FLAG = re.compile(r"--?feature-gates(?:=(.*))?")


def feature_gates(spec: AddonSpec, artifacts: Artifacts | None = None) -> dict[str, bool]:
    """Later sources win, as they do when it is installed."""

    def kubectl() -> Path:
        return (artifacts or Artifacts()).get(*tools.NEED_KUBECTL).program("kubectl")

    manifests = [each.obj for each in read_manifests(spec.manifests, kubectl)] if spec.manifests else []
    sources = [
        [obj for obj in manifests if obj["kind"] in ("Deployment", "ConfigMap")],
        spec.helm and spec.helm.values,
        spec.config_file and read_text(spec.config_file, limit_mib=1),
        spec.config,
    ]
    return dict(_gates_in(sources))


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
        if isinstance(gates, list):  # as Kueue's chart takes them
            gates = {each.get("name"): each.get("enabled") for each in gates if isinstance(each, dict)}
        if isinstance(gates, dict):
            yield from ((str(name), _is_on(setting)) for name, setting in gates.items() if setting is not None)
        yield from _gates_in(list(value.values()))


def _is_on(setting: object) -> bool:
    return str(setting).strip().lower() in ("true", "t", "1")
