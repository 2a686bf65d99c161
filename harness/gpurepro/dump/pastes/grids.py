"""Other tools' tables, set out again as kubectl prints them: Markdown, Jira, drawn boxes, tabs, CSV and k9s."""

import csv
import re
from collections.abc import Callable
from functools import partial

from gpurepro.dump.pastes.lines import Layer, Line, Lines, sparing_values
from gpurepro.dump.pastes.markup import inline_text

_RULE = re.compile(r"(?=.*[-=\u2500\u2501\u2550])[\s|:+=\u2500-\u257f-]+$")
_MARKS = re.compile("[\u2191\u2193\u0394\u25b2\u25bc]")
_TITLE = re.compile(r"[A-Za-z%][\w ()/%.-]{0,40}")
_COLUMNS = {"AGE", "READY", "STATUS", "RESTARTS", "QUEUE", "CLUSTERQUEUE", "COHORT", "CHART", "COMPLETIONS", "ROLES"}
_LISTED_EVENT = ("NAMESPACE", "LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE")
_DESCRIBED_EVENT = ("TYPE", "REASON", "AGE", "FROM", "MESSAGE")
_MOST_COLUMNS = 40
_WIDEST_PADDING = 320

Split = Callable[[str], list[str]]


def _between_bars(text: str) -> list[str]:
    text = text.strip()
    cells = re.split(r"(?<!\\)\||[\u2502\u2503\u2551]", text.replace("||", "|") if text.startswith("||") else text)
    return [inline_text(cell.strip()) for cell in cells[not cells[0] : -1 if not cells[-1] else None]]


def _between(delimiter: str, text: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return []


_SPLITS: dict[str, Split] = dict.fromkeys("|\u2502\u2503\u2551", _between_bars) | {
    delimiter: partial(_between, delimiter) for delimiter in "\t,;"
}
_HEADER_WORD = re.compile(r"\b(?:NAME|Name|name|REASON|Reason|reason)\b")


def _aligned(lines: Lines) -> Lines:
    result: Lines = []
    at = 0
    while at < len(lines):
        table, end = _table_at(lines, at) if _HEADER_WORD.search(lines[at].text, 0, 400) else ([], at)
        if not table:
            table, end = [lines[at]], at + 1
        elif result and _RULE.match(result[-1].text):
            result.pop()
        result += table
        at = end
    return result


def _table_at(lines: Lines, start: int) -> tuple[Lines, int]:
    """The table whose header is this line, if it is one, and the line after it."""
    for delimiter, split in _SPLITS.items():
        if delimiter not in lines[start].text or not (columns := _columns(header := split(lines[start].text))):
            continue
        rows = [(lines[start].number, list(columns))]
        end = start + 1
        while end < len(lines):
            if not _RULE.match(text := lines[end].text):
                cells = split(text)
                # An editor strips the tabs before empty last cells.
                if len(cells) != len(header) and not (delimiter == "\t" and 1 < len(cells) < len(header)):
                    break
                cells += [""] * (len(header) - len(cells))
                rows.append((lines[end].number, [cells[column] for column in columns.values()]))
            end += 1
        if len(rows) > 1:
            return _set_out(rows), end
    return [], start


def _columns(header: list[str]) -> dict[str, int]:
    """kubectl's titles in kubectl's order, and where each is in this header. Empty if it is no such header."""
    titles = [_MARKS.sub("", cell).strip() for cell in header]
    if not 1 < len(titles) <= _MOST_COLUMNS or not all(_TITLE.fullmatch(title) for title in titles if title):
        return {}
    places = {title.upper(): at for at, title in enumerate(titles) if title}
    if places.keys() >= set(_DESCRIBED_EVENT):
        return {title.title(): places[title] for title in _DESCRIBED_EVENT}
    if places.keys() >= set(_LISTED_EVENT[1:]):
        return {title: places[title] for title in _LISTED_EVENT if title in places}
    # A person's own table of names and versions is prose.
    if "NAME" not in places or not ("NAME" in titles or places.keys() & _COLUMNS):
        return {}
    if titles[0] in ("NAME", "GROUP"):
        return places
    return {title: places[title] for title in ("NAMESPACE", "NAME", *places) if title in places}


def _set_out(rows: list[tuple[int, list[str]]]) -> Lines:
    columns = zip(*(cells for _, cells in rows), strict=True)
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in columns]
    return [Line(number, "   ".join(map(str.ljust, cells, widths)).rstrip()) for number, cells in rows]


def _undecorated(lines: Lines) -> Lines:
    """k9s marks the sorted column and the cells that changed, and dashboards do not write titles in capitals."""
    result = []
    in_table = False
    for number, text in lines:
        plain = _MARKS.sub(" ", text)
        is_header = "  " in plain.strip() and bool(_SPACED_HEADER.match(plain))
        is_header = is_header and bool(_COLUMNS & set(plain.upper().split()))
        in_table = is_header or (in_table and bool(text.strip()))
        result.append(Line(number, plain.upper() if is_header else plain if in_table else text))
    return result


_SPACED_HEADER = re.compile(r"\s*+(?:NAMESPACE\s++|Namespace\s++)?(?:NAME|Name)(?:\s++[A-Z%][\w()/%.-]*+){1,40}\s*$")

DELIMITED = Layer(
    re.compile(r"(?:AME|ame|EASON|eason)[*`\"\u2191\u2193 ]*+[|\u2502\u2503\u2551\t,;]").search,
    sparing_values(_aligned),
)
DECORATED = Layer(
    lambda text: "Name  " in text or (not text.isascii() and _MARKS.search(text)), sparing_values(_undecorated)
)
