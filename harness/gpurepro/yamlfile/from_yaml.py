"""Builds values from the YAML parser's events, so that each limit holds before the memory is spent."""

import base64
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import yaml

from gpurepro.yamlfile.limits import Budget
from gpurepro.yamlfile.scalars import resolve
from gpurepro.yamlfile.source import Mistake, Source, twice
from gpurepro.yamlfile.typography import damage_in

_TAG = "tag:yaml.org,2002:"
_TAGGED: dict[str, tuple[type, ...]] = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}
_TAG_REFUSED = "a value begins with `!`, which makes it a YAML tag; put it in quotes"
_MERGE = "<<"


@dataclass(slots=True)
class _Node:
    value: Any
    line: int
    values: int = 1
    characters: int = 1
    height: int = 0
    """These three measure the value with its aliases written out."""


@dataclass(slots=True)
class _Open:
    """A list or a mapping that has not ended yet."""

    node: _Node
    anchor: str | None
    key: _Node | None = None
    lines: dict[str, int] = field(default_factory=dict)


class Builder:
    def __init__(self, scalar: Callable[[str], Any], budget: Budget, *, typed: bool) -> None:
        """`typed` is for gpurepro's own files, which kubectl never sees: keys keep their spelling and their lines."""
        self._scalar, self._budget, self._typed = scalar, budget, typed
        self._source = Source()
        self._open: list[_Open] = []
        self._anchors: dict[str, _Node] = {}

    def build(self, text: str) -> Source:
        for event in iter(yaml.CSafeLoader(text).get_event, None):
            line = event.start_mark.line + 1 if event.start_mark else 1
            if isinstance(event, yaml.ScalarEvent):
                self._budget.values += 1
                self._add(_Node(self._value_of(event, line), line, characters=len(event.value) + 1), event.anchor)
            elif isinstance(event, yaml.CollectionStartEvent):
                if event.tag not in (None, f"{_TAG}map", f"{_TAG}seq"):
                    raise Mistake(line, _TAG_REFUSED)
                self._budget.values += 1
                empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
                self._open.append(_Open(_Node(empty, line, height=1), event.anchor))
            elif isinstance(event, yaml.CollectionEndEvent):
                ended = self._open.pop()
                if ended.lines and (self._typed or "kind" in ended.lines):
                    self._source.key_lines[id(ended.node.value)] = ended.lines
                self._add(ended.node, ended.anchor)
            elif isinstance(event, yaml.AliasEvent):
                self._add(self._aliased(event.anchor or "", line), None)
            else:
                self._anchors.clear()  # a document begins or ends
            self._budget.check(line, len(self._open))
        return self._source

    def _value_of(self, event: yaml.ScalarEvent, line: int) -> Any:
        text: str = event.value
        if event.tag:
            return _tagged(event.tag.removeprefix(_TAG), text, line)
        if event.style:
            return text
        if not text.isascii() and (damage := damage_in(text)):
            raise Mistake(line, damage)
        if self._typed and self._open and self._open[-1].key is None and isinstance(self._open[-1].node.value, dict):
            return text
        value = self._scalar(text)
        if isinstance(value, float) and not math.isfinite(value):
            raise Mistake(line, "JSON, and so Kubernetes, has no infinity or NaN; put it in quotes")
        return value

    def _aliased(self, anchor: str, line: int) -> _Node:
        if any(each.anchor == anchor for each in self._open):
            raise Mistake(line, "an alias contains itself")
        if not (node := self._anchors.get(anchor)):
            raise Mistake(line, "an alias has no anchor in its document; put a value that begins with `*` in quotes")
        self._budget.values += node.values
        self._budget.aliased += node.characters
        self._budget.check(line, len(self._open) + node.height)
        return _Node(_copy(node.value), line, node.values, node.characters, node.height)

    def _add(self, node: _Node, anchor: str | None) -> None:
        if anchor:
            self._anchors[anchor] = node
        if not self._open:
            self._source.documents += [] if node.value is None else [(node.value, node.line)]
            return
        parent = self._open[-1]
        parent.node.values += node.values
        parent.node.characters += node.characters
        parent.node.height = max(parent.node.height, node.height + 1)
        if isinstance(parent.node.value, list):
            parent.node.value.append(node.value)
        elif parent.key is None:
            parent.key = node
        else:
            key, parent.key = parent.key, None
            (self._merge if key.value == _MERGE else self._set)(parent, key, node.value)

    def _set(self, parent: _Open, key: _Node, value: Any) -> None:
        if key.value is None or key.height:
            raise Mistake(key.line, "a key must be text; if this is a template, render it first")
        name = key.value if isinstance(key.value, str) else json.dumps(key.value)
        if name in parent.lines:
            # Charts often repeat a label, and nothing is lost by that.
            same = json.dumps(value) == json.dumps(parent.node.value[name])
            if self._typed or not same or name in ("apiVersion", "kind"):
                raise twice(name, parent.lines[name], key.line)
        parent.lines[name] = key.line
        parent.node.value[name] = value

    def _merge(self, parent: _Open, key: _Node, value: Any) -> None:
        mapping = parent.node.value
        for merged in reversed(value if isinstance(value, list) else [value]):
            if not isinstance(merged, dict):
                raise Mistake(key.line, "`<<` takes a mapping, or a list of them")
            for name, inner in merged.items():
                if name not in parent.lines:
                    mapping[name] = inner
                elif inner != mapping[name] and not self._typed:
                    cause = f"`<<` brings another {name[:80]!r}, which kubectl would take and kustomize would not"
                    raise Mistake(key.line, f"{cause}; put `<<` first")


def _tagged(tag: str, text: str, line: int) -> Any:
    if tag in ("str", "timestamp"):
        return text
    if tag == "binary":
        try:
            return base64.b64decode("".join(text.split()), validate=True).decode()
        except ValueError:
            raise Mistake(line, "a !!binary value is not text in base64") from None
    if tag not in _TAGGED:
        raise Mistake(line, _TAG_REFUSED)
    value = resolve(text)
    if type(value) not in _TAGGED[tag] or (isinstance(value, float) and not math.isfinite(value)):
        raise Mistake(line, f"the value does not fit its tag, !!{tag}")
    return value


def _copy(value: Any) -> Any:
    """An edit to one object must not reach another through an alias."""
    if isinstance(value, dict):
        return {key: _copy(inner) for key, inner in value.items()}
    return [_copy(inner) for inner in value] if isinstance(value, list) else value
