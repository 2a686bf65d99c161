"""Which labels a capture keeps: those that something in it selects, and those that an add-on reads."""

import json
from typing import Any

from gpurepro.capturing.fields import valid_labels
from gpurepro.capturing.pods import TASK_GROUPS
from gpurepro.capturing.rules import parsed_json
from gpurepro.objects import Obj

_READ_BY_KUEUE = ("queue-name", "priority-class", "max-exec-time-seconds", "pod-group-name", "pod-group-pod-index")
YUNIKORN_LABELS = (
    *("applicationId", "queue", "spark-app-selector", "disableStateAware"),
    *("yunikorn.apache.org/app-id", "yunikorn.apache.org/queue", "yunikorn.apache.org/username"),
)
_HOLD_LABELS = ("matchLabels", "nodeSelector", "nodeLabels")
_HOLD_KEYS = ("topologyKey", "nodeLabel", "topology", "matchLabelKeys", "mismatchLabelKeys", "labelKeysToCopy")
_ANNOTATIONS_WITH_KEYS = ("exclusive-topology", "required-topology", "preferred-topology", "pod-index-label")
_ANNOTATIONS_WITH_JSON = (TASK_GROUPS, "kueue.x-k8s.io/podset-slice-required-topology-constraints")


class Selection:
    def __init__(self, captured: list[Any], *, with_yunikorn: bool) -> None:
        self._any_value = {f"kueue.x-k8s.io/{name}" for name in _READ_BY_KUEUE}
        self._any_value.update(YUNIKORN_LABELS if with_yunikorn else ())
        self._pairs: set[tuple[str, str]] = set()
        self._read(captured)
        self.keys = self._any_value | {key for key, _ in self._pairs}

    def names(self, key: str, value: str) -> bool:
        """Whether something asks for this very value."""
        return (key, value) in self._pairs

    def prune(self, value: Any) -> None:
        """Takes the other labels out of an object and its templates."""
        if isinstance(value, dict):
            if isinstance(labels := value.get("labels"), dict):
                kept = {key: text for key, text in labels.items() if key in self._any_value or self.names(key, text)}
                value.update(labels=kept) if kept else value.pop("labels")
            if groups := parsed_json(value.get(TASK_GROUPS)):
                self.prune(groups)
                value[TASK_GROUPS] = json.dumps(groups)
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self.prune(inner)

    def _read(self, value: Any) -> None:
        if isinstance(value, list):
            for inner in value:
                self._read(inner)
        elif isinstance(value, dict):
            for field, inner in value.items():
                self._read_field(str(field), inner)

    def _read_field(self, field: str, value: Any) -> None:
        if field in _HOLD_LABELS and isinstance(value, dict):
            self._pairs.update(valid_labels(value).items())
        elif field == "matchExpressions" and isinstance(value, list):
            for expression in value:
                self._read_expression(expression)
        elif field in _HOLD_KEYS or field.endswith(_ANNOTATIONS_WITH_KEYS):
            for each in value if isinstance(value, list) else [value]:
                self._any_value.add(str(each.get("key") if isinstance(each, dict) else each))
        elif field in _ANNOTATIONS_WITH_JSON:
            self._read(parsed_json(value))
        elif field != "labels":
            self._read(value)

    def _read_expression(self, expression: Obj) -> None:
        key = str(expression.get("key"))
        if expression.get("operator") in ("In", "NotIn"):
            self._pairs.update((key, str(value)) for value in expression.get("values", ()))
        else:
            self._any_value.add(key)
