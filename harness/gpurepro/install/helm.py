"""The real `helm install` and `helm upgrade`."""

import functools
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpurepro.artifacts import tools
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
        cluster,
        *("upgrade", "--install", name, chart, "--namespace", namespace, "--create-namespace", "--values", "-"),
        *("--post-renderer", sys.executable, *(f"--post-renderer-args={argument}" for argument in arguments)),
        stdin=json.dumps(values),
        conceal=functools.partial(without_values, values=given, but=(name, namespace)),
    )


def chart_definitions(cluster: ClusterAccess, chart: Path) -> list[Obj]:
    """The CRDs in a chart's crds/ folder."""
    return parse_objects(_helm(cluster, "show", "crds", chart), str(chart))


def _helm(cluster: ClusterAccess, *arguments: str | Path, **options: Any) -> str:
    home = str(cluster.folder / "helm")
    # The user's own Helm settings could point it at another cluster.
    env = {f"HELM_KUBE{part}": "" for part in ("APISERVER", "CONTEXT", "TOKEN", "CAFILE", "ASUSER", "ASGROUPS")}
    env |= {f"HELM_{part}_HOME": home for part in ("CACHE", "CONFIG", "DATA")}
    env |= {"HELM_DRIVER": "secret", "KUBECACHEDIR": home, "KUBECONFIG": str(cluster.api.kubeconfig)}
    return run([cluster.artifacts.get(*tools.NEED_HELM).program("helm"), *arguments], env=env, timeout=300, **options)
