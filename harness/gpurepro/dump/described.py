"""Turns described fields back into the object that they came from, as far as they show it."""

import re
from collections.abc import Container
from typing import Any

from gpurepro.dump.describe import Field
from gpurepro.dump.vocabulary import Vocabulary
from gpurepro.model import Shape
from gpurepro.objects import Obj

# The first that fits: a kind, and the fields that only its description has.
_SIGNATURES = (
    ("Node", ("Roles", "Allocatable", "System Info", "Unschedulable")),
    ("Job", ("Parallelism", "Completions")),
    ("Deployment", ("StrategyType",)),
    ("DaemonSet", ("Desired Number of Nodes Scheduled",)),
    ("StatefulSet", ("Update Strategy",)),
    ("ReplicaSet", ("Pods Status",)),
    ("Pod", ("Containers", "Node", "QoS Class", "Node-Selectors")),
)
_POD_PHASES = ("Pending", "Running", "Succeeded", "Failed")
_CONDITION_KEYS = ("Type", "Status", "Reason", "Message", "Last Transition Time", "Observed Generation")
_CONDITION_ROW = re.compile(r"(\S+)\s+(True|False|Unknown)\b(.*)")
_DATE = re.compile(r"[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} [\d:]{8} [+-]\d{4}")
_TAINT = re.compile(r"([^\s=:]*)(?:=([^\s:]*))?(?::(\w+))?(?: op=(\w+))?")
_USE = re.compile(r"([a-z][\w./-]*)\s+(\d\w*)\s")
_COUNT = re.compile(r"(?<!\d)(\d{1,9}) (desired|available|Active|Succeeded|Failed)\b")


def object_from(root: Field, vocabulary: Vocabulary) -> Obj:
    """Empty if the fields show nothing but a name."""
    lists = vocabulary.lists
    shape = next((each for each in vocabulary.shapes if each.labels and next(iter(each.labels)) in root), None)
    if _is_conditions(root):
        obj = {"status": {"conditions": _generic(Field("Conditions", "", children=root.children), lists)}}
    elif "Kind" in root or root["Spec"].children or (root["Status"].children and not root["Status"].value):
        obj = {_camel(key): _generic(root[key], lists) for key in ("API Version", "Kind", "Metadata", "Spec", "Status")}
    elif shape:
        obj = _by_labels(root, shape)
    else:
        obj = _built_in(root)
    owner_kind, _, owner = root["Controlled By"].value.partition("/")
    namespace, _, name = root["Name"].value.rpartition("/")
    metadata = {
        "name": name,
        "namespace": namespace or root["Namespace"].value,
        "labels": _pairs(root["Labels"], "="),
        "annotations": _pairs(root["Annotations"], ":"),
        "ownerReferences": owner and [{"kind": owner_kind, "name": owner, "controller": True}],
    }
    stated = obj.get("metadata")
    obj = dict(_pruned(obj | {"metadata": (stated if isinstance(stated, dict) else {}) | _pruned(metadata)}))
    if not isinstance(obj.get("kind"), str):
        obj = _pruned(obj | {"kind": vocabulary.kind_by_shape(obj)})
    return obj if obj.keys() - {"metadata"} or obj.get("metadata", {}).keys() - {"name", "namespace"} else {}


def _is_conditions(root: Field) -> bool:
    if "Name" in root or not ("Type" in root or "Reason" in root):
        return False
    return root["Status"].value in ("True", "False", "Unknown") or "Last Transition Time" in root


def _by_labels(root: Field, shape: Shape) -> Obj:
    """Only a message is taken whole. Other values have remarks after their first word."""
    obj: Obj = {"kind": shape.kind.kind, "status": {"conditions": _conditions(root["Conditions"])}}
    for label, path in shape.labels.items():
        *parents, key = path.split(".")
        part = obj
        for parent in parents:
            part = part.setdefault(parent, {})
        part[key] = " ".join(root[label].lines) if key == "message" else root[label].value.partition(" ")[0]
    return obj


