"""Lines that remember where they stood in the file, and the layers that may lie over them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from gpurepro.dump.cleaning import indent_of

_OPENS_SCALAR = re.compile(r" *+(?:- )?[\w./\"'-]++: [|>][-+\d]{0,2} *$|  +- [|>][-+\d]{0,2} *$")


class Line(NamedTuple):
    number: int
    text: str


Lines = list[Line]
Undo = Callable[[Lines], Lines]


@dataclass(frozen=True)
class Layer:
    """Something that a tool did to a text."""

    # A quick search of the text, in which every line follows a newline. If it finds nothing, the layer is not there.
    hint: Callable[[str], object]
    # Returns equal lines if the layer is not there after all.
    undo: Undo


def in_runs(lines: Lines, belongs: Callable[[str], object], undo: Undo) -> Lines:
    """With `undo` applied to each run of lines that belong."""
    result: Lines = []
    for is_run, run in groupby(lines, lambda line: bool(belongs(line.text))):
        part = list(run)
        result += undo(part) if is_run else part
    return result


def sparing_values(undo: Undo) -> Undo:
    """A YAML block scalar may hold a table or a log of its own, which is part of an object's value."""
    return lambda lines: [line for is_value, part in _parts(lines) for line in (part if is_value else undo(part))]


def _parts(lines: Lines) -> Iterator[tuple[bool, Lines]]:
    start = at = 0
    while at < len(lines) - 1:
        opening, at = lines[at].text, at + 1
        if _OPENS_SCALAR.match(opening) and lines[at].text.strip():
            yield False, lines[start:at]
            start = at
            while at < len(lines) and (not lines[at].text.strip() or indent_of(lines[at].text) > indent_of(opening)):
                at += 1
            yield True, lines[start:at]
            start = at
    yield False, lines[start:]
