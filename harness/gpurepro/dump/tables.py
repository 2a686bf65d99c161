"""The tables of `kubectl get` and `helm list`, aligned or not, and rows that `grep` parted from their header."""

import re
from itertools import pairwise

from gpurepro.dump.cursor import Cursor
from gpurepro.dump.events import AGE
from gpurepro.dump.masks import MASK
from gpurepro.dump.model import Row, Table
from gpurepro.dump.vocabulary import Vocabulary

_NAME = r"[a-z0-9][a-z0-9.:/-]{0,320}+"
_POD_CELLS = rf"({_NAME})\s++(\d++/\d++)\s++([A-Z][\w:/]*+)\s++(\d++(?:[ ]\({AGE}[ ]ago\))?)\s++({AGE})"
_POD_COLUMNS = ("NAME", "READY", "STATUS", "RESTARTS", "AGE")
_HEADLESS = (
    (("NAMESPACE", *_POD_COLUMNS), re.compile(rf"\s*+(?:({_NAME})\s++)??{_POD_CELLS}(?!\S)")),
    (
        ("NAMESPACE", "NAME", "READY", "AGE"),
        re.compile(rf"\s*+(?:({_NAME})\s++)??({_NAME})\s++(\d++/\d++)\s++({AGE})\s*$"),
    ),
)
_HEADING = r"(?:NAMESPACE\s++|GROUP\s++KIND\s++NAMESPACE\s++)?NAME(?:\s++[A-Z%][A-Z0-9()/_%.-]*+){1,40}+"
START = rf"{_HEADING}|(?:{_NAME}\s++){{1,2}}\d++/\d++\s"

_HEADER = re.compile(rf"\s*+{_HEADING}\s*$")
_RUN_TOGETHER = re.compile(rf"(?<!\S){_POD_CELLS}")
_ONE_WORD = ("NAME ", "NAMESPACE ", "PF ", "READY ", "STATUS ", "RESTARTS ", "CPU ", "%")
_CELL = re.compile(r"\S+(?: \S+)*")
_WORD = re.compile(rf"\d+ +\({AGE} +ago\)|\d{{4}}-\d\d-\d\d \S+ [+-]\d{{4}} \w+|\S+")
_IS_NAME = re.compile(rf"(?:{_NAME}|{MASK}-?){{1,8}}+").fullmatch
_IS_AGE = re.compile(AGE).fullmatch
_ELISION = re.compile(r"\s*(?:\.\.\.+|\u2026)\s*$")


def read_table(cursor: Cursor, asked_for: str, vocabulary: Vocabulary) -> Table | None:
    """Leaves the cursor where it is if this is no table. `asked_for` is the kind that the command before it named."""
    place, line = cursor.place, cursor.peek()
    if _HEADER.match(line):
        cursor.drop(line)
        header, rows = _aligned(line, cursor, vocabulary.title)
    elif line.split()[:5] == list(_POD_COLUMNS):
        # A web page ran the lines together.
        cursor.drop(line)
        header = _POD_COLUMNS
        rows = [Row(dict(zip(header, cells, strict=True)), place) for cells in _RUN_TOGETHER.findall(line)]
    else:
        header, rows = _headless(cursor)
        if not rows:
            return None
    prefix = rows[0]["NAME"].rpartition("/")[0] if rows else ""
    kind = vocabulary.kind_named(prefix) or vocabulary.kind_by_columns(header) or asked_for
    return Table(header, tuple(rows), place, kind)


def _aligned(heading: str, cursor: Cursor, title: re.Pattern[str]) -> tuple[tuple[str, ...], list[Row]]:
    columns = list((_CELL if "  " in heading.strip() or "\t" in heading else title).finditer(heading))
    if any(column[0].startswith(_ONE_WORD) for column in columns):
        columns = list(title.finditer(heading))
    header = tuple(column[0] for column in columns)
    starts = [column.start() for column in columns]
    rows = []
    while line := cursor.peek():
        if cells := _cells(line.rstrip(), header, starts):
            rows.append(Row(cells, cursor.place))
        elif not _ELISION.match(line):
            break
        cursor.drop(line)
    return header, rows


def _cells(line: str, header: tuple[str, ...], starts: list[int]) -> dict[str, str] | None:
    readings = [_CELL.findall(line), _WORD.findall(line)]
    # Only positions can tell which cells are empty, so they come first where the row lines up with the header.
    if len(line) > starts[1] and all(line[start - 2 : start].isspace() for start in starts[1:] if start < len(line)):
        readings.insert(0, [line[start:end].strip() for start, end in pairwise([0, *starts[1:], len(line)])])
    words = readings[-1]
    if header[-1] == "AGE" and 1 < len(words) < len(header) and header[0] == "NAME":
        # With the spaces collapsed, the empty cells are most likely the last before AGE.
        readings.append([*words[:-1], *[""] * (len(header) - len(words)), words[-1]])
    for reading in readings:
        if len(reading) == len(header):
            cells = dict(zip(header, reading, strict=True))
            if _IS_NAME(cells.get("NAME", "")) and _IS_AGE(cells.get("AGE", "0s")):
                return cells
    return None


def _headless(cursor: Cursor) -> tuple[tuple[str, ...], list[Row]]:
    for columns, pattern in _HEADLESS:
        rows = []
        while row := pattern.match(line := cursor.peek()):
            cells = {column: cell for column, cell in zip(columns, row.groups(), strict=True) if cell}
            rows.append(Row(cells, cursor.place))
            cursor.drop(line)
        if rows:
            return tuple(rows[0].cells), rows
    return (), []
