"""What exists at one moment, and what a later moment has lost of it. Nothing here knows any particular bug."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gpurepro.cluster import Cluster
from gpurepro.errors import GpureproError
from gpurepro.install.base import CANARY_PREFIX
from gpurepro.kube.api import ApiError
from gpurepro.kube.status import restarts
from gpurepro.model import Graph
from gpurepro.model.builders import REAL_NODE_LABEL
from gpurepro.model.kinds import CRD, POD, Kind
from gpurepro.objects import Obj, describe, dig, is_deleting, name_of, qualified_name, uid_of
from gpurepro.results.rehearsal import ChangedDefault, Concern


@dataclass(frozen=True)
class Snapshot:
    objects: list[Obj]
    """The user's objects, and every CRD."""
    pods: list[Obj]
    """The user's pods that have a node."""
    owned: list[Obj]
    configs: dict[str, Obj | None]

    @classmethod
    def take(cls, cluster: Cluster, manifests: Sequence[Obj]) -> "Snapshot":
        api = cluster.api
        objects = {uid_of(obj): obj for obj in (*filter(None, map(api.current, manifests)), *api.list(CRD))}
        owned = cluster.workload_objects()
        pods = [obj for obj in owned if obj["kind"] == POD.kind and _is_users(obj)]
        return cls(list(objects.values()), pods, owned, effective_configs(cluster))

    def vanished(self, cluster: Cluster) -> dict[str, str]:
        """By uid, the name of each object that is gone or can no longer be read."""
        # An API version that is no longer served is the manifests' trouble, not the object's.
        served = {(kind.group, kind.kind): kind for kind in sorted(cluster.api.discovered(), key=str)}
        served |= {(kind.group, kind.kind): kind for kind in map(Kind.defined_by, cluster.api.list(CRD))}
        lost = {}
        for obj in self.objects:
            kind = served.get((Kind.of(obj).group, obj["kind"]), Kind.of(obj))
            try:
                now = cluster.api.current(obj | {"apiVersion": kind.api_version})
            except ApiError as error:
                if not error.status:
                    raise
                lost[uid_of(obj)] = f"{describe(obj)} (unreadable: {error})"
                continue
            if not now or uid_of(now) != uid_of(obj) or is_deleting(now):
                lost[uid_of(obj)] = describe(obj)
        return lost

    def disturbed_pods(self, cluster: Cluster, vanished: dict[str, str]) -> tuple[list[str], list[str]]:
        """Those that were replaced or restarted, and those that went with a vanished owner."""
        now = {uid_of(pod): pod for pod in cluster.api.list(POD) if not is_deleting(pod)}
        gone = [obj for obj in self.objects if uid_of(obj) in vanished]
        orphans = {*vanished, *map(uid_of, Graph([*self.owned, *gone]).descendants(*gone))}
        restarted, deleted = [], []
        for pod in self.pods:
            same = now.get(uid_of(pod))
            if not same and uid_of(pod) in orphans:
                deleted.append(describe(pod))
            elif not same or restarts(same) > restarts(pod) or same["status"]["phase"] != pod["status"]["phase"]:
                restarted.append(qualified_name(pod))
        return sorted(restarted), sorted(deleted)

    def changed_defaults(self, now: dict[str, Obj | None]) -> list[ChangedDefault]:
        return [
            ChangedDefault(addon=name, setting=setting, before=before, after=after)
            for name, config in self.configs.items()
            if config and now.get(name)
            for setting, before, after in differences(config, now[name])
            if setting not in ("apiVersion", "kind")
        ]


def effective_configs(cluster: Cluster) -> dict[str, Obj | None]:
    configs: dict[str, Obj | None] = {}
    for addon in cluster.addons:
        try:
            configs[addon.name] = addon.effective_config(cluster)
        except (GpureproError, IndexError):  # it has no running pod, which is reported as the upgrade's failure
            configs[addon.name] = None
    return configs


def differences(before: Any, after: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if all(isinstance(side, dict) or side is None for side in (before, after)):
        for key in sorted({*(before or {}), *(after or {})}):
            yield from differences(dig(before, key), dig(after, key), f"{path}.{key}".lstrip("."))
    elif before != after:
        yield path, before, after


def unserved_stored_versions(cluster: Cluster, before: Snapshot) -> list[Concern]:
    """Those that were already unserved `before` are not the upgrade's doing."""
    earlier = set(_unserved([obj for obj in before.objects if obj["kind"] == CRD.kind]))
    return [
        Concern(what=what, reason=f"objects may be stored as {stored}, which is no longer served")
        for what, stored in _unserved(cluster.api.list(CRD))
        if (what, stored) not in earlier
    ]


def _unserved(definitions: list[Obj]) -> Iterator[tuple[str, str]]:
    for crd in definitions:
        for stored in dig(crd, "status", "storedVersions", default=[]):
            if not any(version["name"] == stored and version["served"] for version in crd["spec"]["versions"]):
                yield describe(crd), stored


def unmigrated_definitions(cluster: Cluster) -> list[str]:
    several = [crd for crd in cluster.api.list(CRD) if len(dig(crd, "status", "storedVersions", default=[])) > 1]
    return [
        f"{name_of(crd)} may hold objects stored as {' and '.join(crd['status']['storedVersions'])}; "
        "migrate them before a release drops the older version"
        for crd in several
    ]


def _is_users(pod: Obj) -> bool:
    of_an_addon = REAL_NODE_LABEL.keys() <= dig(pod, "spec", "nodeSelector", default={}).keys()
    return bool(dig(pod, "spec", "nodeName")) and not of_an_addon and CANARY_PREFIX not in name_of(pod)
