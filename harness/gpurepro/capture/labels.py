"""Which labels a capture keeps: those that something in it selects, and those that an add-on reads."""

import json
import re
from collections.abc import Set
from typing import Any

from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.fields import valid_labels
from gpurepro.capturing.rules import Json, parsed_json
from gpurepro.objects import Obj

_HOLD_LABELS = ("matchLabels", "nodeSelector")
_HOLD_KEYS = ("topologyKey", "topology", "matchLabelKeys", "mismatchLabelKeys")


class Selection:
    def __init__(self, objects: list[Obj], configurations: list[Any], rules: Rulebook, installed: Set[str]) -> None:
        self._hold_labels = {*_HOLD_LABELS, *(field for each in rules.hooks for field in each.label_fields)}
        self._hold_keys = {*_HOLD_KEYS, *(field for each in rules.hooks for field in each.key_fields)}
        self._hold_json = {key for key, rule in rules.annotations.items() if isinstance(rule, Json)}
        self._is_added = re.compile("|".join(each.added_labels for each in rules.hooks)).fullmatch
        self._any_value = {
            key
            for name, each in rules.by_name.items()
            for key in each.labels_read(objects, installed=name in installed)
        }
        self._pairs: set[tuple[str, str]] = set()
        self._read([objects, configurations])
        self.keys = self._any_value | {key for key, _ in self._pairs}

    def names(self, key: str, value: str) -> bool:
        """Whether something asks for this very value."""
        return (key, value) in self._pairs

    def values_of(self, key: str) -> set[str]:
        return {value for each, value in self._pairs if each == key}

    def prune(self, value: Any) -> None:
        """Takes the other labels out of an object and its templates."""
        if isinstance(value, dict):
            if isinstance(labels := value.get("labels"), dict):
                kept = {key: text for key, text in labels.items() if self._keeps(key, text)}
                value.update(labels=kept) if kept else value.pop("labels")
            for key in value.keys() & self._hold_json:
                self.prune(content := parsed_json(value[key]))
                value[key] = json.dumps(content)
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self.prune(inner)

    def _keeps(self, key: str, value: str) -> bool:
        return (key in self._any_value or self.names(key, value)) and not self._is_added(key)

    def _read(self, value: Any) -> None:
        if isinstance(value, list):
            for inner in value:
                self._read(inner)
        elif isinstance(value, dict):
            for field, inner in value.items():
                self._read_field(str(field), inner)

    def _read_field(self, field: str, value: Any) -> None:
        if field in self._hold_labels and isinstance(value, dict):
            self._pairs.update(valid_labels(value).items())
        elif field in ("matchExpressions", "matchLabelExpressions") and isinstance(value, list):
            for expression in value:
                self._read_expression(expression)
        elif field in self._hold_keys:
            for each in value if isinstance(value, list) else [value]:
                self._any_value.add(str(each.get("key") if isinstance(each, dict) else each))
        elif field in self._hold_json:
            self._read(parsed_json(value))
        elif field != "labels":
            self._read(value)

    def _read_expression(self, expression: Obj) -> None:
        key = str(expression.get("key"))
        if expression.get("operator", "In") in ("In", "NotIn"):
            self._pairs.update((key, str(value)) for value in expression.get("values", ()))
        else:
            self._any_value.add(key)
