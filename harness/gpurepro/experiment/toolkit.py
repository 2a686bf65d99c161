"""The operations and hooks of Kubernetes and of a stack's components, together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gpurepro.addons.registry import hooks, installers, known_kinds
from gpurepro.errors import BadInput
from gpurepro.experiment.operations import KUBERNETES_HOOKS
from gpurepro.model import Graph, Key, KnownKinds
from gpurepro.model.operations import DrillHooks, Operation, Subject
from gpurepro.objects import Obj, merged, namespace_of
from gpurepro.stack import KUBERNETES, Stack
from gpurepro.text import unknown


@dataclass(frozen=True)
class Toolkit:
    kinds: KnownKinds
    hooks: Sequence[DrillHooks]
    controllers: Sequence[str] = (KUBERNETES,)

    @classmethod
    def of(cls, *stacks: Stack) -> "Toolkit":
        names = sorted({name for stack in stacks for name in stack.addons})
        in_cluster = [each.name for each in installers(names) if each.runs_in_cluster]
        return cls(known_kinds(), (KUBERNETES_HOOKS, *hooks("operations", names).values()), (KUBERNETES, *in_cluster))

    @cached_property
    def operations(self) -> dict[str, Operation]:
        return {operation.name: operation for each in self.hooks for operation in each.operations}

    @cached_property
    def undoing(self) -> set[str]:
        """The names of the steps that take an operation back."""
        return {each.undo for each in self.operations.values() if each.undo}

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Each operation with the one that goes with it, if any. A deleted workload may be submitted, or may not."""
        return [("delete", "submit"), *((each.name, each.undo) for each in self.operations.values())]

    def check_names(self, names: Iterable[str], origin: str) -> None:
        known = [*self.operations, *self.undoing]
        for name in names:
            if name not in known:
                raise BadInput(f"{origin}: {unknown('operation', name, known)}")

    def queue_of(self, workload: Obj) -> str:
        return next(filter(None, (each.queue_of(workload) for each in self.hooks)), "")

    def pool_of(self, workload: Obj, graph: Graph) -> str:
        return next(filter(None, (each.pool_of(self.subject(workload, graph)) for each in self.hooks)), "")

    def subject(self, workload: Obj, graph: Graph) -> Subject:
        return Subject(workload, graph, self.kinds, self.queue_of(workload))

    def name_of(self, manifest: Obj) -> str:
        """As a history has it."""
        return next(iter(self.workloads_among([manifest])), str(Key.of(manifest)))

    def workloads_among(self, manifests: Iterable[Obj]) -> dict[str, Obj]:
        """By key, each with the namespace that it will have."""
        placed = (
            obj if namespace_of(obj) else merged(obj, {"metadata": {"namespace": "default"}})
            for obj in manifests
            if self.kinds.is_workload(obj)
        )
        return {str(Key.of(obj)): obj for obj in placed}
