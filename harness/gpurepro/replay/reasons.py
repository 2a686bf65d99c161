"""Why workloads do not run on a cluster of ours."""

from collections.abc import Sequence

from gpurepro.addons import snapshots
from gpurepro.addons.registry import known_kinds
from gpurepro.backends.devices import api_version
from gpurepro.causes.explaining import explain
from gpurepro.causes.records import Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.cluster.cluster import Cluster
from gpurepro.dump import Event, Place
from gpurepro.install.base import CANARY_PREFIX
from gpurepro.kube.status import is_running, pod_state
from gpurepro.model import Graph, Kind
from gpurepro.model.fields import number, word
from gpurepro.model.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CRD, DEVICE_CLASS, EVENT, KUBERNETES_KINDS, SECRET
from gpurepro.objects import Obj, describe, name_of
from gpurepro.replay.loading import identity
from gpurepro.replay.settling import listed
from gpurepro.stack import KUBERNETES

_NOT_READ = (EVENT, SECRET, CLUSTER_ROLE, CLUSTER_ROLE_BINDING)


def reasons(cluster: Cluster, workloads: Sequence[Obj]) -> list[str]:
    """One for each of these manifests, from one reading of the cluster."""
    if not workloads:
        return []
    snapshot = snapshot_of(cluster)
    causes = {each.subject: f"{each.cause}: {each.summary}" for each in explain(snapshot)}
    live = {identity(obj): obj for obj in snapshot.graph}

    def reason(workload: Obj | None) -> str:
        if not workload:
            return "it is not there"
        return causes.get(Subject.of(workload)) or last_word_on(workload, snapshot)

    return [reason(live.get(identity(each))) for each in workloads]


def snapshot_of(cluster: Cluster) -> Snapshot:
    """All that causes are found in."""
    census = cluster.census()
    counted = {Kind.of(obj).group_kind for obj in census.objects} | {CRD.group_kind}
    dra = api_version(cluster.stack.version(KUBERNETES)) or DEVICE_CLASS.api_version
    others = [
        Kind(dra, kind.kind) if kind.group == DEVICE_CLASS.group else kind
        for kind in KUBERNETES_KINDS
        if kind not in _NOT_READ and kind.group_kind not in counted
    ]
    objects = [obj for kind in others for obj in listed(cluster, kind) if CANARY_PREFIX not in name_of(obj)]
    graph = Graph([*census.objects, *objects, *cluster.api.cached(SECRET, metadata_only=True)])
    # A custom kind that could not be listed would seem to have no objects.
    kinds = {kind.kind for kind in KUBERNETES_KINDS} if census.unlisted else None
    return snapshots.snapshot_of(graph, map(_event, cluster.api.list(EVENT)), kinds)


def last_word_on(workload: Obj, snapshot: Snapshot) -> str:
    """Where no cause is found: what its own pods say, or else the events of all that it owns."""
    graph, known = snapshot.graph, known_kinds().workload_type(workload)
    if known and known.pod_sets(workload, graph) and not known.pod_count(workload, graph):
        return "it asks for no replicas"
    if (state := known_kinds().state_of(workload)).has_ended:
        return f"it has {state}"
    if waiting := [pod for pod in graph.pods(workload) if not is_running(pod)]:
        scheduler = waiting[0]["spec"]["schedulerName"]
        return pod_state(waiting[0]) + ("" if scheduler == "default-scheduler" else f", for the scheduler {scheduler}")
    events = [event for each in (workload, *graph.descendants(workload)) for event in snapshot.events_of(each)]
    latest = max(events, key=lambda each: (each.type == "Warning", each.last_seen), default=None)
    return latest.message if latest else f"{describe(workload)} has no pod"


def _event(obj: Obj) -> Event:
    about = {key: word(obj, "involvedObject", key) for key in ("kind", "namespace", "name", "uid")}
    return Event(
        word(obj, "type"),
        word(obj, "reason"),
        word(obj, "message"),
        Place("events"),
        **about,
        source=word(obj, "source", "component") or word(obj, "reportingComponent"),
        count=number(obj, "count", default=1),
        last_seen=word(obj, "lastTimestamp") or word(obj, "series", "lastObservedTime") or word(obj, "eventTime"),
    )
