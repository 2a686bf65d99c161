"""What a LeaderWorkerSet's status must say, given its groups of pods."""

from collections import Counter
from collections.abc import Iterator

from gpurepro.addons.lws.builders import KIND
from gpurepro.kube.status import is_running
from gpurepro.model import Graph
from gpurepro.model.fields import number, word
from gpurepro.model.kinds import group_kind_of
from gpurepro.model.operations import DrillHooks, Tally
from gpurepro.objects import Obj, is_deleting

_PREFIX = "leaderworkerset.sigs.k8s.io"


def _tallies(workload: Obj, graph: Graph) -> Iterator[Tally]:
    pods = graph.pods(workload) if group_kind_of(workload) == KIND.group_kind else None
    if pods is None or any(map(is_deleting, (workload, *pods))):
        return
    groups = [(word(pod, "metadata", "labels", f"{_PREFIX}/group-index"), pod) for pod in pods]
    # During an update, a group has the size that it was made with.
    sizes = {group: number(pod, "metadata", "annotations", f"{_PREFIX}/size", default=1) for group, pod in groups}
    ready = Counter(group for group, pod in groups if is_running(pod))
    whole = sum(ready[group] >= size for group, size in sizes.items())
    yield Tally.exact(workload, "replicas", number(workload, "status", "replicas"), len(sizes), "group")
    yield Tally.exact(workload, "readyReplicas", number(workload, "status", "readyReplicas"), whole, "ready group")


HOOKS = DrillHooks(tallies=_tallies)
