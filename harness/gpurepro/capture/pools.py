"""Like nodes, grouped into pools."""

import itertools
import json
import re
from collections import Counter

from gpurepro.capture.inventory import Inventory
from gpurepro.capture.labels import Selection
from gpurepro.capturing.fields import amounts, filled, labels_of, mapping, mappings, valid_labels
from gpurepro.capturing.notes import Notes
from gpurepro.kube.templates import pod_specs
from gpurepro.model.builders import GPU, REAL_NODE_LABEL
from gpurepro.objects import Obj, condition, dig
from gpurepro.stack.gpus import gpu_models
from gpurepro.stack.model import MAX_NODES

_HOSTNAME = "kubernetes.io/hostname"
_PRODUCT = f"{GPU}.product"
_CONTROL_PLANE = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_EVERY_NODE = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
_UNEVEN = ("memory", "ephemeral-storage")


def pools_in(inventory: Inventory, objects: list[Obj], selection: Selection, notes: Notes) -> list[Obj]:
    """`objects` are the captured ones, whose tolerations decide whether the control plane can take work."""
    tolerations = _tolerations(objects)
    alike: dict[str, list[Obj]] = {}
    room = MAX_NODES
    for key, node in inventory.of_kind("", "Node").items():
        allocatable = amounts(mapping(node, "status", "allocatable"))
        if not allocatable.get(GPU) and _takes_no_work(node, tolerations):
            inventory.leave_out(key, "of the control plane")
        elif not allocatable or (room := room - 1) < 0:
            reason = f"past the limit of {MAX_NODES:,} nodes" if allocatable else "with no allocatable resources shown"
            inventory.leave_out(key, reason)
            notes.assume("nodes", f"those {reason} are dropped")
        else:
            inventory.use(key)
            pool = _pool_of(node, selection, notes)
            # Like machines report sizes that are a few pages apart.
            sizes = {name: round(allocatable[name] / (1 << 30)) for name in _UNEVEN if name in allocatable}
            shape = json.dumps(pool | {"resources": pool["resources"] | sizes}, sort_keys=True)
            alike.setdefault(shape, []).append(pool)
    if not alike:
        notes.assume("nodes", "the dump shows no worker node, so the replay makes nodes that fit every workload")
    pools = []
    named: Counter[str] = Counter()
    for members in alike.values():
        smallest = min(members, key=lambda pool: amounts(pool["resources"]).get("memory", 0))
        stem = smallest.get("gpu", "gpu" if GPU in smallest["resources"] else "cpu").lower()
        named[stem] += 1
        pools.append({"name": stem if named[stem] == 1 else f"{stem}-p{named[stem]}", "count": len(members)} | smallest)
    return pools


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
        for each in mappings(holder, "tolerations")
    }


def _takes_no_work(node: Obj, tolerations: set[tuple[str, str, str]]) -> bool:
    """Whether it is a node of the control plane with a taint that nothing captured tolerates."""

    def repels(taint: Obj) -> bool:
        spellings = ((str(taint.get(part) or ""), "*") for part in ("key", "value", "effect"))
        return taint.get("effect") != "PreferNoSchedule" and tolerations.isdisjoint(itertools.product(*spellings))

    labels = labels_of(node).keys()
    if labels & REAL_NODE_LABEL.keys():  # a replay has its own
        return True
    return bool(labels & _CONTROL_PLANE) and any(map(repels, mappings(node, "spec", "taints")))


def _pool_of(node: Obj, selection: Selection, notes: Notes) -> Obj:
    labels, allocatable = labels_of(node), mapping(node, "status", "allocatable")
    exact = amounts(allocatable)
    if allocatable.keys() - exact.keys():
        notes.assume("nodes", "some of their allocatable resources are no quantities, and are dropped")
    resources = {name: str(allocatable[name]) for name, amount in exact.items() if amount or name == GPU}
    model, gpus, given = _model_of(labels.get(_PRODUCT, "")), exact.get(GPU, 0), dict(_EVERY_NODE)
    pool: Obj = {}
    # Any other GPU stays a plain resource, so that it does not get the labels of a model that it is not.
    if model and 0 < gpus <= 1024:
        pool = {"gpu": model, "gpus": int(gpus)}
        del resources[GPU]
        given |= gpu_models()[model].labels | {f"{GPU}.count": str(int(gpus))}

    def matters(key: str, value: str) -> bool:
        if key == _HOSTNAME:
            return selection.names(key, value)
        return key not in REAL_NODE_LABEL and (key in selection.keys or key in given or key == _PRODUCT)

    kept = {key: value for key, value in labels.items() if matters(key, value) and given.get(key) != value}
    return pool | {"resources": resources} | filled({"labels": kept}) | {"taints": _taints(node, notes)}


def _model_of(product: str) -> str:
    words = re.split(r"[-_.]", product.upper())
    return next((model for model in gpu_models() if model in words), "")


def _taints(node: Obj, notes: Notes) -> list[Obj]:
    taints = [
        filled({"key": key, "value": value, "effect": taint["effect"]})
        for taint in mappings(node, "spec", "taints")
        for key, value in valid_labels({str(taint.get("key")): taint.get("value") or ""}).items()
        if taint.get("effect") in _EFFECTS and not key.startswith("node.kubernetes.io/")
    ]
    # Kubernetes would take its own taints off a node that is healthy, as a fake one is.
    troubles = {
        "cordoned": dig(node, "spec", "unschedulable") is True,
        "not-ready": condition(node, "Ready").get("status") in ("False", "Unknown"),
    }
    for trouble in filter(troubles.get, troubles):
        taints.append({"key": f"gpurepro.io/{trouble}", "effect": "NoSchedule"})
        notes.differs(f"{trouble} nodes have the taint gpurepro.io/{trouble}, so what still ran there goes elsewhere")
    return sorted(taints, key=json.dumps)
