"""Why workloads do not run on a cluster of ours."""

from collections.abc import Sequence

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster.cluster import Cluster
from gpurepro.kube.status import is_running, pod_state
from gpurepro.model import Graph
from gpurepro.model.fields import word
from gpurepro.model.kinds import EVENT
from gpurepro.objects import Obj, describe, uid_of
from gpurepro.replay.loading import identity


def why_not_running(cluster: Cluster, workload: Obj) -> str:
    return reasons(cluster, [workload])[0]


def reasons(cluster: Cluster, workloads: Sequence[Obj]) -> list[str]:
    """One for each of these manifests, from one reading of the cluster."""
    if not workloads:
        return []
    graph, events = Graph(cluster.census().objects), cluster.api.list(EVENT)
    live = {identity(obj): obj for obj in graph}
    return [
        last_word_on(live[identity(each)], graph, events) if identity(each) in live else "it is not there"
        for each in workloads
    ]


def last_word_on(workload: Obj, graph: Graph, events: Sequence[Obj]) -> str:
    """What its own pods say, or else the events of all that it owns."""
    known = known_kinds().workload_type(workload)
    if known and known.pod_sets(workload, graph) and not known.pod_count(workload, graph):
        return "it asks for no replicas"
    if waiting := [pod for pod in graph.pods(workload) if not is_running(pod)]:
        scheduler = waiting[0]["spec"]["schedulerName"]
        return pod_state(waiting[0]) + ("" if scheduler == "default-scheduler" else f", for the scheduler {scheduler}")
    family = {uid_of(each) for each in (workload, *graph.descendants(workload))}
    about = [each for each in events if word(each, "involvedObject", "uid") in family]
    about.sort(key=lambda each: (each.get("type") == "Warning", word(each, "lastTimestamp") or word(each, "eventTime")))
    return word(about[-1], "message") if about else f"{describe(workload)} has no pod"
