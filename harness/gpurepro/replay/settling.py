"""Waiting until workloads run, or until it is plain that they will not."""

import time
from collections.abc import Sequence

from gpurepro.cluster.cluster import Cluster
from gpurepro.errors import GpureproError
from gpurepro.kube.api import ApiError
from gpurepro.kube.status import is_running, pod_state
from gpurepro.kube.templates import replicas, runs
from gpurepro.kube.waiting import START_SECONDS, Observation, unless_refused
from gpurepro.model.kinds import EVENT, POD, Kind
from gpurepro.objects import Obj, describe, dig, name_of, namespace_of
from gpurepro.replay.loading import identity
from gpurepro.replay.supplies import NUDGE, bind_claims

_LONGEST_SECONDS = 1800
_RESOURCE_QUOTA = Kind("v1", "ResourceQuota")


class NoRest(GpureproError):
    """The cluster keeps changing, or a controller does not answer. That alone is no proof of harm."""


def settle(cluster: Cluster, workloads: Sequence[Obj], *, patience: float = START_SECONDS) -> list[Obj]:
    """Those that run once the cluster is at rest. It has `patience` to get there, from the last one that started."""
    running: list[Obj] = []
    most, progressed = 0, time.monotonic()

    def settled() -> Observation:
        nonlocal running, most, progressed
        bind_claims(cluster)
        rest = unless_refused(at_rest)
        running = those_running(cluster, workloads)
        if len(running) > most:
            most, progressed = len(running), time.monotonic()
        if not rest and time.monotonic() - progressed > patience:
            raise NoRest(f"the cluster did not come to rest in {patience:.0f} s: {rest.text}")
        return rest

    with cluster.rest() as at_rest:
        cluster.wait_for(settled, "the cluster to come to rest", _LONGEST_SECONDS)
    return running


def settle_after_freeing(cluster: Cluster, waiting: Sequence[Obj]) -> list[Obj]:
    """A controller whose pods a ResourceQuota refused is in a back-off that no object shows. Any change ends it."""
    running = settle(cluster, waiting)
    if len(running) == len(waiting) or not cluster.api.list(_RESOURCE_QUOTA):
        return running
    for each in waiting:
        if each not in running and cluster.api.current(each):
            cluster.api.patch(each, {"metadata": {"annotations": {NUDGE: str(cluster.api.revision())}}})
    return settle(cluster, waiting)


def those_running(cluster: Cluster, workloads: Sequence[Obj]) -> list[Obj]:
    live = {identity(obj): obj for kind in set(map(Kind.of, workloads)) for obj in _listed(cluster, kind)}
    return [each for each in workloads if identity(each) in live and runs(live[identity(each)])]


def why_not_running(cluster: Cluster, workload: Obj) -> str:
    if not replicas(workload):
        return "it asks for no replicas"
    namespace, name = namespace_of(workload) or "default", name_of(workload)
    waiting = [pod for pod in cluster.api.list(POD, namespace) if name_of(pod).startswith(name) and not is_running(pod)]
    if waiting:
        scheduler = waiting[0]["spec"]["schedulerName"]
        return pod_state(waiting[0]) + ("" if scheduler == "default-scheduler" else f", for the scheduler {scheduler}")
    about = [
        each for each in cluster.api.list(EVENT, namespace) if name in dig(each, "involvedObject", "name", default="")
    ]
    telling = [each for each in about if each.get("type") == "Warning"] or about
    return telling[-1].get("message", "") if telling else f"{describe(workload)} has no pod"


def _listed(cluster: Cluster, kind: Kind) -> list[Obj]:
    try:
        return cluster.api.list(kind)
    except ApiError as error:
        if error.status == 404:  # its CRD is gone
            return []
        raise
