"""The real `helm install`, `helm upgrade` and `helm template`."""

import functools
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpurepro.artifacts import Artifacts, tools
from gpurepro.concealing import without_values
from gpurepro.install import edits as post_renderer
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.manifests import parse_objects
from gpurepro.objects import Obj
from gpurepro.programs import run


def helm_release(
    cluster: ClusterAccess, name: str, chart: Path, namespace: str, values: Obj, edits: post_renderer.Edits
) -> None:
    """Installs the release, or upgrades it if it is there."""
    # In a file, since a command line is shown in errors and to every user of the machine.
    (edits_file := cluster.folder / f"{name}-edits.json").write_text(json.dumps(asdict(edits)))
    arguments = ["-m", post_renderer.__name__, str(edits_file)]
    given = [values, edits.config_text, edits.config_changes]
    _helm(
        cluster.artifacts,
        *("upgrade", "--install", name, chart, "--namespace", namespace, "--create-namespace", "--values", "-"),
        *("--post-renderer", sys.executable, *(f"--post-renderer-args={argument}" for argument in arguments)),
        kubeconfig=cluster.api.kubeconfig,
        stdin=json.dumps(values),
        conceal=functools.partial(without_values, values=given, but=(name, namespace)),
    )


def helm_template(artifacts: Artifacts, name: str, chart: Path, namespace: str, values: Obj) -> str:
    """With no cluster, and without the chart's crds/ folder."""
    return _helm(
        artifacts,
        *("template", name, chart, "--namespace", namespace, "--values", "-"),
        stdin=json.dumps(values),
        conceal=functools.partial(without_values, values=[values], but=(name, namespace)),
    )


def chart_definitions(artifacts: Artifacts, chart: Path) -> list[Obj]:
    """The CRDs in a chart's crds/ folder."""
    return parse_objects(_helm(artifacts, "show", "crds", chart), str(chart))


def _helm(artifacts: Artifacts, *arguments: str | Path, kubeconfig: str | Path = os.devnull, **options: Any) -> str:
    with tempfile.TemporaryDirectory() as home:
        # The user's own Helm settings could point it at another cluster.
        env = {f"HELM_KUBE{part}": "" for part in ("APISERVER", "CONTEXT", "TOKEN", "CAFILE", "ASUSER", "ASGROUPS")}
        env |= {f"HELM_{part}_HOME": home for part in ("CACHE", "CONFIG", "DATA")}
        env |= {"HELM_DRIVER": "secret", "KUBECACHEDIR": home, "KUBECONFIG": str(kubeconfig)}
        return run([artifacts.get(*tools.NEED_HELM).program("helm"), *arguments], env=env, timeout=300, **options)