def _built_in(root: Field) -> Obj:
    kind = next((kind for kind, keys in _SIGNATURES if any(key in root for key in keys)), "")
    status: Obj = {"conditions": _conditions(root["Conditions"])}
    spec: Obj = {}
    if kind == "Node":
        spec = {"taints": _taints(root["Taints"]), "unschedulable": root["Unschedulable"].value == "true" or None}
        status |= {part.lower(): _pairs(root[part], ":") for part in ("Capacity", "Allocatable")}
        # No Node has this field: kubectl adds up the requests of its pods.
        status["allocated"] = {
            row[1]: row[2] for line in root["Allocated resources"].lines if (row := _USE.match(line))
        }
        status["nodeInfo"] = {_camel(each.key): each.value for each in root["System Info"].children}
    elif kind == "Pod" or (not kind and root["Status"].value in _POD_PHASES):
        spec = _pod_spec(root) | {"nodeName": "".join(root["Node"].lines).partition("/")[0]}
        status |= {"phase": root["Status"].value.partition(" ")[0], "reason": root["Reason"].value}
        status["message"] = " ".join(root["Message"].lines)
        status["containerStatuses"] = [_container_status(each) for each in root["Containers"].children]
        # Jobs and Workflows have phases too, but only pods fail at admission or are controlled.
        kind = "Pod" if kind or "Controlled By" in root or "Reason" in root else ""
    elif kind:
        counts = {
            word.lower(): int(n) for n, word in _COUNT.findall(root["Replicas"].value + root["Pods Statuses"].value)
        }
        template = root["Pod Template"]
        spec = {_camel(key): _scalar(root[key].value) for key in ("Parallelism", "Completions", "Suspend")}
        spec["replicas"] = counts.pop("desired", None)
        spec["template"] = {"metadata": {"labels": _pairs(template["Labels"], "=")}, "spec": _pod_spec(template)}
        status |= {"availableReplicas": counts.pop("available", None), **counts}
    return {"kind": kind, "spec": spec, "status": status}


def _pod_spec(pod: Field) -> Obj:
    return {
        "containers": [_container(each) for each in pod["Containers"].children],
        "initContainers": [_container(each) for each in pod["Init Containers"].children],
        "nodeSelector": _pairs(pod["Node-Selectors"], "="),
        "tolerations": _taints(pod["Tolerations"]),
        "priorityClassName": pod["Priority Class Name"].value,
    }


def _container(container: Field) -> Obj:
    resources = {part.lower(): _pairs(container[part], ":") for part in ("Limits", "Requests")}
    return {"name": container.key, "image": container["Image"].value, "resources": resources}


def _container_status(container: Field) -> Obj:
    return {
        "name": container.key,
        "ready": {"True": True, "False": False}.get(container["Ready"].value),
        "restartCount": _scalar(container["Restart Count"].value),
        "state": _state(container["State"]),
        "lastState": _state(container["Last State"]),
    }


def _state(state: Field) -> Obj:
    return {state.value.lower(): {_camel(each.key): _scalar(each.value) for each in state.children}}


def _conditions(section: Field) -> Any:
    rows = [row for line in section.lines if (row := _CONDITION_ROW.match(line)) and not row[1].endswith(":")]
    if not rows:
        return _generic(section, {"conditions"})
    details = ([*_DATE.sub("", row[3]).split(None, 1), "", ""] for row in rows)
    return [
        {"type": row[1], "status": row[2], "reason": detail[0], "message": detail[1]}
        for row, detail in zip(rows, details, strict=True)
    ]


def _taints(section: Field) -> list[Obj]:
    matches = filter(None, map(_TAINT.match, section.lines))
    return [dict(zip(("key", "value", "effect", "operator"), match.groups(), strict=True)) for match in matches]


def _pairs(section: Field, separator: str) -> Obj:
    # A long or many-lined value is indented below its key.
    lines = [
        section.value,
        *(child.line if child.value else f"{child.line} {' '.join(child.lines)}" for child in section.children),
    ]
    parts = (line.partition(separator) for line in lines)
    return {key: value.strip() for key, found, value in parts if found and " " not in key and '"' not in key}


def _generic(node: Field, lists: Container[str]) -> Any:
    """A custom resource's fields, whose names kubectl spells out in words. It does not mark `lists`."""
    if node.value or not node.children:
        return _scalar(" ".join(node.lines))
    if not any(child.key for child in node.children):
        return node.lines
    items: list[Obj] = [{}]
    for child in node.children:
        if not child.key and isinstance(items[-1].get("message"), str) and len(items[-1]["message"]) < 8192:
            items[-1]["message"] += " " + child.value
        elif child.key and (node.key != "Conditions" or child.key in _CONDITION_KEYS):
            if _camel(child.key) in items[-1]:
                items.append({})
            items[-1][_camel(child.key)] = _generic(child, lists)
    named = node.key in ("Flavors", "Resources") and "name" in items[0]
    return items if len(items) > 1 or named or _camel(node.key) in lists else items[0]


def _camel(label: str) -> str:
    first, _, rest = label.partition(" ")
    return label if "/" in label else first.lower() + rest.replace(" ", "")


def _scalar(text: str) -> Any:
    if text.isdecimal() and len(text) < 10:
        return int(text)
    return {"true": True, "false": False, "<nil>": None, "<unset>": None}.get(text, text)


def _pruned(value: Any) -> Any:
    """Without what the description did not show. An empty label or state still says something."""
    if isinstance(value, list):
        return [_pruned(each) for each in value]
    if not isinstance(value, dict):
        return value
    parts = {key: part if key in ("labels", "state") else _pruned(part) for key, part in value.items()}
    return {key: part for key, part in parts.items() if part not in (None, "", [], {}, {"": {}})}
