"""From a text to its documents, or to a message with the line and the cause."""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml

from gpurepro.errors import BadInput
from gpurepro.yamlfile.from_json import read_json
from gpurepro.yamlfile.from_yaml import Builder
from gpurepro.yamlfile.limits import Budget
from gpurepro.yamlfile.scalars import as_pyyaml_wrote, keeping_spelling, resolve
from gpurepro.yamlfile.source import Mistake, Source
from gpurepro.yamlfile.typography import damage_on, repaired

_NOT_ALLOWED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")


def parse_documents(text: str, origin: str) -> list[Any]:
    """The documents that are not empty."""
    return [document for document, _ in parse(text, origin).documents]


def parse(text: str, origin: str, budget: Budget | None = None, *, by_pyyaml: bool = False) -> Source:
    """For a text that is meant for Kubernetes. Nothing is repaired, since kubectl would not repair it either."""
    try:
        return _read(text, as_pyyaml_wrote if by_pyyaml else resolve, budget or Budget(), typed=False)
    except Mistake as mistake:
        raise BadInput(f"{origin}: {mistake}") from None


def parse_typed(text: str, origin: str) -> Source:
    """For gpurepro's own settings. Scalars keep their spelling, and what a chat or a wiki did to them is undone."""
    try:
        try:
            return _read(text, keeping_spelling, Budget(), typed=True)
        except Mistake:
            return _read(repaired(text), keeping_spelling, Budget(), typed=True)
    except Mistake as mistake:
        raise BadInput(f"{origin}: {mistake}") from None


def _read(text: str, scalar: Callable[[str], Any], budget: Budget, *, typed: bool) -> Source:
    budget.allow_for(text)
    not_json = None
    if re.match(r'\s*(\[\s*)*\{\s*["}]', text):
        try:
            return read_json(text, keeping_spelling if typed else resolve, budget, typed=typed)
        except json.JSONDecodeError as error:
            not_json = error  # it may still be YAML in flow style
    try:
        return Builder(scalar, budget, typed=typed).build(text)
    except yaml.MarkedYAMLError as error:
        if not_json and "\n---" not in text:
            raise _explained(text, [not_json.lineno], f"not JSON: {not_json.msg.removesuffix(' at')}") from None
        lines = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
        # The scanner notices a missing colon or quote only further down.
        raise _explained(text, lines[::-1] if "scanning" in str(error.context) else lines, str(error.problem)) from None
    except (yaml.YAMLError, UnicodeError):
        found = _NOT_ALLOWED.search(text)
        if not found:
            raise Mistake(1, "not YAML") from None
        cause = f"holds a control character (U+{ord(found[0]):04X}), as coloured output and binary files do"
        raise Mistake(text.count("\n", 0, found.start()) + 1, cause) from None


def _explained(text: str, suspects: list[int], problem: str) -> Mistake:
    """The parsers' own messages are fixed sentences, with nothing of the text in them."""
    lines = text.split("\n", max(suspects))
    for number in (*suspects, suspects[0] - 1, suspects[0] - 2):
        if 0 < number <= len(lines) and (damage := damage_on(lines[number - 1])):
            if number in suspects:
                return Mistake(number, f"{problem}: {damage}")
            return Mistake(suspects[0], f"{problem}; line {number}: {damage}")
    return Mistake(suspects[0], problem)
