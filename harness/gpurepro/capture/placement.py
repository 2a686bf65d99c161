"""Where work stood, in terms of the replay's nodes."""

from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from gpurepro.capture.workloads import Work
from gpurepro.capturing.family import Family
from gpurepro.capturing.stand_ins import requests_of
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj
from gpurepro.stack.captured import NODES


def held_by_others(families: list[Family], work: list[Work]) -> dict[str, dict[str, Decimal]]:
    """By node, what the pods that are left out had taken.

    Only where a captured pod waits for a node, since it makes like nodes differ.
    """
    pods = (mapping(pod, "spec") for each in work for pod in each.family.pods)
    if all(spec.get("nodeName") or spec.get("schedulingGates") for spec in pods):
        return {}
    captured = {each.family.head for each in work}
    held: dict[str, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for pod in (pod for family in families if family.head not in captured for pod in family.pods):
        for name, amount in (requests_of(mapping(pod, "spec")) | {"pods": Decimal(1)}).items():
            held[word(pod, "spec", "nodeName")][name] += amount
    return held


def place(work: list[Work], objects: list[Obj], node_names: Mapping[str, str]) -> None:
    """Notes each workload's nodes, and renames the nodes that an affinity asks for by name."""
    for each in work:
        if nodes := sorted({node_names[name] for name in each.family.nodes if name in node_names}):
            each.annotate({NODES: ",".join(nodes)})
    _rename(objects, node_names)


def _rename(value: Any, node_names: Mapping[str, str]) -> None:
    for requirement in items(value, "matchFields"):
        requirement["values"] = [node_names.get(name, name) for name in requirement.get("values", ())]
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if isinstance(inner, dict | list):
            _rename(inner, node_names)
