"""How many pods manifests ask for. Each is a real object in etcd, and in every controller's memory."""

from collections.abc import Sequence

from gpurepro.addons.registry import known_kinds
from gpurepro.errors import BadInput
from gpurepro.model import Graph, paths_in
from gpurepro.model.fields import mapping, number
from gpurepro.model.kinds import DAEMON_SET
from gpurepro.objects import Obj, describe, dig
from gpurepro.stack import NodePool
from gpurepro.stack.gpus import gpu_models

MAX_PODS = 50_000
# These are no workloads of ours, but Kubernetes' own controllers make pods for them.
_OTHER_COUNTS = {"ReplicationController": "replicas", "HorizontalPodAutoscaler": "minReplicas"}


def check_size(objects: Sequence[Obj], pools: Sequence[NodePool]) -> None:
    """Raises BadInput past the limit."""
    manifests = Graph(objects)
    asked = [(_pods_of(obj, manifests, pools), obj) for obj in manifests]
    if (total := sum(pods for pods, _ in asked)) > MAX_PODS:
        pods, largest = max(asked, key=lambda pair: pair[0])
        raise BadInput(
            f"the manifests ask for {total:,} pods, more than the limit of {MAX_PODS:,} in all; "
            f"{describe(largest)} has the most, {pods:,}"
        )


def make_counts_whole(obj: Obj) -> None:
    """`2.0` becomes 2, as kubectl sends it. Raises TypeError or ValueError for a count that is no number."""
    known = known_kinds().workload_type(obj)
    others = [("spec", _OTHER_COUNTS[obj["kind"]])] if obj["kind"] in _OTHER_COUNTS else []
    for pattern in known.counts if known else others:
        for *parents, field in paths_in(obj, pattern):
            if (count := dig(obj, *parents, field)) is not None and int(count) == count:
                dig(obj, *parents)[field] = int(count)


def _pods_of(obj: Obj, manifests: Graph, pools: Sequence[NodePool]) -> int:
    """At once."""
    if obj["kind"] in _OTHER_COUNTS:
        return max(0, number(obj, "spec", _OTHER_COUNTS[obj["kind"]], default=1))
    if not (known := known_kinds().workload_type(obj)):
        return 0
    if known.kind == DAEMON_SET:
        selector = mapping(obj, "spec", "template", "spec", "nodeSelector")
        return sum(pool.count for pool in pools if _may_match(selector, pool))
    return sum(max(0, each.count) for each in known.pod_sets(obj, manifests))


def _may_match(selector: Obj, pool: NodePool) -> bool:
    """Nodes get more labels than their pool names, so only one with another value rules them out."""
    labels = (gpu_models()[pool.gpu].labels if pool.gpu else {}) | pool.labels
    return all(labels.get(key, value) == value for key, value in selector.items())
