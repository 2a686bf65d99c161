"""Like nodes, grouped into pools."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass
from decimal import Decimal

from gpurepro.capture.labels import Selection
from gpurepro.capturing.fields import amounts, filled, labels_of, only, valid_labels
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.notes import Notes
from gpurepro.causes.selectors import HOSTNAME
from gpurepro.kube.templates import pod_specs
from gpurepro.model.builders import GPU, REAL_NODE_LABEL
from gpurepro.model.fields import items, mapping
from gpurepro.model.kinds import NODE
from gpurepro.objects import Obj, condition, dig, is_true
from gpurepro.stack.gpus import gpu_models
from gpurepro.stack.model import MAX_NODES

_PRODUCT = f"{GPU}.product"
_CONTROL_PLANE = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_EVERY_NODE = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
_UNEVEN = ("memory", "ephemeral-storage")
_TROUBLES = {
    "DiskPressure": "disk-pressure",
    "PIDPressure": "pid-pressure",
    "NetworkUnavailable": "network-unavailable",
}


@dataclass(frozen=True)
class NodeExtras:
    """What other objects say of the nodes, by their names."""

    devices: Mapping[str, list[Obj]]
    taken: Mapping[str, Mapping[str, Decimal]]
    """By pods that are not replayed."""


def pools_in(
    inventory: Inventory, objects: list[Obj], selection: Selection, extras: NodeExtras
) -> tuple[list[Obj], dict[str, str]]:
    """The pools, and each node's name in a replay.

    `objects` are the captured ones, whose tolerations decide whether the control plane can take work.
    """
    tolerations, notes = _tolerations(objects), inventory.notes
    alike: dict[str, dict[str, Obj]] = {}
    room = MAX_NODES
    for key, node in inventory.of_kind(NODE).items():
        allocatable, devices = amounts(mapping(node, "status", "allocatable")), extras.devices.get(key.name)
        if not (allocatable.get(GPU) or devices) and _takes_no_work(node, tolerations):
            inventory.leave_out(key, "of the control plane")
        elif not allocatable or (room := room - 1) < 0:
            reason = f"past the limit of {MAX_NODES:,} nodes" if allocatable else "with no allocatable resources shown"
            inventory.leave_out(key, reason)
            notes.assume("nodes", f"those {reason} are dropped")
        else:
            inventory.use(key)
            pool = _pool_of(node, selection, extras.taken.get(key.name, {}), notes) | filled({"devices": devices})
            # Like machines report sizes that are a few pages apart.
            sizes = {name: round(each / (1 << 30)) for name, each in amounts(only(pool["resources"], _UNEVEN)).items()}
            shape = json.dumps(pool | {"resources": pool["resources"] | sizes}, sort_keys=True)
            alike.setdefault(shape, {})[key.name] = pool
    if not alike:
        notes.assume("nodes", "the dump shows no worker node, so the replay makes nodes that fit every workload")
    return _named(list(alike.values()), selection.values_of(HOSTNAME))


def _named(groups: list[dict[str, Obj]], hostnames: Set[str]) -> tuple[list[Obj], dict[str, str]]:
    """A node is called POOL-INDEX, which must not be a host name that something selects."""
    taken = {name.rpartition("-")[0] for name in hostnames}
    pools = []
    node_names: dict[str, str] = {}
    tried: Counter[str] = Counter()
    for members in groups:
        smallest = min(members.values(), key=lambda pool: amounts(pool["resources"]).get("memory", 0))
        stem = smallest.get("gpu", "gpu" if GPU in smallest["resources"] or "devices" in smallest else "cpu").lower()
        tried[stem] += 1
        while (name := stem if tried[stem] == 1 else f"{stem}-p{tried[stem]}") in taken:
            tried[stem] += 1
        pools.append({"name": name, "count": len(members)} | smallest)
        node_names |= {original: f"{name}-{index}" for index, original in enumerate(members)}
    return pools, node_names


def _tolerations(objects: list[Obj]) -> set[tuple[str, str, str]]:
    """Each one's key, value and effect, with `*` for any. Flavors and runtime classes add theirs to pods."""
    holders = [part for obj in objects for part in (*pod_specs(obj), obj.get("spec"), obj.get("scheduling"))]
    return {
        (
            str(each.get("key") or "*"),
            str(each.get("value", "")) if each.get("operator", "Equal") in ("Equal", "") else "*",
            str(each.get("effect") or "*"),
        )
        for holder in holders
        for each in items(holder, "tolerations")
    }


