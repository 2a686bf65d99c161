"""How to say what is allowed, and keeping only that."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from gpurepro.capturing.fields import KEY_FORM, LABEL_VALUE_FORM, NAME_FORM, QUANTITY_FORM

Rule: TypeAlias = "Callable[[Any], Any] | Mapping[str, Rule] | list[Rule] | Entries | Json"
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


def inert(_: Any) -> None:
    """For a field that changes nothing in a replay, so that dropping it is no loss."""


def like(pattern: str) -> Callable[[Any], Any]:
    matches = re.compile(f"(?:{pattern})?", re.ASCII).fullmatch
    return lambda value: value if isinstance(value, str | int | float) and matches(str(value)) else None


def one_of(words: str) -> Callable[[Any], Any]:
    return like("|".join(map(re.escape, words.split())))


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


def allowed(value: Any, rule: Rule, lost: set[str], path: str = "") -> Any:
    """The part of a value that the rule allows, or None. `lost` gets where the rest was, in the rule's own words."""
    if value is None or rule is inert:
        return None
    if isinstance(rule, list):
        # `describe` prints a list of one as its item.
        items = (allowed(item, rule[0], lost, path) for item in (value if isinstance(value, list) else [value]))
        return [item for item in items if item is not None]
    if isinstance(rule, Json):
        kept = allowed(parsed_json(value), rule.content, lost, path)
        kept = None if kept is None else json.dumps(kept)
    elif isinstance(rule, Mapping | Entries):
        kept = _fields(value, rule, lost, path) if isinstance(value, dict) else None
    else:
        kept = rule(value)
    if kept is None:
        lost.add(path)
    return kept


def parsed_json(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None


def _fields(value: dict[Any, Any], rule: Mapping[str, Rule] | Entries, lost: set[str], path: str) -> dict[Any, Any]:
    kept = {}
    for key, inner in value.items():
        if isinstance(rule, Entries) and rule.keys(key):
            kept[key] = allowed(inner, rule.values, lost, path)
        elif isinstance(rule, Mapping) and key in rule:
            kept[key] = allowed(inner, rule[key], lost, f"{path}.{key}".lstrip("."))
        elif isinstance(rule, Entries) or OTHER not in rule:
            lost.add(path)
    return {key: inner for key, inner in kept.items() if inner is not None}
