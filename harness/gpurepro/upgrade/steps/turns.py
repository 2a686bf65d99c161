"""Giving work the cluster to itself, so that neither a queue nor a race for room decides whether it can run."""

import json
from collections.abc import Sequence

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster import Cluster
from gpurepro.kube.api import ApiError
from gpurepro.model import Graph, Path
from gpurepro.model.copies import with_values
from gpurepro.model.fields import mapping, requests
from gpurepro.objects import Obj, dig
from gpurepro.replay.deploying import Deployed, apply_all
from gpurepro.replay.loading import pod_sets_of
from gpurepro.replay.settling import settle_after_freeing
from gpurepro.upgrade.change.manifests import count_paths
from gpurepro.upgrade.history import NO_ROOM, Turns, WorkloadSeen
from gpurepro.upgrade.names import key_of, label
from gpurepro.upgrade.steps.looking import workloads_seen

_NOT_PLACING = ("containers", "initContainers", "hostname", "subdomain", "imagePullSecrets")


class TakingTurns:
    """It deletes the workloads, so it comes after all that needs those that lived through the upgrade."""

    def __init__(self, cluster: Cluster, manifests: Sequence[Obj], idle: frozenset[str]) -> None:
        self.refused: list[tuple[Obj, ApiError]] = []
        self._cluster, self._idle, graph = cluster, idle, Graph(manifests)
        self._workloads = list(filter(known_kinds().is_workload, manifests))
        self._demands = {label(obj): _demand(obj, graph) for obj in self._workloads}
        self._met: set[str] = set()
        """The demands that were met since the upgrade. What was admitted before it proves nothing."""

    def of_waiting_work(self) -> Turns:
        """The objects as they are. Those that hold the room are deleted."""
        seen = workloads_seen(self._cluster, self._workloads)
        waiting = {name for name, each in seen.items() if not (each.placed or each.timer or each.state.has_ended)}
        return self._turns([obj for obj in self._workloads if label(obj) in waiting - self._idle], seen, set())

    def of_fresh_copies(self, first: frozenset[str]) -> Turns:
        """All together, with `first` ahead of the others. Then those that found no room."""
        ordered = sorted(self._workloads, key=lambda obj: (label(obj) in self._idle, label(obj) not in first))
        self._cluster.delete(*self._workloads)
        created = self._create([_woken(obj) if label(obj) in self._idle else obj for obj in ordered])
        settle_after_freeing(self._cluster, created)
        seen = workloads_seen(self._cluster, created)
        met = self._met | {self._demands[name] for name, each in seen.items() if each.is_whole}
        return self._turns([obj for obj in created if label(obj) in seen], seen, met)

    def leave_only(self, running: frozenset[str]) -> None:
        """And the idle ones, as they are written."""
        kept = (running - self._idle) & workloads_seen(self._cluster, self._workloads).keys()
        self._cluster.delete(*(obj for obj in self._workloads if label(obj) not in kept))
        self._create([obj for obj in self._workloads if label(obj) in (running | self._idle) - kept])

    def _turns(self, due: list[Obj], seen: dict[str, WorkloadSeen], met: set[str]) -> Turns:
        """Of those that lack only room and ask for the same, one stands for all."""
        alike: dict[str, list[Obj]] = {}
        for obj in (obj for obj in due if not seen[label(obj)].is_whole):
            demand = self._demands[label(obj)] if seen[label(obj)].cause in NO_ROOM else label(obj)
            if demand not in met:
                alike.setdefault(demand, []).append(obj)
        failed = self._never_running([first for first, *_ in alike.values()])
        self._met |= {demand for demand, (first, *_) in alike.items() if label(first) not in failed}
        never = {label(obj): why for each in alike.values() if (why := failed.get(label(each[0]))) for obj in each}
        ran = {*map(label, due), *(name for name, each in seen.items() if each.is_whole)} - never.keys()
        return Turns(ran=frozenset(ran), never=never)

    def _never_running(self, waiting: list[Obj]) -> dict[str, WorkloadSeen]:
        chosen = set(map(label, waiting))
        running = [obj for obj in self._workloads if label(obj) not in chosen]
        while waiting:
            self._cluster.delete(*running)
            if not (running := settle_after_freeing(self._cluster, waiting)):
                break
            waiting = [obj for obj in waiting if obj not in running]
        never = workloads_seen(self._cluster, waiting) if waiting else {}
        # They may hold parts of the room that each needs whole, or stand behind one that can never start.
        crowded = [obj for obj in waiting if label(obj) in never and never[label(obj)].cause in NO_ROOM]
        for obj in crowded if len(waiting) > 1 else ():
            self._cluster.delete(*waiting)
            if settle_after_freeing(self._cluster, self._create([obj])):
                del never[label(obj)]
        return never

    def _create(self, workloads: list[Obj]) -> list[Obj]:
        done = Deployed()
        apply_all(self._cluster, workloads, done)
        self.refused += done.refused
        return done.applied


def _demand(workload: Obj, manifests: Graph) -> str:
    """The same for workloads of which either can run wherever the other can."""

    def steering(obj: Obj) -> Obj:
        marks = mapping(obj, "metadata", "labels") | mapping(obj, "metadata", "annotations")
        return {key: value for key, value in marks.items() if "/" in key and not key.startswith(("app.", "gpurepro."))}

    pod_sets = [
        (
            each.count,
            each.group_size,
            steering(each.template),
            [requests(each.spec, part) for part in ("containers", "initContainers")],
            {name: value for name, value in each.spec.items() if name not in _NOT_PLACING},
        )
        for each in pod_sets_of(workload, manifests)
    ]
    return json.dumps([key_of(workload)[:3], steering(workload), pod_sets], sort_keys=True, default=str)


def _woken(workload: Obj) -> Obj:
    """It asks for pods, as it will on the day that it is needed."""
    known = known_kinds().workload_type(workload)
    values: dict[Path, object] = {path: 1 for path in count_paths(workload) if dig(workload, *path) == 0}
    if known and known.suspend and known.is_suspended(workload):
        values[known.suspend] = False
    return with_values(workload, values)
