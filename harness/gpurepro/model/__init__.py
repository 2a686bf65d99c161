"""What Kubernetes and each component are made of: kinds, workloads and who owns whom. No I/O."""

from gpurepro.model.component import Component, KnownKinds, Ref
from gpurepro.model.graph import Graph, Key
from gpurepro.model.kinds import Kind
from gpurepro.model.traces import Ask, Shape, Traces
from gpurepro.model.workload import EACH, Path, PodSet, State, WorkloadType, paths_in

__all__ = [
    "EACH",
    "Ask",
    "Component",
    "Graph",
    "Key",
    "Kind",
    "KnownKinds",
    "Path",
    "PodSet",
    "Ref",
    "Shape",
    "State",
    "Traces",
    "WorkloadType",
    "paths_in",
]
