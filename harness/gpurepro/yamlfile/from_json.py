"""One JSON value, or several in a row as `jq` prints them. YAML's parser refuses some JSON, and all such streams."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gpurepro.yamlfile.limits import Budget
from gpurepro.yamlfile.source import Mistake, Source, twice

# A comma stands in for the value after it, which is near enough for a limit.
_TOKEN = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?)(\s*+:)?|[\[\]{},]')
_VALUE = re.compile(r"\S")


def read_json(text: str, scalar: Callable[[str], Any], budget: Budget, *, typed: bool) -> Source:
    """Raises JSONDecodeError, with none of the budget spent, if it is not JSON."""
    spent = replace(budget)
    key_lines, repeated = _survey(text, spent, typed=typed)
    source, in_order = Source(), iter(key_lines)

    def note(mapping: dict[str, Any]) -> dict[str, Any]:
        if lines := next(in_order):
            source.key_lines[id(mapping)] = lines
        return mapping

    decoder = json.JSONDecoder(object_hook=note, parse_float=scalar, parse_int=scalar, parse_constant=str)
    line, counted, end = 1, 0, 0
    while found := _VALUE.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        value, end = decoder.raw_decode(text, found.start())
        source.documents += [] if value is None else [(value, line)]
        spent.values += 1
        spent.check(line, 0)
    if repeated:
        raise repeated
    budget.values = spent.values
    return source


def _survey(text: str, budget: Budget, *, typed: bool) -> tuple[list[dict[str, int] | None], Mistake | None]:
    """What the decoder does not tell: the size, each object's lines in the order of their ends, and a key twice."""
    ended: list[dict[str, int] | None] = []
    opened: list[dict[str, int]] = []
    repeated = None
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        line, counted = line + text.count("\n", counted, token.start()), token.start()
        if token[0] in ("}", "]"):
            lines = opened.pop() if opened else {}
            ended += [lines if typed or "kind" in lines else None] if token[0] == "}" else []
            continue
        if token[0] in ("{", "["):
            opened.append({})
        elif token[2] and opened:
            key = _key(token[1])
            if key in opened[-1]:
                repeated = repeated or twice(key, opened[-1][key], line)
            opened[-1][key] = line
        elif token[1]:
            continue
        budget.values += 1
        budget.check(line, len(opened))
    return ended, repeated


def _key(quoted: str) -> str:
    try:
        return str(json.loads(quoted)) if "\\" in quoted else quoted[1:-1]
    except ValueError:
        return quoted  # the decoder will say where
