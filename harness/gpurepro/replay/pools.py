"""Node pools that fit the user's workloads, for a stack that names none."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from gpurepro.addons.registry import hooks
from gpurepro.backends.devices import api_version, with_dra
from gpurepro.causes.selectors import HOSTNAME
from gpurepro.errors import BadInput
from gpurepro.install.replay_hooks import ReplayHooks
from gpurepro.model import Graph, Path, PodSet
from gpurepro.model.builders import REAL_NODE_LABEL
from gpurepro.model.fields import number, quantity
from gpurepro.objects import Obj, describe, dig, namespace_of
from gpurepro.replay.claimed_devices import devices_for
from gpurepro.replay.loading import OwnManifests, pod_sets_of
from gpurepro.replay.size import check_size
from gpurepro.stack import KUBERNETES, NodePool, Stack, Taint
from gpurepro.stack.devices import MAX_DEVICES, Devices
from gpurepro.stack.model import MAX_NODES

_PODS_A_NODE = 50
_DOMAIN = "domain-"
# A stray pod would spoil a topology domain for a workload that wants it to itself.
_RESERVED = Taint(key="gpurepro.io/reserved", effect="PreferNoSchedule")
_MOST = (1 << 63) - 1  # of any quantity, as in Kubernetes
_LEAST = {"cpu": 32, "memory": 128 << 30, "ephemeral-storage": 2 << 40}

_Labels = tuple[tuple[str, str], ...]


@dataclass
class _Needs:
    """Of all the workloads together."""

    resources: Counter[str] = field(default_factory=Counter)
    nodes: dict[_Labels, float] = field(default_factory=dict)
    """By their labels. A fraction, where pods can share."""
    devices: Counter[str] = field(default_factory=Counter)
    """By what one such device is, as JSON."""


def with_fitting_nodes(stack: Stack, own: OwnManifests) -> Stack:
    """Each node could hold all of the pods, so that capacity is never what keeps a workload from running."""
    if stack.nodes is None and own.workloads:
        needs = _needs_of(own)
        if not api_version(stack.version(KUBERNETES)):
            needs.devices.clear()
        stack = stack.model_copy(update={"nodes": tuple(_pools_for(needs))})
        names = ", ".join([*sorted(needs.resources), *(["DRA devices"] if needs.devices else [])]) or "nothing"
        total = sum(pool.count for pool in stack.nodes or ())
        own.modelled.append(f"The nodes ({total}) are derived from the workloads' selectors and requests for {names}")
    check_size(own.objects, stack.nodes or ())
    return with_dra(stack)


def _needs_of(own: OwnManifests) -> _Needs:
    needs, manifests, placers = _Needs(), own.graph, list(hooks("replay").values())
    for index, workload in enumerate(own.workloads):
        try:
            pod_sets = pod_sets_of(workload, manifests)
            for each in pod_sets:
                pods = each.count + each.group_size  # one more group, for the surge of a rolling update
                needs.resources.update({name: amount * pods for name, amount in _requests(each.spec).items()})
                for group in devices_for(each.spec, namespace_of(workload) or "default", manifests):
                    one = group.model_dump_json(by_alias=True, exclude_none=True, exclude={"count"})
                    needs.devices[one] += group.count * pods
            for labels, count in _placements(workload, pod_sets, index, manifests, placers):
                key = tuple(sorted(labels.items()))
                needs.nodes[key] = needs.nodes.get(key, 0) + count
                if len(needs.nodes) > MAX_NODES:
                    raise BadInput(f"the manifests would need more nodes than the limit of {MAX_NODES:,}; give `nodes`")
        except (AttributeError, TypeError, ValueError, KeyError):
            cause = "its resources, selector or affinity, or the node labels that its queue gives, have the wrong shape"
            raise BadInput(f"{describe(workload)} is malformed: {cause}") from None
    if (total := sum(map(math.ceil, needs.nodes.values()))) > MAX_NODES:
        raise BadInput(f"the manifests would need {total:,} nodes, above the limit of {MAX_NODES:,}; give `nodes`")
    return needs


def _pools_for(needs: _Needs) -> Iterator[NodePool]:
    resources = {name: str(min(amount + _LEAST.get(name, 0), _MOST)) for name, amount in needs.resources.items()}
    devices = tuple(
        Devices.model_validate_json(one).model_copy(update={"count": min(count, MAX_DEVICES)})
        for one, count in needs.devices.items()
    )
    for index, (key, count) in enumerate(needs.nodes.items(), 1):
        labels = dict(key)
        taints = (_RESERVED,) if any(str(value).startswith(_DOMAIN) for value in labels.values()) else ()
        with suppress(ValidationError):  # the API server will refuse that workload too, and say why
            yield NodePool(
                name=f"fitted-{index}",
                count=math.ceil(count),
                resources=resources,
                labels=labels,
                taints=taints,
                devices=devices,
            )


def _placements(
    workload: Obj, pod_sets: Sequence[PodSet], index: int, manifests: Graph, placers: Sequence[ReplayHooks]
) -> Iterator[tuple[dict[str, str], float]]:
    """Labels, and how many nodes need them."""
    parts = [workload, *(each.template for each in pod_sets)]
    annotations = [pair for each in _values(parts, "annotations") for pair in (each or {}).items()]
    keys = {*_values(parts, "topologyKey"), *(v for k, v in annotations if k.endswith("exclusive-topology"))}
    groups, size = _groups(workload, pod_sets)
    groups = min(groups, MAX_NODES) + 1  # for the surge of a rolling update
    apart = bool(keys) or any(_values(parts, "hostPort")) or any(_values(parts, "hostNetwork"))
    domains = groups if keys - {HOSTNAME} else 1
    count = groups * size / (domains if apart else _PODS_A_NODE)
    levels = [level for each in placers for level in each.topology_labels(manifests)]
    choices = [labels for each in placers for labels in each.node_labels(workload, manifests)] or [{}]
    for selector in dict.fromkeys(tuple(_selected(each.spec).items()) for each in pod_sets):
        for chosen in choices:
            for domain in range(domains):
                place = f"{_DOMAIN}{index}-{domain}" if keys else "shared"
                topology = {key: place for key in (*keys, *levels) if key != HOSTNAME}
                yield topology | chosen | dict(selector), count


def _groups(workload: Obj, pod_sets: Sequence[PodSet]) -> tuple[int, int]:
    """How many there are that may each want a topology domain, and the pods in the largest."""
    groups = math.ceil(sum(max(0, each.count) / max(1, each.group_size) for each in pod_sets))
    # Pods that restart together can still be placed apart, a replica at a time.
    replicated: Counter[Path] = Counter()
    for each in pod_sets:
        above = [each.path[:depth] for depth in range(len(each.path), 0, -1)] if each.path else []
        replicated[next((path for path in above if number(workload, *path, "replicas")), each.path or ())] += each.count
    replicas = {path: max(1, number(workload, *path, "replicas")) for path in replicated}
    if sum(replicas.values()) > groups:
        return sum(replicas.values()), max(math.ceil(pods / replicas[path]) for path, pods in replicated.items()) or 1
    return groups, max([1, *(each.group_size for each in pod_sets)])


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
    """An upper bound, in whole units: the pod's own and every container's."""
    total: Counter[str] = Counter()
    for part in (spec, *(spec.get("containers") or ()), *(spec.get("initContainers") or ())):
        asked = dig(part, "resources", "limits", default={}) | dig(part, "resources", "requests", default={})
        total.update({name: max(0, math.ceil(quantity(amount))) for name, amount in asked.items()})
    return total


def _values(value: Any, key: str) -> Iterator[Any]:
    """Every value of that key, at any depth."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from [inner] if name == key else _values(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _values(inner, key)
