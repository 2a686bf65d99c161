"""Node pools that fit the user's workloads, for a stack that names none."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from gpurepro.errors import BadInput
from gpurepro.kube.templates import group_size, pod_specs, replicas
from gpurepro.model.builders import REAL_NODE_LABEL
from gpurepro.objects import Obj, describe, dig
from gpurepro.replay.loading import OwnManifests, identity
from gpurepro.replay.size import check_size
from gpurepro.stack import NodePool, Stack, Taint
from gpurepro.stack.model import MAX_NODES

_HOSTNAME = "kubernetes.io/hostname"
_PODS_A_NODE = 50
_DOMAIN = "domain-"
# A stray pod would spoil a topology domain for a workload that wants it to itself.
_RESERVED = Taint(key="gpurepro.io/reserved", effect="PreferNoSchedule")
_MOST = (1 << 63) - 1  # of any quantity, as in Kubernetes
_LEAST = {"cpu": 32, "memory": 128 << 30, "ephemeral-storage": 2 << 40}


def with_fitting_nodes(stack: Stack, own: OwnManifests) -> Stack:
    """Each node could hold all of the pods, so that capacity is never what keeps a workload from running."""
    if stack.nodes is None and own.workloads:
        stack = stack.model_copy(update={"nodes": _fitting_pools(own)})
    check_size({identity(obj): obj for obj in own.objects}.values(), stack.nodes or ())
    return stack


def _fitting_pools(own: OwnManifests) -> tuple[NodePool, ...]:
    flavors = [obj for obj in own.objects if obj["kind"] == "ResourceFlavor"]
    levels = [level for obj in own.objects if obj["kind"] == "Topology" for level in _values(obj, "nodeLabel")]
    demand: Counter[str] = Counter()
    shapes: dict[tuple[tuple[str, str], ...], float] = {}
    for number, workload in enumerate(own.workloads):
        try:
            for spec in pod_specs(workload):
                pods = replicas(workload) * group_size(workload)
                demand.update({name: amount * (pods + 1) for name, amount in _requests(spec).items()})
            for labels, count in _placements(workload, number, flavors, levels):
                key = tuple(sorted(labels.items()))
                shapes[key] = shapes.get(key, 0) + count
                if len(shapes) > MAX_NODES:
                    raise BadInput(f"the manifests would need more nodes than the limit of {MAX_NODES:,}; give `nodes`")
        except (AttributeError, TypeError, ValueError, KeyError):
            cause = "its resources, selector or affinity, or a flavor's labels, have the wrong shape"
            raise BadInput(f"{describe(workload)} is malformed: {cause}") from None
    if (total := sum(map(math.ceil, shapes.values()))) > MAX_NODES:
        raise BadInput(f"the manifests would need {total:,} nodes, above the limit of {MAX_NODES:,}; give `nodes`")
    resources = {name: str(min(amount + _LEAST.get(name, 0), _MOST)) for name, amount in demand.items()}
    pools = []
    for number, (key, count) in enumerate(shapes.items(), 1):
        labels = dict(key)
        taints = (_RESERVED,) if any(value.startswith(_DOMAIN) for value in labels.values()) else ()
        with suppress(ValidationError):  # the API server will refuse that workload too, and say why
            pools.append(
                NodePool(
                    name=f"fitted-{number}", count=math.ceil(count), resources=resources, labels=labels, taints=taints
                )
            )
    names = ", ".join(sorted(demand)) or "nothing"
    own.modelled.append(f"The nodes ({total}) are derived from the workloads' selectors and requests for {names}")
    return tuple(pools)


def _placements(
    workload: Obj, number: int, flavors: list[Obj], levels: list[str]
) -> Iterator[tuple[dict[str, str], float]]:
    """Labels, and how many nodes need them: a fraction, where pods can share."""
    flavors = flavors if "kueue.x-k8s.io/queue-name" in str(workload) else []
    annotations = dig(workload, "metadata", "annotations", default={})
    keys = {*_values(workload, "topologyKey"), *(v for k, v in annotations.items() if k.endswith("exclusive-topology"))}
    # One more than it needs, for the surge of a rolling update.
    groups, size = min(replicas(workload), MAX_NODES) + 1, group_size(workload)
    apart = bool(keys) or any(_values(workload, "hostPort")) or any(_values(workload, "hostNetwork"))
    domains = groups if keys - {_HOSTNAME} else 1
    count = groups * size / (domains if apart else _PODS_A_NODE)
    selectors = {tuple(_selected(spec).items()) for spec in pod_specs(workload)}
    for selector in selectors:
        for flavor_labels in [dig(flavor, "spec", "nodeLabels", default={}) for flavor in flavors] or [{}]:
            for domain in range(domains):
                place = f"{_DOMAIN}{number}-{domain}" if keys else "shared"
                topology = {key: place for key in (*keys, *levels) if key != _HOSTNAME}
                yield topology | dict(flavor_labels) | dict(selector), count


def _selected(spec: Obj) -> dict[str, str]:
    labels = {key: str(value) for key, value in (spec.get("nodeSelector") or {}).items()}
    required = dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    for rule in dig(required, "nodeSelectorTerms", 0, "matchExpressions", default=[]):
        operator, value = dig(rule, "operator"), str(dig(rule, "values", 0, default="true"))
        if operator in ("Gt", "Lt") and value.isdecimal():
            labels[rule["key"]] = str(int(value) + (1 if operator == "Gt" else -1))
        elif operator in ("In", "Exists"):
            labels.setdefault(str(rule.get("key")), value)
    return {key: value for key, value in labels.items() if key not in REAL_NODE_LABEL}


def _requests(spec: Obj) -> Counter[str]:
    from kubernetes.utils import parse_quantity

    total: Counter[str] = Counter()
    for container in (*spec["containers"], *(spec.get("initContainers") or ())):
        asked = dig(container, "resources", "limits", default={}) | dig(container, "resources", "requests", default={})
        for name, amount in asked.items():
            with suppress(ValueError, ArithmeticError):
                total[name] += math.ceil(max(0, min(parse_quantity(amount), _MOST)))
    return total


def _values(value: Any, key: str) -> Iterator[Any]:
    """Every value of that key, at any depth."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from [inner] if name == key else _values(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _values(inner, key)
