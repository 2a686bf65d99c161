"""Taking steps on a cluster, and keeping what is still to be undone."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gpurepro.cluster import Cluster
from gpurepro.errors import LacksCapability
from gpurepro.experiment.history import Act, Outcome
from gpurepro.experiment.operations.nodes import lost_with_their_node
from gpurepro.experiment.toolkit import Toolkit
from gpurepro.experiment.writing import Refused, Revert, Writer, described
from gpurepro.model import Graph, Key
from gpurepro.model.kinds import NODE, POD
from gpurepro.model.operations import Delete, Edit, Operation, Plugin, Restart, Scene, Step, Write
from gpurepro.objects import Obj, dig, is_deleting, name_of

_SHOWN_WRITES = 3


@dataclass(frozen=True)
class _Open:
    operation: Operation
    act: Act
    undo: Sequence[Write | Revert]


class Actor:
    def __init__(
        self, cluster: Cluster, toolkit: Toolkit, workloads: Mapping[str, Obj], await_rest: Callable[[], object]
    ) -> None:
        self._toolkit, self._workloads = toolkit, workloads
        self._writer = Writer(cluster, await_rest)
        self._open: list[_Open] = []

    @property
    def still_to_undo(self) -> list[Step]:
        """The steps that would, the latest first."""
        return [Step(each.operation.undo, each.act.step.target) for each in reversed(self._open)]

    def take(self, step: Step, graph: Graph) -> Act:
        if step.operation in self._toolkit.undoing:
            return self._undo(step, graph)
        operation = self._toolkit.operations.get(step.operation)
        if operation is None:
            return Act(step, Outcome.SKIPPED, "no component of this stack has that operation")
        scene = self._scene(step, graph)
        is_there = scene.exists or (not operation.needs_target and (scene.manifest or " " not in step.target))
        if not (writes := operation.writes(scene) if is_there else ()):
            return Act(step, Outcome.SKIPPED)
        written = [each.obj for each in writes if not isinstance(each, Restart | Plugin)]
        reached = [*operation.reaches(scene), *written]
        nodes = [name_of(obj) for obj in reached if obj["kind"] == NODE.kind]
        act, undo = self._write(step, writes, graph)
        act = replace(
            act,
            touched=tuple(sorted({step.target, *self._workloads_of(reached, graph)})),
            ends_pods=operation.ends_pods,
            evicts=operation.evicts,
            orphans=any(isinstance(each, Delete) and each.orphan and not each.replacement for each in writes),
            rewrites=not operation.undo
            and any(isinstance(each, Edit) and each.obj is scene.workload and not each.subresource for each in writes),
            restarts=any(isinstance(each, Restart) for each in writes),
            placement=self._placement(nodes[0], graph) if nodes else "",
        )
        if operation.undo and undo:
            self._open.append(_Open(operation, act, undo))
        return act

    def _undo(self, step: Step, graph: Graph) -> Act:
        for index, each in reversed(list(enumerate(self._open))):
            if (each.operation.undo, each.act.step.target) == (step.operation, step.target):
                del self._open[index]
                # Pods may have come to a node that now goes, and no kubelet would be left to stop them.
                nodes = [name_of(it.obj) for it in each.undo if isinstance(it, Delete) and it.obj["kind"] == NODE.kind]
                pods = [pod for pod in graph.of_kind(POD) if dig(pod, "spec", "nodeName") in nodes]
                act, _ = self._write(step, [*each.undo, *lost_with_their_node(pods)], graph)
                return replace(
                    act,
                    touched=tuple(sorted({*each.act.touched, *self._workloads_of(pods, graph)})),
                    ends_pods=bool(pods),
                    undoes=each.operation.name,
                    placement=self._placement(nodes[0], graph) if pods else "",
                )
        return Act(step, Outcome.SKIPPED)

    def _write(self, step: Step, writes: Sequence[Write | Revert], graph: Graph) -> tuple[Act, list[Write | Revert]]:
        undo: list[Write | Revert] = []
        try:
            for write in writes:
                undo[:0] = self._writer.write(write, graph)
        except Refused as error:
            return Act(step, Outcome.REFUSED, str(error)), undo
        except LacksCapability as error:
            return Act(step, Outcome.UNTESTED, str(error)), undo
        more = [f"and {len(writes) - _SHOWN_WRITES} more"] if len(writes) > _SHOWN_WRITES else []
        return Act(step, Outcome.DONE, "; ".join([*map(described, writes[:_SHOWN_WRITES]), *more])), undo

    def _scene(self, step: Step, graph: Graph) -> Scene:
        manifest = self._workloads.get(step.target, {})
        live = graph.get(Key.of(manifest)) if manifest else None
        exists = bool(live and not is_deleting(live))
        workload = live if live and exists else manifest
        value = step.value if manifest else step.target  # a component is its own argument
        queue = self._toolkit.queue_of(workload)
        return Scene(workload, graph, self._toolkit.kinds, queue, manifest, exists, step.pod, value)

    def _workloads_of(self, objects: Iterable[Obj], graph: Graph) -> set[str]:
        owners = (owner for obj in objects for owner in (obj, *graph.owners(obj)))
        return {str(Key.of(found)) for obj in owners if (found := self._toolkit.kinds.workload_of(obj, graph))}

    def _placement(self, node: str, graph: Graph) -> str:
        """The scheduler chooses at random among equal nodes, so two runs may differ in who shares one."""
        tenants: dict[str, list[str]] = defaultdict(list)
        for pod in graph.of_kind(POD):
            owners = self._workloads_of([pod], graph) & self._workloads.keys()
            if (name := dig(pod, "spec", "nodeName")) and dig(pod, "status", "phase") == "Running":
                tenants[name] += owners
        layout = sorted((name == node, sorted(owners)) for name, owners in tenants.items() if owners)
        return hashlib.sha256(repr(layout).encode()).hexdigest()[:8]
