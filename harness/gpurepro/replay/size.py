"""How many pods manifests ask for. Each is a real object in etcd, and in every controller's memory."""

from collections.abc import Iterable, Sequence

from gpurepro.errors import BadInput
from gpurepro.kube.templates import group_size, is_workload, replicas
from gpurepro.objects import Obj, describe, dig
from gpurepro.stack import NodePool
from gpurepro.stack.gpus import gpu_models

MAX_PODS = 50_000
# These are no workloads of ours, but Kubernetes' own controllers make pods for them.
_OTHER_COUNTS = {"ReplicationController": "replicas", "HorizontalPodAutoscaler": "minReplicas"}


def check_size(objects: Iterable[Obj], pools: Sequence[NodePool]) -> None:
    """Raises BadInput past the limit."""
    asked = [(pods_of(obj, pools), obj) for obj in objects]
    if (total := sum(pods for pods, _ in asked)) > MAX_PODS:
        pods, largest = max(asked, key=lambda pair: pair[0])
        raise BadInput(
            f"the manifests ask for {total:,} pods, more than the limit of {MAX_PODS:,} in all; "
            f"{describe(largest)} has the most, {pods:,}"
        )


def pods_of(obj: Obj, pools: Sequence[NodePool] = ()) -> int:
    """At once. Raises TypeError or ValueError for a count that is no number."""
    if obj["kind"] in _OTHER_COUNTS:
        return max(0, int(dig(obj, "spec", _OTHER_COUNTS[obj["kind"]], default=1)))
    if not is_workload(obj):
        return 0
    if obj["kind"] == "DaemonSet":
        selector = dict(dig(obj, "spec", "template", "spec", "nodeSelector", default={}))
        return sum(pool.count for pool in pools if _may_match(selector, pool))
    return max(0, replicas(obj)) * max(0, group_size(obj))


def _may_match(selector: Obj, pool: NodePool) -> bool:
    """Nodes get more labels than their pool names, so only one with another value rules them out."""
    labels = (gpu_models()[pool.gpu].labels if pool.gpu else {}) | pool.labels
    return all(labels.get(key, value) == value for key, value in selector.items())
