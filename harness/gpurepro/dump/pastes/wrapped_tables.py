"""A table that was too wide. Its header shows that, even where the padding at the cut was dropped."""

import re
from itertools import takewhile

from gpurepro.dump.pastes.lines import Line, Lines
from gpurepro.dump.pastes.words import TITLES

USUAL_WIDTHS = (80, 100, 120, 132, 160)

_HEADER = re.compile(r"(?=.{40})(NAME(?:SPACE)?  +)[A-Z][A-Z ()/%-]*$")
_REST_OF_HEADER = re.compile(r"(?!NAME(?:SPACE)?  )[A-Z ()/%-]+$")


def table_rejoined(run: Lines) -> Lines:
    start, header = next(((at, m) for at, line in enumerate(run) if (m := _HEADER.match(line.text))), (0, None))
    height = 1 + len(list(takewhile(lambda line: _REST_OF_HEADER.match(line.text), run[start + 1 :])))
    if not header or height == 1:
        return run
    rows, end = [run[start : start + height]], start + height
    for line in run[end:]:
        if _begins_a_row(line.text, header.end(1)):
            rows.append([line])
        elif len(rows[-1]) < height:
            rows[-1].append(line)
        else:
            break
        end += 1
    width = _width(rows)
    joined = [Line(row[0].number, "".join(line.text.ljust(width) for line in row).rstrip()) for row in rows]
    return [*run[:start], *joined, *run[end:]]


def _begins_a_row(text: str, second_column: int) -> bool:
    first = text[:second_column]
    return len(text) > second_column and first[0] != " " and first.endswith("  ") and len(first.split()) == 1


def _width(rows: list[Lines]) -> int:
    """What each part of a row is padded to."""
    longest = max(len(line.text) for row in rows if len(row) > 1 for line in row)
    first, second = (line.text for line in rows[0][:2])
    if second[0] != " " and (len(first) < longest or first.rpartition(" ")[2] in TITLES):
        # It was wrapped between columns, and the gap is gone.
        return longest + 3
    return next((usual for usual in USUAL_WIDTHS if 0 <= usual - longest < 4), longest)
