"""Bringing about how things stood on a captured cluster, by the annotations that the capture wrote."""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gpurepro.causes.selectors import barring_taints, tolerates
from gpurepro.cluster.cluster import Cluster
from gpurepro.kube.templates import pod_specs
from gpurepro.model.fields import items
from gpurepro.model.kinds import NODE
from gpurepro.objects import Obj, dig, name_of
from gpurepro.stack.captured import LATE, NODES, STATUS, listed_in

# Each is a term that the scheduler scores for every pod and node.
_MOST_PREFERRED = 200


def captured_status(obj: Obj) -> Obj:
    """Raises ValueError or TypeError unless it is a JSON object."""
    return dict(json.loads(dig(obj, "metadata", "annotations", STATUS, default="{}")))


def without_late_fields(obj: Obj) -> Obj:
    """The same object, if it has none."""
    paths = [path.split(".") for path in listed_in(obj, LATE) if path.startswith("spec.")]
    early = copy.deepcopy(obj) if paths else obj
    for *parents, name in paths:
        if isinstance(section := dig(early, *parents), dict):
            section.pop(name, None)
    return early


def prefer_captured_nodes(workload: Obj) -> None:
    """Where each pod lies decides what room is left, and the scheduler might choose otherwise today."""
    terms = [
        {"weight": 100, "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}}
        for name in listed_in(workload, NODES)[:_MOST_PREFERRED]
    ]
    for spec in pod_specs(workload) if terms else ():
        affinity = section_of(spec, "affinity", "nodeAffinity")
        key = "preferredDuringSchedulingIgnoredDuringExecution"
        affinity[key] = [*(affinity.get(key) or ()), *terms]


def section_of(obj: Obj, *path: str) -> Obj:
    """Made where it is absent or null."""
    for key in path:
        obj[key] = obj.get(key) or {}
        obj = obj[key]
    return obj


@contextmanager
def nodes_open_to(cluster: Cluster, workloads: Sequence[Obj]) -> Iterator[None]:
    """Lifts for a while each cordon and taint that must have come after these workloads' pods."""
    tenants: dict[str, list[Obj]] = {}
    for workload in workloads:
        for name in listed_in(workload, NODES):
            tenants.setdefault(name, []).append(workload)
    closed = []
    for node in cluster.api.list(NODE) if tenants else ():
        taints, there = items(node, "spec", "taints"), tenants.get(name_of(node), [])
        older = [taint for taint in taints if not any(_keeps_out(taint, each) for each in there)]
        if there and (older != taints or dig(node, "spec", "unschedulable")):
            cluster.api.patch(node, {"spec": {"unschedulable": None, "taints": older}})
            closed.append(node)
    yield
    for node in closed:
        cluster.api.patch(node, {"spec": {key: node["spec"].get(key) for key in ("unschedulable", "taints")}})


def _keeps_out(taint: Obj, workload: Obj) -> bool:
    tolerations = [each for spec in pod_specs(workload) for each in items(spec, "tolerations")]
    return taint["effect"] == "NoSchedule" and not all(tolerates(tolerations, each) for each in barring_taints([taint]))
