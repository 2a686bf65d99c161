"""What LeaderWorkerSets and their pods are doing. They are in the default namespace."""

import json

from gpurepro.addons.lws.builders import CRD_NAME, KIND, PREFIX
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.api import ApiError
from gpurepro.kube.status import is_running
from gpurepro.kube.waiting import Observation, absent, seen
from gpurepro.model.builders import stateful_set
from gpurepro.model.kinds import CRD, GANG_WORKLOAD, POD, POD_GROUP
from gpurepro.objects import Obj, describe, dig, is_deleting, is_true, name_of, uid_of

ROLLS_EVERY_GROUP = ">=0.8,<0.9"
"""The releases that take every older LeaderWorkerSet for a changed one."""


def available(cluster: ClusterAccess, name: str) -> Observation:
    """Every group runs in full, with no pod to spare and no rollout under way."""
    found = cluster.api.find(KIND, name)
    if not found or is_deleting(found):
        return absent(f"there is no LeaderWorkerSet {name}").unless_found(found, KIND.kind, name)
    wanted = found["spec"]["replicas"] * found["spec"]["leaderWorkerTemplate"]["size"]
    pods = _pods(cluster, name)
    running = sum(map(is_running, pods))
    settled = is_true(found, "Available") and dig(found, "status", "updatedReplicas") == found["spec"]["replicas"]
    text = f"LeaderWorkerSet {name} runs {running} of {wanted} pods" + ("" if settled else ", and is not Available")
    return Observation(settled and running == len(pods) == wanted, text)


def workers_lead_groups(cluster: ClusterAccess, name: str) -> Observation:
    """A worker was given index 0, so LWS takes it for a leader."""
    chained = sorted(
        name_of(pod)
        for pod in _pods(cluster, name)
        if name_of(pod).startswith(f"{name}-0-0") and dig(pod, "metadata", "labels", f"{PREFIX}/worker-index") == "0"
    )
    text = f"workers with a leader's index: {', '.join(chained[:4]) or 'none'}"
    return Observation(bool(chained), text).unless_found(chained, KIND.kind, name)


def ordinals_are_kept(cluster: ClusterAccess) -> Observation:
    """The API server stores the field that LWS numbers its workers with."""
    probe = stateful_set("ordinals")
    probe["spec"]["ordinals"] = {"start": 1}
    kept = "ordinals" in cluster.api.create(probe, dry_run=True)["spec"]
    return Observation(kept, f"the API server {'keeps' if kept else 'drops'} a StatefulSet's spec.ordinals")


def pods_annotated(cluster: ClusterAccess, name: str, key: str) -> Observation:
    pods = _pods(cluster, name)
    marked = [pod for pod in pods if key in dig(pod, "metadata", "annotations", default={})]
    text = f"{len(marked)} of {len(pods)} pods carry {key}"
    return Observation(bool(pods) and marked == pods, text).unless_found(pods, KIND.kind, name)


def deleted(cluster: ClusterAccess, original: Obj) -> Observation:
    """That very LeaderWorkerSet is gone, and its CRD with it or after it."""
    current = cluster.api.current(original)
    if current and uid_of(current) == uid_of(original):
        return absent(f"LeaderWorkerSet {name_of(original)} is there")
    crd, pods = None, _pods(cluster, name_of(original))
    try:
        crd = cluster.api.get(CRD, CRD_NAME)
    except ApiError as error:
        if error.status != 404:
            raise
        cluster.attach("client-error.txt", f"Error from server (NotFound): {error}\n")
    return Observation(not crd and not pods, f"the CRD is {'there' if crd else 'gone'}, with {len(pods)} pods left")


def attach_pods(cluster: ClusterAccess, file: str) -> None:
    """Keeps the pods as they are now. A rollout leaves no trace of those that it replaces."""
    pods = cluster.api.list(POD, "default", labels=f"{PREFIX}/name")
    cluster.attach(file, json.dumps({"apiVersion": "v1", "kind": "List", "items": pods}, indent=1))


def spared(cluster: ClusterAccess, name: str, original_pods: list[Obj]) -> Observation:
    """An upgrade has left it the very pods that it had, where the release leaves any alone."""
    if (version := cluster.stack.version("lws")).within(ROLLS_EVERY_GROUP):
        return seen(f"{name} is no control, as LWS {version} rolls every group")
    kept = {uid_of(pod) for pod in _pods(cluster, name) if is_running(pod)} & set(map(uid_of, original_pods))
    return Observation(0 < len(kept) == len(original_pods), f"{name} kept {len(kept)} of its {len(original_pods)} pods")


def has_scheduling_objects(cluster: ClusterAccess, name: str) -> Observation:
    """A Workload and a PodGroup carry its name as a label."""
    found = [cluster.api.list(kind, "default", labels=f"{PREFIX}/name={name}") for kind in (GANG_WORKLOAD, POD_GROUP)]
    names = ", ".join(describe(obj) for objects in found for obj in objects)
    text = f"{name} has {names or 'no Workload or PodGroup'}"
    return Observation(all(found), text).unless_found(names, KIND.kind, name)


def _pods(cluster: ClusterAccess, name: str) -> list[Obj]:
    return cluster.api.list(POD, "default", labels=f"{PREFIX}/name={name}")
