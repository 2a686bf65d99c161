"""Waiting until workloads run, or until it is plain that they will not."""

import time
from collections.abc import Iterable, Sequence

from gpurepro.addons.registry import hooks, known_kinds
from gpurepro.cluster.cluster import Cluster
from gpurepro.errors import GpureproError
from gpurepro.kube.api import ApiError
from gpurepro.kube.waiting import START_SECONDS, Observation, unless_refused
from gpurepro.model import Graph, Kind, State
from gpurepro.model.kinds import POD, RESOURCE_QUOTA
from gpurepro.objects import Obj, is_deleting
from gpurepro.replay.loading import identity
from gpurepro.replay.storage import NUDGE, bind_claims

_LONGEST_SECONDS = 1800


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

    while True:
        with cluster.rest() as at_rest:
            cluster.wait_for(settled, "the cluster to come to rest", _LONGEST_SECONDS)
        if not play_absent_controllers(cluster):
            return running


def play_absent_controllers(cluster: Cluster) -> bool:
    """Whether any had something to do, such as to pass an admission check that a capture saw passed."""
    written = len(cluster.api.writes)
    if players := hooks("replay", cluster.stack.addons).values():
        live = Graph(cluster.census().objects)
        for player in players:
            player.play_absent_controllers(cluster.api, live)
    return len(cluster.api.writes) > written


def settle_after_freeing(cluster: Cluster, waiting: Sequence[Obj]) -> list[Obj]:
    running = settle(cluster, waiting)
    if len(running) == len(waiting) or not cluster.api.list(RESOURCE_QUOTA):
        return running
    nudge(cluster, [each for each in waiting if each not in running])
    return settle(cluster, waiting)


def nudge(cluster: Cluster, workloads: Iterable[Obj]) -> None:
    """A controller whose pods were refused is in a back-off that no object shows. Any change ends it."""
    owners = list(filter(None, map(cluster.api.current, workloads)))
    makers = [each for each in Graph(cluster.workload_objects()).descendants(*owners) if each["kind"] != POD.kind]
    changes = {"metadata": {"annotations": {NUDGE: str(cluster.api.revision())}}}
    for each in (*owners, *makers):
        try:
            if not is_deleting(each):
                cluster.api.patch(each, changes)
        except ApiError as error:
            if not error.status:  # else it has gone, or its webhook allows no change
                raise


def those_running(cluster: Cluster, workloads: Sequence[Obj]) -> list[Obj]:
    live = (obj for kind in set(map(Kind.of, workloads)) for obj in listed(cluster, kind))
    running = {identity(obj) for obj in live if known_kinds().state_of(obj) is State.RUNNING}
    return [each for each in workloads if identity(each) in running]


def listed(cluster: Cluster, kind: Kind) -> list[Obj]:
    """Nothing, for a kind that is not served."""
    try:
        return cluster.api.list(kind)
    except ApiError as error:
        if error.status == 404:
            return []
        raise
