"""The real `helm install`, `helm upgrade` and `helm template`."""

import functools
import json
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpurepro.artifacts import Artifacts, tools
from gpurepro.concealing import without_values
from gpurepro.errors import BadInput, CommandFailed, CommandTimedOut
from gpurepro.install import post_renderer
from gpurepro.install.base import ClusterAccess
from gpurepro.install.edits import Edits, documents_in, is_of_kind
from gpurepro.install.releases import kubectl_of
from gpurepro.kube.manifests import parse_objects
from gpurepro.model.kinds import CRD
from gpurepro.objects import Obj
from gpurepro.programs import run
from gpurepro.stack.model import CrdPolicy, Helm
from gpurepro.yamlfile import parse_documents

# Helm exits 1 for everything, so only the words that it passes on tell: Go's, the API server's, etcd's and our own.
_TIMED_OUT = re.compile(
    r"context deadline exceeded|i/o timeout|TLS handshake timeout|Client\.Timeout exceeded"
    r"|timed out waiting for the condition|Timeout: request did not complete|request timed out|Handler timeout"
    r"|unable to return a response in the time allotted|could not be completed at this time|timed out after \d+ s"
)
NO_HOOKS = ("--no-hooks",)


def helm_release(
    cluster: ClusterAccess, name: str, chart: Path, namespace: str, helm: Helm, edits: Edits, left_out: Sequence[str]
) -> None:
    """Installs the release, or upgrades it if it is there. `left_out` are kinds."""
    kubectl = str(kubectl_of(cluster.artifacts)()) if helm.patches else ""
    orders = {"edits": asdict(edits), "left_out": left_out, "patches": helm.patches, "kubectl": kubectl}
    # In a file, since a command line is shown in errors and to every user of the machine.
    (orders_file := cluster.folder / f"{name}-edits.json").write_text(json.dumps(orders))
    arguments = ["-m", post_renderer.__name__, str(orders_file)]
    given = [helm.values, helm.patches, edits.config_text, edits.config_changes]
    _helm(
        cluster.artifacts,
        *("upgrade", "--install", name, chart, "--namespace", namespace, "--create-namespace", "--values", "-"),
        f"--skip-crds={helm.crds == 'skip'}",
        *("--post-renderer", sys.executable, *(f"--post-renderer-args={argument}" for argument in arguments)),
        kubeconfig=cluster.api.kubeconfig,
        stdin=json.dumps(helm.values),
        conceal=functools.partial(without_values, values=given, but=(name, namespace)),
    )


def upgrade_definitions(cluster: ClusterAccess, chart: Path, policy: CrdPolicy) -> None:
    """What Flux does with a chart's crds/ folder before `helm upgrade`, which itself never looks there."""
    crds = chart_definitions(cluster.artifacts, chart) if policy != "skip" else []
    applied = [cluster.api.apply(crd) for crd in crds if policy == "replace" or not cluster.api.current(crd)]
    if applied:
        cluster.backend.await_discovery(applied)


def chart_objects(
    artifacts: Artifacts,
    name: str,
    chart: Path,
    namespace: str,
    helm: Helm,
    *,
    crds: bool = True,
    flags: tuple[str, ...] = NO_HOOKS,
) -> list[Obj]:
    """As `helm template` and the patches give them, with no cluster or network.

    Without `crds` no CRD is parsed, which is most of the work.
    """
    text = _template(artifacts, name, chart, namespace, json.dumps(helm.values), helm.crds != "skip", flags)
    if helm.patches:
        conceal = functools.partial(without_values, values=[helm.values, helm.patches], but=(name, namespace))
        try:
            text = post_renderer.patched(text, helm.patches, kubectl_of(artifacts)())
        except CommandTimedOut:
            raise
        except CommandFailed as error:
            raise BadInput(f"the patches for the chart of {name} do not apply: {conceal(str(error))}") from None
    if not crds:
        text = "---\n".join(each for each in documents_in(text) if not is_of_kind(each, CRD.kind))
    objects: list[Obj] = json.loads(_parsed(text, f"the chart of {name}, as Helm renders it"))
    return objects


def default_values(artifacts: Artifacts, chart: Path) -> Obj:
    return next(iter(parse_documents(_helm(artifacts, "show", "values", chart), str(chart))), {})


@functools.lru_cache(maxsize=16)
def _parsed(text: str, origin: str) -> str:
    """As JSON, so that each caller gets objects of its own."""
    return json.dumps(parse_objects(text, origin))


@functools.lru_cache(maxsize=16)
def _template(
    artifacts: Artifacts,
    name: str,
    chart: Path,
    namespace: str,
    values: str,
    crds: bool,
    flags: tuple[str, ...] = NO_HOOKS,
) -> str:
    return _helm(
        artifacts,
        *("template", f"--name-template={name}", chart, f"--namespace={namespace}", "--values", "-"),
        *flags,
        # A schema can refer to another by its address, which Helm would fetch.
        *(f"--include-crds={crds}", "--skip-schema-validation"),
        stdin=values,
        conceal=functools.partial(without_values, values=json.loads(values), but=(name, namespace)),
    )


def chart_definitions(artifacts: Artifacts, chart: Path) -> list[Obj]:
    """The CRDs in a chart's crds/ folder. `helm show crds` would run its files together, with no `---` between."""
    files = re.split(r"^# Source: ", _template(artifacts, "crds", chart, "default", "{}", True), flags=re.MULTILINE)
    texts = [
        text
        for name, _, text in (each.partition("\n") for each in files)
        if re.match(r"[^/]+(/charts/[^/]+)*/crds/", name)
    ]
    return [crd for text in texts for crd in parse_objects(text, str(chart))]


def _helm(artifacts: Artifacts, *arguments: str | Path, kubeconfig: str | Path = os.devnull, **options: Any) -> str:
    with tempfile.TemporaryDirectory() as home:
        # The user's own Helm settings could point it at another cluster.
        env = {f"HELM_KUBE{part}": "" for part in ("APISERVER", "CONTEXT", "TOKEN", "CAFILE", "ASUSER", "ASGROUPS")}
        env |= {f"HELM_{part}_HOME": home for part in ("CACHE", "CONFIG", "DATA")}
        env |= {"HELM_DRIVER": "secret", "HELM_PLUGINS": home, "KUBECACHEDIR": home, "KUBECONFIG": str(kubeconfig)}
        helm = artifacts.get(*tools.NEED_HELM).program("helm")
        try:
            return run([helm, *arguments], env=env, timeout=300, **options)
        except CommandFailed as error:
            if _TIMED_OUT.search(str(error)):
                raise CommandTimedOut(str(error)) from None
            raise