def _takes_no_work(node: Obj, tolerations: set[tuple[str, str, str]]) -> bool:
    """Whether it is a node of the control plane with a taint that nothing captured tolerates."""

    def repels(taint: Obj) -> bool:
        spellings = ((str(taint.get(part) or ""), "*") for part in ("key", "value", "effect"))
        return taint.get("effect") != "PreferNoSchedule" and tolerations.isdisjoint(itertools.product(*spellings))

    labels = labels_of(node).keys()
    if labels & REAL_NODE_LABEL.keys():  # a replay has its own
        return True
    return bool(labels & _CONTROL_PLANE) and any(map(repels, items(node, "spec", "taints")))


def _pool_of(node: Obj, selection: Selection, taken: Mapping[str, Decimal], notes: Notes) -> Obj:
    labels, allocatable = labels_of(node), mapping(node, "status", "allocatable")
    exact = amounts(allocatable)
    if allocatable.keys() - exact.keys():
        notes.assume("nodes", "some of their allocatable resources are no quantities, and are dropped")
    resources = {name: str(allocatable[name]) for name, amount in exact.items() if amount or name == GPU}
    for name in filter(taken.get, resources):
        left = max(Decimal(0), exact[name] - taken[name])
        resources[name], exact[name] = f"{int(left * 1000)}m" if name == "cpu" else str(int(left)), left
        notes.differs("nodes have less to give, by what the pods that are left out had taken")
    model, gpus, given = _model_of(labels.get(_PRODUCT, "")), exact.get(GPU, 0), dict(_EVERY_NODE)
    pool: Obj = {}
    # Any other GPU stays a plain resource, so that it does not get the labels of a model that it is not.
    # Nor may the model's labels satisfy a selector that the node did not.
    modelled = {*gpu_models()[model].labels, f"{GPU}.count", f"{GPU}.present"} if model else set()
    if model and 0 < gpus <= 1024 and modelled & selection.keys <= labels.keys():
        pool = {"gpu": model, "gpus": int(gpus)}
        del resources[GPU]
        given |= gpu_models()[model].labels | {f"{GPU}.count": str(int(gpus))}

    def matters(key: str, value: str) -> bool:
        if key == HOSTNAME:
            return selection.names(key, value)
        return key not in REAL_NODE_LABEL and (key in selection.keys or key in given or key == _PRODUCT)

    kept = {key: value for key, value in labels.items() if matters(key, value) and given.get(key) != value}
    pool |= {"resources": resources} | filled({"labels": kept}) | {"taints": _taints(node, notes)}
    return pool | ({"cordoned": True} if dig(node, "spec", "unschedulable") is True else {})


def _model_of(product: str) -> str:
    words = re.split(r"[-_.]", product.upper())
    return next((model for model in gpu_models() if model in words), "")


def _taints(node: Obj, notes: Notes) -> list[Obj]:
    taints = [
        filled({"key": key, "value": value, "effect": taint["effect"]})
        for taint in items(node, "spec", "taints")
        for key, value in valid_labels({str(taint.get("key")): taint.get("value") or ""}).items()
        if taint.get("effect") in _EFFECTS and not key.startswith("node.kubernetes.io/")
    ]
    # Kubernetes would take its own taints off a node that is healthy, as a fake one is.
    troubles = [name for kind, name in _TROUBLES.items() if is_true(node, kind)]
    troubles += ["not-ready"] * (condition(node, "Ready").get("status") in ("False", "Unknown"))
    for trouble in troubles:
        taints.append({"key": f"gpurepro.io/{trouble}", "effect": "NoSchedule"})
        notes.differs(f"{trouble} nodes are healthy, and have the taint gpurepro.io/{trouble}")
    return sorted(taints, key=json.dumps)
