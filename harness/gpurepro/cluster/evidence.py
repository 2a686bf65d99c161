"""What a cluster looked like, saved in the forms that kubectl gives, with only what is allowed in."""

import json
from collections.abc import Iterator
from contextlib import suppress

from gpurepro.cluster.cluster import Cluster
from gpurepro.cluster.redaction import redacted, redacted_values, secret_values, shown_objects, stack_secrets
from gpurepro.errors import BadInput, GpureproError
from gpurepro.install.base import CANARY_PREFIX
from gpurepro.kube.api import Api, ApiError
from gpurepro.kube.manifests import parse_objects
from gpurepro.model import kinds
from gpurepro.objects import Obj, dig, name_of, namespace_of
from gpurepro.results.folder import ResultsFolder
from gpurepro.stack import Stack

_KINDS = (
    kinds.NODE,
    kinds.POD,
    kinds.JOB,
    kinds.DEPLOYMENT,
    kinds.REPLICA_SET,
    kinds.STATEFUL_SET,
    kinds.DAEMON_SET,
    kinds.ENDPOINT_SLICE,
    kinds.CONFIG_MAP,
    kinds.DISRUPTION_BUDGET,
    kinds.DEVICE_CLASS,
    kinds.RESOURCE_CLAIM_TEMPLATE,
)
_LOG_CHARACTERS = 256 << 10
# They tie objects together, and a secret such as `2026` must not be sought in them.
_IDENTIFYING = {"apiVersion", "kind", "name", "namespace", "uid", "resourceVersion", "creationTimestamp"}


def save_evidence(cluster: Cluster, folder: ResultsFolder, under: str) -> None:
    """Saves what can be had: a dead API server still leaves its logs."""
    texts = {f"logs/{name}.log": log for name, log in cluster.backend.logs().items() if log}
    lists: dict[str, list[Obj]] = {}
    cluster.secrets |= stack_secrets(cluster.stack, cluster.artifacts)
    if hasattr(cluster.backend, "api"):
        with suppress(GpureproError):
            version = cluster.api.request("get", "/version", timeout=5)
            folder.write(f"{under}/version.json", f'{{"serverVersion": {version}}}\n')
            held = _listed(cluster.api, kinds.SECRET)
            objects = list(_objects(cluster))
            submitted = [obj for obj in objects if _was_submitted(obj, cluster.stack)]
            cluster.secrets |= secret_values([*map(_contents_only, held), *submitted], beside=objects)
            lists["objects.json"] = objects
            lists["events.json"] = _listed(cluster.api, kinds.EVENT)
    for name, text in cluster.attachments.items():
        if attached := _objects_in(name, text):
            lists[name] = attached
        else:
            texts[name] = text
    for name, text in texts.items():
        whole = redacted(text, cluster.secrets)
        folder.write(f"{under}/{name}", whole[-_LOG_CHARACTERS:] if name.startswith("logs/") else whole)
    for name, items in lists.items():
        shown = redacted_values(shown_objects(items), cluster.secrets, but=_IDENTIFYING)
        folder.write(
            f"{under}/{name}", json.dumps({"apiVersion": "v1", "kind": "List", "items": shown}, indent=1) + "\n"
        )


def _was_submitted(obj: Obj, stack: Stack) -> bool:
    """By a scenario or a user, rather than by a controller or an add-on's release, whose words are no secret."""
    of_addons = {each for name, spec in stack.addons.items() for each in (name, f"{name}-system", spec.namespace)}
    released = obj["kind"] in (kinds.NODE.kind, kinds.CRD.kind) or namespace_of(obj) in {"kube-system", *of_addons}
    return not released and not dig(obj, "metadata", "ownerReferences")


def _contents_only(secret: Obj) -> Obj:
    return {key: value for key, value in secret.items() if key != "metadata"}


def _objects_in(name: str, text: str) -> list[Obj]:
    try:
        return parse_objects(text, name) if name.endswith((".json", ".yaml", ".yml")) else []
    except BadInput:
        return []


def _objects(cluster: Cluster) -> Iterator[Obj]:
    definitions = _listed(cluster.api, kinds.CRD)
    gangs = [kinds.POD_GROUP] if cluster.stack.kubernetes.runtime_config else []
    for kind in (*_KINDS, *gangs, *map(kinds.Kind.defined_by, definitions)):
        for obj in _listed(cluster.api, kind):
            if name_of(obj) not in ("kube-root-ca.crt", "extension-apiserver-authentication"):
                yield obj
    for crd in definitions:
        versions = [{key: version[key] for key in ("name", "served", "storage")} for version in crd["spec"]["versions"]]
        yield {**crd, "spec": {"group": crd["spec"]["group"], "names": crd["spec"]["names"], "versions": versions}}


def _listed(api: Api, kind: kinds.Kind) -> list[Obj]:
    try:
        found = api.list(kind)
    except ApiError as error:
        if not error.status:
            raise
        return []
    return [obj for obj in found if CANARY_PREFIX not in name_of(obj)]
