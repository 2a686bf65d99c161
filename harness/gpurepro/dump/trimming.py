"""Makes objects small, and regular enough that their readers need few checks."""

from typing import Any

from gpurepro.objects import Obj, dig
from gpurepro.yamlfile import MAX_DEPTH

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_MAX_ANNOTATION = 4096
_MAX_CONFIG_VALUE = 1 << 18
_MAX_SHARED = 100_000


def trimmed(obj: Obj) -> Obj:
    """Without secrets, or bulk that no failure shows in. The original is left as it is."""
    obj = _typed(obj, apiVersion=str, metadata=dict, spec=dict, status=dict)
    kind = obj.get("kind")
    if "metadata" in obj:
        obj["metadata"] = _metadata(obj["metadata"], kind)
    if "conditions" in obj.get("status", ()):
        obj["status"] = {
            **obj["status"],
            "conditions": [_condition(each) for each in _mappings(obj, "status", "conditions")],
        }
    if kind == "Secret":
        return _without(obj, "data", "stringData")
    if kind == "ConfigMap" and isinstance(obj.get("data"), dict):
        obj["data"] = {key: value for key, value in obj["data"].items() if len(str(value)) <= _MAX_CONFIG_VALUE}
    elif kind == "Node" and "status" in obj:
        obj["status"] = _without(obj["status"], "images")
    elif kind == "CustomResourceDefinition" and "spec" in obj:
        versions = [_without(version, "schema") for version in _mappings(obj, "spec", "versions")]
        obj["spec"] = {**_without(obj["spec"], "validation"), "versions": versions}
    return _without(obj, "binaryData")


def _metadata(metadata: Obj, kind: Any) -> Obj:
    metadata = _typed(_without(metadata, "managedFields"), labels=dict, annotations=dict, ownerReferences=list)
    if "ownerReferences" in metadata:
        metadata["ownerReferences"] = _mappings(metadata, "ownerReferences")
    if kind == "Secret":
        # Tools copy a Secret's data into its annotations.
        return _without(metadata, "annotations")
    if len(str(dig(metadata, "annotations", _LAST_APPLIED, default=""))) > _MAX_ANNOTATION:
        metadata["annotations"] = _without(metadata["annotations"], _LAST_APPLIED)
    return metadata


def _condition(condition: Obj) -> Obj:
    """`status: False` without quotes is still "False", and a wrapped message is one line."""
    words = (key for key in ("type", "status", "reason", "message") if key in condition)
    return condition | {key: " ".join(str(dig(condition, key, default="")).split()) for key in words}


def _typed(mapping: Obj, **types: type) -> Obj:
    return {key: value for key, value in mapping.items() if isinstance(value, types.get(key, object))}


def _without(mapping: Obj, *keys: str) -> Obj:
    return {key: value for key, value in mapping.items() if key not in keys}


def _mappings(obj: Obj, *path: str) -> list[Obj]:
    value = dig(obj, *path)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


class Sharer:
    """Keeps one copy of equal values. A workload's pods are mostly alike, so this saves most of their memory."""

    def __init__(self) -> None:
        self._known: dict[Any, Any] = {}

    def share(self, value: Any) -> Any:
        if len(self._known) > _MAX_SHARED:
            self._known.clear()
        return self._share(value, MAX_DEPTH)

    def _share(self, value: Any, room: int) -> Any:
        one = self._known.setdefault
        kind = type(value)
        if kind is not dict and kind is not list:
            return one(value if kind is str else (kind, value), value)
        if not room:
            return None
        children = value.values() if kind is dict else value
        parts = [one(each, each) if type(each) is str else self._share(each, room - 1) for each in children]
        # Equal parts are by now the same object, and the entry keeps them alive, so their ids stand for them.
        if kind is list:
            return one((list, *map(id, parts)), parts)
        keys = tuple(value)
        keys = one(keys, keys)
        identity = (dict, keys, *map(id, parts))
        return self._known.get(identity) or one(identity, dict(zip(keys, parts, strict=True)))
