"""How to say what is allowed, and keeping only that."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gpurepro.capturing.fields import KEY_FORM, LABEL_VALUE_FORM, NAME_FORM, QUANTITY_FORM

Rule: TypeAlias = "Callable[[Any], Any] | Mapping[str, Rule] | list[Rule] | Entries | Json | Where | Annotations"
"""A function gives a scalar to keep, or None. A mapping names an object's fields. A list has its items' rule."""

OTHER = "*"
"""Among an object's fields, stands for those that are not named."""


@dataclass(frozen=True)
class Entries:
    """A mapping whose keys are the user's."""

    keys: Callable[[Any], Any]
    values: Rule


@dataclass(frozen=True)
class Json:
    """A string that holds JSON."""

    content: Rule


@dataclass(frozen=True)
class Where:
    """For a value that matters only if it passes a test. Dropping one that does not is no loss."""

    test: Callable[[Any], object]
    content: Rule


class Annotations:
    """Stands for the annotations that the components allow between them."""


def inert(_: Any) -> None:
    """For a field that changes nothing in a replay, so that dropping it is no loss."""


def like(pattern: str) -> Callable[[Any], Any]:
    matches = re.compile(f"(?:{pattern})?", re.ASCII).fullmatch
    return lambda value: value if isinstance(value, str | int | float) and matches(str(value)) else None


def one_of(words: str) -> Callable[[Any], Any]:
    return like("|".join(map(re.escape, words.split())))


def always(constant: Any) -> Callable[[Any], Any]:
    """For a field that has to be there, and whose own value may hold anything."""
    return lambda _: constant


def each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


NAME = like(NAME_FORM)
KEY = like(KEY_FORM)
LABEL_VALUE = like(LABEL_VALUE_FORM)
QUANTITY = like(QUANTITY_FORM)
NUMBER = like(r"-?\d{1,19}(\.\d{1,19})?")
COUNT = like(r"\d{1,10}%?")
FLAG = one_of("true false True False")
DURATION = like(r"0|(\d{1,12}(\.\d{1,9})?(ns|us|ms|s|m|h)){1,4}")
KIND = like(r"[A-Z][A-Za-z0-9]{0,62}")
GATES = Entries(KIND, FLAG)
LABELS = Entries(KEY, LABEL_VALUE)
RESOURCES = Entries(KEY, QUANTITY)


@dataclass
class Sieve:
    annotations: Mapping[str, Rule] = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)
    """Where something was dropped, in the rule's own words."""

    def allowed(self, value: Any, rule: Rule, path: str = "") -> Any:
        """The part of a value that the rule allows, or None."""
        if value is None or rule is inert:
            return None
        if isinstance(rule, Where):
            return self.allowed(value, rule.content, path) if rule.test(value) else None
        if isinstance(rule, Annotations):
            return self.allowed(value, {**self.annotations, OTHER: inert}, path) or None
        if isinstance(rule, list):
            # `describe` prints a list of one as its item.
            listed = (self.allowed(item, rule[0], path) for item in (value if isinstance(value, list) else [value]))
            kept = [item for item in listed if item is not None]
            return kept if kept or not isinstance(rule[0], Where) else None
        if isinstance(rule, Json):
            content = self.allowed(parsed_json(value), rule.content, path)
            part: Any = None if content is None else json.dumps(content)
        elif isinstance(rule, Mapping | Entries):
            part = self._fields(value, rule, path) if isinstance(value, dict) else None
        else:
            part = rule(value)
        if part is None:
            self.lost.add(path)
        return part

    def _fields(self, value: dict[Any, Any], rule: Mapping[str, Rule] | Entries, path: str) -> dict[Any, Any]:
        kept = {}
        for key, inner in value.items():
            if isinstance(rule, Entries) and rule.keys(key):
                kept[key] = self.allowed(inner, rule.values, path)
            elif isinstance(rule, Mapping) and key in rule:
                kept[key] = self.allowed(inner, rule[key], f"{path}.{key}".lstrip("."))
            elif isinstance(rule, Entries) or OTHER not in rule:
                self.lost.add(path)
        return {key: inner for key, inner in kept.items() if inner is not None}


def parsed_json(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
