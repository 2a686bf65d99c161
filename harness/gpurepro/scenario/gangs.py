"""Kubernetes' own gang scheduling, for the scenarios with and without an add-on."""

from gpurepro.cluster import Cluster
from gpurepro.cluster.checks import has_condition
from gpurepro.kube.waiting import WORKLOAD, Observation, absent
from gpurepro.model.kinds import NODE, POD_GROUP
from gpurepro.objects import dig
from gpurepro.stack import NodePool, Taint

SETUP = {"kubernetes.featureGates.GenericWorkload": True, f"kubernetes.runtimeConfig.{POD_GROUP.api_version}": "true"}

OURS = {"team": "serving"}
NODES = (
    NodePool(name="ours", count=2, gpus=1, labels=OURS),
    NodePool(name="reserved", gpus=1, labels=OURS, taints=(Taint(key="reserved"),)),
    NodePool(name="theirs", gpus=1),
)
"""Four GPUs, of which a taint and the selector OURS leave two."""
ONE_MORE = NodePool(name="added", gpus=1, labels=OURS)

_PLACED = "PodGroupInitiallyScheduled"


def waits(cluster: Cluster, name: str, *, size: int) -> Observation:
    """All its pods exist, none has a node, and the scheduler says that too few of them fit."""
    pods = cluster.pods(name)
    bound = sum(bool(dig(pod, "spec", "nodeName")) for pod in pods)
    unbound = Observation(len(pods) == size and not bound, f"{bound} of {name}'s {len(pods)} pods have a node")
    unbound = unbound.unless_found(pods, WORKLOAD, name)
    return unbound & _has_placement(cluster, name, "False", rf"minCount \({size}\) cannot be satisfied")


def was_placed(cluster: Cluster, name: str) -> Observation:
    return _has_placement(cluster, name, "True")


def untaint(cluster: Cluster, node: str) -> None:
    cluster.patch(NODE.new(node), {"spec": {"taints": None}})


def _has_placement(cluster: Cluster, name: str, status: str, because: str = "") -> Observation:
    """A controller chooses the PodGroup's name, so the pods are asked for it."""
    groups = {dig(pod, "spec", "schedulingGroup", "podGroupName") for pod in cluster.pods(name)}
    if len(groups) != 1 or None in groups:
        return absent(f"{name}'s pods are not in one PodGroup").unless_found(groups, WORKLOAD, name)
    return has_condition(cluster, POD_GROUP.new(groups.pop(), "default"), _PLACED, status, because)
