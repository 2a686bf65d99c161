"""Manifests that may go into a bug report: what controllers act on stays, and what could be a credential goes."""

import re
from collections.abc import Sequence
from typing import Any

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster.redaction import secret_values, shown_objects
from gpurepro.model.kinds import CONFIG_MAP, CRD, POD, SECRET
from gpurepro.objects import Obj

_CONSTANT = re.compile(r"([A-Z][a-z]+){1,5}")
_SETTING = re.compile(r"\d{1,7}|true|false|[a-z.]+/[-a-z]+|([A-Z][a-z]+){1,5}|[a-z]{1,16}")
_TYPE = ("apiVersion", "kind")


def shareable(objects: Sequence[Obj]) -> list[Obj]:
    secrets, kinds = secret_values(objects), known_kinds()

    def is_kept(mark: str, text: str) -> bool:
        return text not in secrets or (
            (kinds.is_read(mark) or mark.startswith("gpurepro.io/")) and bool(_SETTING.fullmatch(text))
        )

    def kept(value: Any, key: str = "") -> Any:
        if isinstance(value, list):
            return [inner for each in value if (inner := kept(each, key)) is not None]
        if not isinstance(value, dict):
            # Evidence hides all of a kind that it does not know, but such a kind needs its names and constants.
            is_needed = not isinstance(value, str) or key in ("name", *_TYPE) or _CONSTANT.fullmatch(value)
            return value if is_needed or value not in secrets else None
        if key in ("labels", "annotations"):
            return {name: text for name, text in value.items() if is_kept(name, str(text))} or None
        if isinstance(value.get("containers"), list):
            return _pod_spec(value)
        return {name: inner for name, each in value.items() if (inner := kept(each, name)) is not None}

    def shared(obj: Obj) -> Obj:
        head = {key: obj[key] for key in _TYPE} | {"metadata": kept(obj["metadata"])}
        if obj["kind"] in (SECRET.kind, CONFIG_MAP.kind):
            return head
        return obj | head if obj["kind"] == CRD.kind else dict(kept(obj))

    return list(map(shared, objects))


def _pod_spec(spec: Obj) -> Obj:
    [shown] = shown_objects([POD.new("", spec=spec)])
    containers = (each for key in ("initContainers", "containers") for each in shown["spec"].get(key) or ())
    for container in containers:
        for key in ("env", "envFrom", "volumeMounts"):
            container.pop(key, None)
    volumes = [each for each in shown["spec"].pop("volumes", None) or () if "persistentVolumeClaim" in each]
    return dict(shown["spec"]) | ({"volumes": volumes} if volumes else {})
