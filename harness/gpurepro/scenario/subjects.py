"""The workloads that a failure struck. Nothing fails where nothing runs, so a remedy must leave them, or successors."""

from dataclasses import dataclass, field
from typing import Any

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster import Cluster
from gpurepro.kube.status import is_running
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Graph, State
from gpurepro.model.kinds import POD
from gpurepro.objects import Obj, describe, dig, is_deleting, is_true, uid_of


@dataclass(frozen=True)
class _Workload:
    runs: bool
    asks: int
    """For how many pods."""


@dataclass(frozen=True)
class Struck:
    """By name, so that it also holds on the second cluster of a prevention."""

    workloads: dict[str, _Workload] = field(default_factory=dict)
    among: frozenset[str] = frozenset()


class Subjects:
    """A workload here is anything, of any kind, that has no owner and that holds a pod's template or owns a pod."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._of_platform = set(map(describe, cluster.census().objects))
        self._once_owned: set[str] = set()
        self._arranged: dict[str, _Workload] = {}

    def note_arranged(self) -> None:
        self._arranged = self._workloads()

    def struck(self) -> Struck:
        """Call it at the failure. Each kind of workload below counts only where there is none of the one before."""
        present, arranged = self._workloads(), self._arranged
        idle = {name: each for name, each in present.items() if not each.runs}
        return Struck(
            {name: each for name, each in idle.items() if name not in arranged or arranged[name].runs}
            or {name: each for name, each in present.items() if name not in arranged}
            or {name: each for name, each in idle.items() if each.asks}
            or arranged,
            frozenset(present),
        )

    def lost(self, struck: Struck) -> str:
        """Those that ask for no pods any more, unless each has a successor. One may take over several bare pods."""
        now = self._workloads()
        lost = [name for name, was in struck.workloads.items() if name not in now or (was.asks and not now[name].asks)]
        successors = [each.asks for name, each in now.items() if name not in struck.among and each.asks]
        sets = [name for name in lost if not name.startswith(f"{POD.kind} ")]
        return ", ".join(lost) if len(sets) > len(successors) or len(lost) > sum(successors) else ""

    def _workloads(self) -> dict[str, _Workload]:
        objects = self._cluster.census().objects
        graph = Graph(objects)
        queued = {uid for addon in self._cluster.addons for uid in addon.queued(objects)}
        self._once_owned |= {uid_of(obj) for obj in objects if dig(obj, "metadata", "ownerReferences")}
        workloads = {}
        for obj in objects:
            uid, spec = uid_of(obj), obj.get("spec", {})
            if uid in self._once_owned or describe(obj) in self._of_platform or is_deleting(obj):
                continue
            pods = graph.pods(obj)
            if any(pod_specs(spec)):
                asks = _pods_in(spec, is_queued=uid in queued)
                workloads[describe(obj)] = _Workload(_runs(obj, pods), asks)
            elif pods:
                workloads[describe(obj)] = _Workload(_runs(obj, pods), len(pods))
        return workloads


def _pods_in(value: Any, *, is_queued: bool) -> int:
    """Every kind switches a template off in one of three words. One that its queue suspended still asks."""
    if isinstance(value, list):
        return sum(_pods_in(each, is_queued=is_queued) for each in value)
    if not isinstance(value, dict):
        return 0
    if not is_queued and True in (value.get("suspend"), dig(value, "runPolicy", "suspend")):
        return 0
    if isinstance(value.get("containers"), list):
        return 1
    count = next((value[key] for key in ("replicas", "parallelism") if isinstance(value.get(key), int)), 1)
    return int(count * _pods_in(list(value.values()), is_queued=is_queued))


def _runs(workload: Obj, pods: list[Obj]) -> bool:
    """Or has run to its end."""
    if is_true(workload, "Complete") or (pods and all(dig(pod, "status", "phase") == "Succeeded" for pod in pods)):
        return True
    return (
        bool(pods) and all(map(is_running, pods)) and known_kinds().state_of(workload) in (State.RUNNING, State.UNKNOWN)
    )
