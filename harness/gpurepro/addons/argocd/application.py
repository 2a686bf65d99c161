"""The one Application, `kueue-config`, and what people do to it. A step that returns a check proves it took effect."""

from collections.abc import Sequence
from typing import Any

import yaml

from gpurepro.addons.argocd import manifests, repository
from gpurepro.addons.argocd.component import APPLICATION
from gpurepro.addons.argocd.repository import NAMESPACE
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.waiting import Check, Observation
from gpurepro.model.kinds import CONFIG_MAP, POD, Kind
from gpurepro.objects import Obj, dig

NAME = "kueue-config"
_REFRESH = "argocd.argoproj.io/refresh"


def application(name: str, *, path: str, **spec: Any) -> Obj:
    source = {"repoURL": repository.URL, "targetRevision": "main", "path": path}
    destination = {"server": "https://kubernetes.default.svc", "namespace": "default"}
    return APPLICATION.new(
        name, NAMESPACE, spec={"project": "default", "source": source, "destination": destination, **spec}
    )


def create_application(cluster: ClusterAccess, *, self_heal: bool, retries: int = -1) -> Obj:
    """It syncs by itself, and retries a failed sync every 2 s: without end, unless `retries` is given."""
    retry = {"limit": retries, "backoff": {"duration": "2s", "factor": 1}}
    return cluster.create(
        application(NAME, path=NAME, syncPolicy={"automated": {"selfHeal": self_heal}, "retry": retry})
    )


def commit(cluster: ClusterAccess, message: str, objects: Sequence[Obj]) -> Check:
    """Makes these the Application's manifests in git."""
    path, text = f"{NAME}/queues.yaml", yaml.safe_dump_all(objects, sort_keys=False)
    updated = cluster.api.apply(repository.with_commit(_repository(cluster), {path: text}, message))
    revision = repository.head_of(updated)
    cluster.attach(f"git/{path}", text)
    for pod in pods(cluster):  # a stock kubelet refreshes a volume once a minute, or when its pod changes
        cluster.api.patch(pod, {"metadata": {"annotations": {"gpurepro.io/revision": revision}}})

    def applied() -> Observation:
        state = dig(current(cluster), "status", "operationState", default={})
        last, phase = dig(state, "syncResult", "revision", default="nothing"), state.get("phase")
        return Observation((last, phase) == (revision, "Succeeded"), f"the last sync, to {last[:7]}, is {phase}")

    return applied


def hard_refresh(cluster: ClusterAccess) -> Check:
    cluster.api.patch(APPLICATION.new(NAME, NAMESPACE), {"metadata": {"annotations": {_REFRESH: "hard"}}})

    def done() -> Observation:
        waiting = dig(cluster.api.get(APPLICATION, NAME, NAMESPACE), "metadata", "annotations", _REFRESH)
        return Observation(not waiting, f"Argo CD has {'not yet ' if waiting else ''}taken {_REFRESH} off again")

    return done


def ignore_differences(cluster: ClusterAccess, obj: Obj, fields: Sequence[str]) -> Check:
    """`fields` are keys of the object's spec."""
    kind = Kind.of(obj)
    rules = [{"group": kind.group, "kind": kind.kind, "jsonPointers": [f"/spec/{field}" for field in fields]}]
    cluster.api.patch(APPLICATION.new(NAME, NAMESPACE), {"spec": {"ignoreDifferences": rules}})

    def in_force() -> Observation:
        used = dig(current(cluster), "status", "sync", "comparedTo", "ignoreDifferences")
        return Observation(used == rules, f"Argo CD's last comparison ignored {dig(used, 0, 'jsonPointers')}")

    return in_force


def sync_by_hand(cluster: ClusterAccess) -> None:
    """What `argocd app sync` asks of the controller."""
    cluster.api.patch(
        APPLICATION.new(NAME, NAMESPACE), {"operation": {"initiatedBy": {"username": "gpurepro"}, "sync": {}}}
    )


def next_comparison(cluster: ClusterAccess) -> Check:
    """Argo CD decides whether to sync at each comparison."""
    before = dig(current(cluster), "status", "reconciledAt", default="")

    def compared() -> Observation:
        last = dig(current(cluster), "status", "reconciledAt", default="")
        return Observation(last > before, f"Argo CD last compared {NAME} with git at {last}")

    return compared


def current(cluster: ClusterAccess) -> Obj:
    """Empty until it is created."""
    return cluster.api.find(APPLICATION, NAME, NAMESPACE) or {}


def head(cluster: ClusterAccess) -> str:
    return repository.head_of(_repository(cluster))


def pods(cluster: ClusterAccess) -> list[Obj]:
    return cluster.api.list(POD, NAMESPACE, labels=f"app={manifests.NAME}")


def _repository(cluster: ClusterAccess) -> Obj:
    return cluster.api.get(CONFIG_MAP, repository.NAME, NAMESPACE)
