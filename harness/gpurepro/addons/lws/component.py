"""What LWS is known by, and how a LeaderWorkerSet is read."""

from gpurepro.addons.lws.builders import KIND, leader_worker_set
from gpurepro.model import Ask, Component, Graph, PodSet, Ref, Shape, Traces, WorkloadType
from gpurepro.model.fields import mapping, number
from gpurepro.model.kubernetes_workloads import REPLICAS, replicas, replicated_state
from gpurepro.objects import Obj

_GROUP = ("spec", "leaderWorkerTemplate")
_LEADER, _WORKER, _SIZE = (*_GROUP, "leaderTemplate"), (*_GROUP, "workerTemplate"), (*_GROUP, "size")


def _pod_sets(workload: Obj, _: Graph) -> list[PodSet]:
    """With no template of its own, the leader is one more worker."""
    groups, size = replicas(workload), number(workload, *_SIZE, default=1)
    if not mapping(workload, *_LEADER):
        return [PodSet.at(workload, _WORKER, groups * size, group_size=size)]
    return [
        PodSet.at(workload, _LEADER, groups, name="leader", group_size=size),
        PodSet.at(workload, _WORKER, groups * (size - 1), name="worker", group_size=size),
    ]


LEADER_WORKER_SET = WorkloadType(
    kind=KIND,
    pod_sets=_pod_sets,
    state=replicated_state,
    sample=lambda name: leader_worker_set(name, gpus=1),
    counts=(REPLICAS, _SIZE),
)

TRACES = Traces(
    called=r"lws|leader[ -]?worker[ -]?sets?",
    mentioned=r"\blws(?:es)?\b|leader[ -]?worker[ -]?set",
    releases=">=0.1,<1",
    shapes=(Shape(KIND, ("spec.leaderWorkerTemplate",)),),
    asks=(Ask("the LeaderWorkerSets' state", "kubectl get leaderworkersets,statefulsets -A -o yaml", KIND),),
)

ADDON = Component(
    name="lws",
    images=("registry.k8s.io/lws/lws",),
    namespace="lws-system",
    workloads=(LEADER_WORKER_SET,),
    traces=TRACES,
    install=Ref("gpurepro.addons.lws.install:INSTALLER"),
    messages=Ref("gpurepro.addons.lws.messages:MESSAGES"),
    operations=Ref("gpurepro.addons.lws.operations:HOOKS"),
    capture=Ref("gpurepro.addons.lws.capture:CAPTURE"),
)
