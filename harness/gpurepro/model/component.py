"""All that is known of an add-on, as a `Component`, and the kinds that components know between them."""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from gpurepro.model.graph import Graph
from gpurepro.model.kinds import KUBERNETES_KINDS, Kind, group_kind_of
from gpurepro.model.kubernetes_workloads import KUBERNETES_WORKLOADS
from gpurepro.model.traces import Traces
from gpurepro.model.workload import State, WorkloadType
from gpurepro.objects import Obj


@dataclass(frozen=True)
class Ref:
    """Code that is imported when first used."""

    target: str
    """`package.module:NAME`."""

    def load(self) -> Any:
        return pkgutil.resolve_name(self.target)


@dataclass(frozen=True, kw_only=True)
class Component:
    name: str
    """Its key in a stack file."""
    images: tuple[str, ...] = ()
    """Repositories, with no tag, the official one first."""
    namespace: str = ""
    """Where its release installs it."""
    kinds: tuple[Kind, ...] = ()
    """Those that it serves, besides its workloads'."""
    workloads: tuple[WorkloadType, ...] = ()
    traces: Traces = field(default_factory=Traces)
    install: Ref | None = None
    """An `Installer`. Without one, the component is known in dumps and cannot be in a stack."""
    messages: Ref | None = None
    """A `Messages`: the grammar of what it prints."""
    causes: Ref | None = None
    capture: Ref | None = None
    operations: Ref | None = None
    samples: Ref | None = None
    """A function that gives work for the queues of a platform that has none queued."""
    config_value: str = ""
    """The value of its chart that holds what a stack file calls `config`, if its installer takes no chart."""
    replay: Ref | None = None
    """A `ReplayHooks`."""
    upgrade: Ref | None = None
    """An `UpgradeHooks`."""

    @property
    def all_kinds(self) -> tuple[Kind, ...]:
        return (*self.kinds, *(each.kind for each in self.workloads))


class KnownKinds:
    """Kubernetes' own, and then those of these components."""

    def __init__(self, components: Iterable[Component] = ()) -> None:
        self.components = tuple(components)
        self.kinds = (*KUBERNETES_KINDS, *(kind for each in self.components for kind in each.all_kinds))
        self.workloads = (*KUBERNETES_WORKLOADS, *(known for each in self.components for known in each.workloads))
        # Two operators may serve one kind, each at a version of its own.
        self._exact_workloads = {(each.kind.api_version, each.kind.kind): each for each in self.workloads}
        self._workloads = {each.kind.group_kind: each for each in self.workloads}
        stable = [kind for kind in KUBERNETES_KINDS if kind.api_version.endswith("v1")]
        self._by_name = {kind.kind: kind for kind in (*self.kinds, *stable)}
        self._serving = {kind.group_kind: each for each in self.components for kind in each.all_kinds}

    def named(self, name: str) -> Kind | None:
        """The kind that an object with no apiVersion is taken for: a stable one of Kubernetes', or else the last."""
        return self._by_name.get(name)

    def workload_type(self, obj: Obj) -> WorkloadType | None:
        exact = self._exact_workloads.get((str(obj.get("apiVersion")), str(obj.get("kind"))))
        return exact or self._workloads.get(group_kind_of(obj))

    def is_workload(self, obj: Obj) -> bool:
        return group_kind_of(obj) in self._workloads

    def state_of(self, obj: Obj) -> State:
        known = self.workload_type(obj)
        return known.state(obj) if known else State.UNKNOWN

    def component_of(self, obj: Obj) -> Component | None:
        """The one that serves its kind."""
        known = self.workload_type(obj)
        own = (each for each in self.components if any(known is candidate for candidate in each.workloads))
        return next(own, None) or self._serving.get(group_kind_of(obj))

    def is_read(self, key: str) -> bool:
        """Whether a label or an annotation of that key is addressed to a controller."""
        groups = ("k8s.io", *(kind.group for each in self.components for kind in each.all_kinds))
        return "/" in key and key.partition("/")[0].endswith(groups)

    def workload_of(self, obj: Obj, graph: Graph) -> Obj | None:
        """The one that its owner wrote: a pod's Deployment, and not its ReplicaSet."""
        return next(filter(self.is_workload, reversed(graph.lineage(obj))), None)

    def workloads_in(self, graph: Graph) -> list[Obj]:
        """Those that no other workload owns."""
        return [
            obj
            for each in self._workloads.values()
            for obj in graph.of_kind(each.kind)
            if self.workload_of(obj, graph) is obj
        ]
