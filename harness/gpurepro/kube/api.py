"""The Kubernetes API, with objects as plain dictionaries."""

import builtins
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from gpurepro.kube.connection import JSON, ApiError, Connection
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj, dig, name_of, namespace_of

__all__ = ["Api", "ApiError", "NotServed"]

_MANAGER = "gpurepro"


class NotServed(ApiError):
    def __init__(self, kind: Kind) -> None:
        super().__init__(404, f'no matches for kind "{kind.kind}" in version "{kind.api_version}"')


class Write(NamedTuple):
    obj: Obj
    """As the API server then had it, or as it was named for deletion."""
    is_deletion: bool = False


class Api(Connection):
    def __init__(self, kubeconfig: Path) -> None:
        super().__init__(kubeconfig)
        self.kubeconfig = kubeconfig
        self.writes: list[Write] = []
        """All that this client has written, in order."""
        self._resources: dict[Kind, Obj] = {}

    def get(self, kind: Kind, name: str, namespace: str = "default") -> Obj:
        return self._json("get", self._path(kind, name, namespace))

    def find(self, kind: Kind, name: str, namespace: str = "default") -> Obj | None:
        try:
            return self.get(kind, name, namespace)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def current(self, obj: Obj) -> Obj | None:
        """The object of that kind and name as it is now."""
        return self.find(Kind.of(obj), name_of(obj), namespace_of(obj) or "default")

    def list(self, kind: Kind, namespace: str | None = None, *, labels: str = "", fields: str = "") -> list[Obj]:
        found = self._json(
            "get", self._path(kind, None, namespace), query={"labelSelector": labels, "fieldSelector": fields}
        )
        return [{"apiVersion": kind.api_version, "kind": kind.kind, **item} for item in found["items"] or ()]

    def cached(self, kind: Kind, *, metadata_only: bool = False) -> "builtins.list[Obj]":
        """What the API server's watches have been told, which is what controllers go by. It costs etcd nothing."""
        accept = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1" if metadata_only else JSON
        found = self._json("get", self._path(kind, None, None), query={"resourceVersion": "0"}, accept=accept)
        return [{**item, "apiVersion": kind.api_version, "kind": kind.kind} for item in found["items"] or ()]

    def revision(self) -> int:
        """Whatever changes from now on gets a greater resourceVersion."""
        return int(self._json("get", "/api/v1/namespaces", query={"limit": "1"})["metadata"]["resourceVersion"])

    def create(self, obj: Obj, *, dry_run: bool = False) -> Obj:
        path = self._path(Kind.of(obj), None, namespace_of(obj) or "default")
        return self._write("post", path, obj, dry_run)

    def apply(self, obj: Obj, *, dry_run: bool = False) -> Obj:
        """`kubectl apply --server-side --force-conflicts`."""
        return self._write("patch", self._path_of(obj), obj, dry_run, "application/apply-patch+yaml", force="true")

    def patch(self, obj: Obj, changes: Mapping[str, Any], *, subresource: str = "", dry_run: bool = False) -> Obj:
        path = self._path_of(obj) + (subresource and f"/{subresource}")
        return self._write("patch", path, dict(changes), dry_run, "application/merge-patch+json")

    def delete(self, obj: Obj, *, cascade: Literal["Background", "Foreground", "Orphan"] = "Background") -> None:
        self.request("delete", self._path_of(obj), query={"propagationPolicy": cascade})
        self.writes.append(Write(obj, is_deletion=True))

    def delete_at_once(self, pod: Obj) -> None:
        """`kubectl delete --force`."""
        self.request("delete", self._path_of(pod), query={"gracePeriodSeconds": "0"})
        self.writes.append(Write(pod, is_deletion=True))

    def evict(self, pod: Obj, *, dry_run: bool = False) -> None:
        """A disruption budget refuses with 429."""
        eviction = Kind("policy/v1", "Eviction").new(name_of(pod), namespace_of(pod))
        self.request("post", f"{self._path_of(pod)}/eviction", eviction, query={"dryRun": "All" if dry_run else ""})
        if not dry_run:
            self.writes.append(Write(pod, is_deletion=True))

    def logs(self, pod: Obj, container: str = "") -> str:
        return self.request("get", f"{self._path_of(pod)}/log", query={"container": container})

    def from_pod(self, pod: Obj, port: int, path: str, *, query: Mapping[str, str] = {}, timeout: float = 10) -> str:
        """An HTTP GET to a pod, through the API server's proxy."""
        proxied = f"{self._path_of(pod)}:{port}/proxy{path}"
        return self.request("get", proxied, timeout=timeout, query=query)

    def serves(self, kind: Kind) -> bool:
        try:
            self._resource(kind)
        except NotServed:
            return False
        return True

    def discovered(self) -> set[Kind]:
        """The kinds outside the core group, asked for as client-go does: in one document where that is served."""
        shapes = [f"application/json;g=apidiscovery.k8s.io;v={v};as=APIGroupDiscoveryList" for v in ("v2", "v2beta1")]
        index = self._json("get", "/apis", accept=",".join([*shapes, JSON]))
        kinds = {
            Kind(f"{name_of(group)}/{version['version']}", dig(resource, "responseKind", "kind"))
            for group in index.get("items", ())
            for version in group.get("versions", ())
            for resource in version.get("resources", ())
        }
        for version in (each["groupVersion"] for group in index.get("groups", ()) for each in group["versions"]):
            with suppress(ApiError):  # an aggregated API whose pod is down
                kinds |= {Kind(version, each["kind"]) for each in self._json("get", f"/apis/{version}")["resources"]}
        return kinds

    def forget_kinds(self) -> None:
        """After an upgrade, which may add or remove some."""
        self._resources = {}

    def _json(self, method: str, path: str, body: Obj | None = None, **options: Any) -> Obj:
        reply: Obj = json.loads(self.request(method, path, body, **options))
        return reply

    def _write(self, method: str, path: str, body: Obj, dry_run: bool, content_type: str = JSON, **query: str) -> Obj:
        query |= {"fieldManager": _MANAGER, "dryRun": "All" if dry_run else ""}
        stored = self._json(method, path, body, content_type=content_type, query=query)
        if not dry_run:
            self.writes.append(Write(stored))
        return stored

    def _path_of(self, obj: Obj) -> str:
        return self._path(Kind.of(obj), name_of(obj), namespace_of(obj) or "default")

    def _path(self, kind: Kind, name: str | None, namespace: str | None) -> str:
        resource = self._resource(kind)
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and resource["namespaced"] else ""
        item = f"/{quote(name, safe=':')}" if name else ""
        return f"{_root_of(kind)}{scope}/{resource['name']}{item}"

    def _resource(self, kind: Kind) -> Obj:
        known = self._resources
        if kind not in known:
            try:
                listed = self._json("get", _root_of(kind)).get("resources") or ()
            except ApiError as error:
                if error.status != 404:
                    raise
                listed = ()
            known |= {Kind(kind.api_version, each["kind"]): each for each in listed if "/" not in each["name"]}
        if kind not in known:
            raise NotServed(kind)
        return known[kind]


def _root_of(kind: Kind) -> str:
    return f"/{'apis' if kind.group else 'api'}/{quote(kind.api_version)}"
