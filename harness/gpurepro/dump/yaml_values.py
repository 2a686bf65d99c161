"""Builds values straight from libyaml's events.

That is several times quicker than PyYAML's loader, which a bundle needs, and keeps what came before a mistake.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from gpurepro.dump.cleaning import straightened
from gpurepro.dump.documents import KEY_TWICE
from gpurepro.dump.masks import has_bracketed_mask, quoted_in_yaml
from gpurepro.dump.model import Place
from gpurepro.errors import BadInput
from gpurepro.yamlfile import MAX_DEPTH, MAX_EXPANSION

_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in ((True, "true yes on"), (False, "false no off"), (None, "null ~ "))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,18}))|(0[0-7]{1,9})|-?\d{1,9}\.\d{0,9}[1-9]", re.ASCII)
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_NO_KEY = object()


@dataclass(frozen=True)
class Parsed:
    value: Any
    problem: str = ""
    # The line, from 0, where the value stops being trustworthy.
    stopped_at: int = 0
    # The line, from 0, that the problem is about.
    line: int = 0


class YamlValues:
    """Parses the pieces of one document, which share their anchors."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._expanded = 0
        self._limit = 1_000_000

    def parse(self, text: str) -> Parsed:
        self._limit += MAX_EXPANSION * len(text)
        plain = straightened(text)
        parsed = self._parse(plain)
        if not parsed.problem and not has_bracketed_mask(text):
            return parsed
        # Smart quotes are a word processor's doing, unless the text only parses with them.
        if parsed.problem and plain != text and not (original := self._parse(text)).problem:
            return original
        if (quoted := quoted_in_yaml(plain)) != plain and not (unmasked := self._parse(quoted)).problem:
            return unmasked
        return (self._with_spaces(quoted) if "\t" in text else None) or parsed

    def _with_spaces(self, text: str) -> Parsed | None:
        """Text that is indented with tabs, if every width of tab that makes YAML of it makes the same."""
        readings = [self._parse(_without_tabs(text, width)) for width in (2, 4, 8)]
        whole = [reading for reading in readings if not reading.problem]
        return whole[0] if whole and all(reading == whole[0] for reading in whole) else None

    def _parse(self, text: str) -> Parsed:
        root: list[Any] = []
        try:
            twice = self._build(yaml.CSafeLoader(_FORBIDDEN.sub("\ufffd", text)), root)
        except yaml.MarkedYAMLError as error:
            marks = [mark.line for mark in (error.problem_mark,) if mark]
            if error.context_mark and "scanning" in str(error.context):
                marks.append(error.context_mark.line)
            # libyaml's problems are fixed phrases, which quote nothing.
            line = min(marks, default=0)
            cited = max(marks, default=0) if "tab" in str(error.problem) else line
            return Parsed(root[0] if root else None, f"broken YAML: {error.problem}", line, cited)
        if twice is not None:
            return Parsed(root[0], KEY_TWICE, text.count("\n") + 1, twice)
        return Parsed(root[0] if root else None)

    def _build(self, parser: Any, root: list[Any]) -> int | None:
        """Returns the line of the first key that is given twice."""
        twice = None
        parent: Any = root
        key: Any = _NO_KEY
        opened: list[tuple[Any, Any, int]] = []
        for event in iter(parser.get_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                value = event.value
                if not event.style and (key is not _NO_KEY or type(parent) is list):
                    value = _plain_scalar(value)
                if event.anchor:
                    self._anchors[event.anchor] = value, len(event.value) + 1
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                value = {} if kind is yaml.MappingStartEvent else []
                if len(opened) > MAX_DEPTH:
                    raise BadInput(f"{self._place}: YAML nested deeper than the limit of {MAX_DEPTH} levels")
                opened.append((parent, event, self._expanded))
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                value, (parent, start, expanded) = parent, opened.pop()
                key = _NO_KEY
                if type(value) is dict and "<<" in value:
                    _merge(value)
                if start.anchor:
                    written = event.end_mark.index - start.start_mark.index
                    self._anchors[start.anchor] = value, written + self._expanded - expanded
                continue
            elif kind is yaml.AliasEvent:
                value = self._alias(event.anchor)
            else:
                continue
            if type(parent) is list:
                parent.append(value)
            elif key is _NO_KEY:
                key = value if type(value) is str else "?"
                if key in parent and twice is None and key != "<<":
                    twice = event.start_mark.line
            else:
                parent[key], key = value, _NO_KEY
            if kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                parent, key = value, _NO_KEY
        return twice

    def _alias(self, anchor: str) -> Any:
        value, size = self._anchors.get(anchor, (None, 0))
        self._expanded += size
        if self._expanded > self._limit:
            raise BadInput(f"{self._place}: YAML aliases expand past the limit of {self._limit:,} characters")
        return value


def _without_tabs(text: str, width: int) -> str:
    return re.sub(r"(?m)^[ \t]+", lambda indentation: indentation[0].expandtabs(width), text)


def _plain_scalar(text: str) -> Any:
    """`1.30` stays text, since as a number it would be 1.3."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] > "9" or not (number := _NUMBER.fullmatch(text)):
        return text
    return int(text) if number[1] else int(text, 8) if number[2] else float(text)


def _merge(mapping: dict[str, Any]) -> None:
    sources = mapping.pop("<<")
    for source in sources if isinstance(sources, list) else [sources]:
        if isinstance(source, dict):
            mapping.update({key: value for key, value in source.items() if key not in mapping})
