"""Lines that a terminal cut at its width, even within a word.

Lines that were wrapped between words are left to the readers, which join them with a space.
"""

import re
from collections import Counter
from itertools import pairwise

from gpurepro.dump.logs import LOG_LINE
from gpurepro.dump.pastes.lines import Layer, Line, Lines, in_runs
from gpurepro.dump.pastes.margins import NUMBER, STAMP
from gpurepro.dump.pastes.words import COMMON_WORDS
from gpurepro.dump.pastes.wrapped_tables import USUAL_WIDTHS, table_rejoined

_WIDTHS = range(40, 321)
# How far short of the width a line that was wrapped between words commonly ends.
_RAGGED = 10

_FRESH = re.compile(
    r"""\s*+(?:$|```|~~~|\{noformat|\{code|[\u2500-\u257f]|\$[ ]|\*\*\w|\#{1,4}[ \t]|>[ ]|\|.*\||---|\+-
        |(?:Normal|Warning)\s\s|-[ ]\S|"[\w./-]++":[ ]|[\]}],?$|\d{1,7}\t|File[ ]")
    |[ ]{2,}+[\w./-]++(?:[ ][A-Z]\w*+){0,3}:(?:\s|$)
    |(?:apiVersion|kind|metadata|spec|status|items|data):(?:\s|$)|[A-Z][\w -]{0,30}:(?:[ ][ ]|$)|\t""",
    re.VERBOSE,
)
_COLUMN = re.compile(r"(?<=\S\s)\s+(?=\S)")
_WORD = re.compile(r"[^\W_]+")
_LAST_WORD = re.compile(r"[^\W_]*$")
_NEVER_FIRST = re.compile(r" \S|[.,:;/=)_}\]-]|[\"'`][,: ]")


def _unwrapped(lines: Lines) -> Lines:
    if _is_padded(lines):
        lines = [Line(line.number, line.text.rstrip()) for line in lines]
    known = _known_words(lines)
    tables = in_runs(lines, _is_in_paragraph, table_rejoined)
    untouched = set(lines)
    width = _longest([line for line in tables if line in untouched])
    if (joined := _joined(tables, known, width, alone=True)) is not tables:
        return joined
    # What was copied from a terminal may stand among longer lines that were typed.
    return in_runs(
        tables,
        _is_in_paragraph,
        lambda run: _joined(run, known, _longest(run), alone=False) if _longest(run) < width else run,
    )


def _longest(lines: Lines) -> int:
    return max((len(line.text) for line in lines), default=0)


def _is_in_paragraph(text: str) -> bool:
    return bool(text.strip()) and "```" not in text


def _is_padded(lines: Lines) -> bool:
    """Whether a copy of the screen filled every line with spaces."""
    lengths = Counter(len(line.text) for line in lines if line.text.endswith("   "))
    return bool(lengths) and 2 * max(lengths.values()) > len(lines)


def _known_words(lines: Lines) -> frozenset[str]:
    """Common words, and those that the text has away from the ends of its lines."""
    return COMMON_WORDS.union(*(_WORD.findall(line.text[:400].lower())[1:-1] for line in lines[:2000]))


def _joined(lines: Lines, known: frozenset[str], width: int, *, alone: bool) -> Lines:
    if width not in _WIDTHS:
        return lines
    ends = {
        at: (line.text, following.text)
        for at, (line, following) in enumerate(pairwise(lines))
        if width >= len(line.text) > width - _RAGGED and not _begins_afresh(line.text, following.text)
    }
    cuts = {at for at, (text, _) in ends.items() if len(text) == width}
    ragged = sum(len(text) < width - 1 and text[-1] not in ".:?!" and rest[0].islower() for text, rest in ends.values())
    evidence = sum(_evidence_of_a_cut(*ends[at], known) for at in cuts) - 2 * ragged
    if evidence < (1 if width in USUAL_WIDTHS else 2) + (not alone):
        return lines
    # Terminals drop a space that comes last in a line, unless this one is seen to keep it.
    if not any(ends[at][0].endswith(" ") for at in cuts):
        cuts |= {at for at, (text, _) in ends.items() if len(text) == width - 1}
    pieces: list[tuple[int, list[str]]] = []
    for at, line in enumerate(lines):
        if at - 1 not in cuts:
            pieces.append((line.number, []))
        pieces[-1][1].append(line.text.ljust(width) if at in cuts else line.text)
    return [Line(number, "".join(parts)) for number, parts in pieces]


def _begins_afresh(line: str, following: str) -> bool:
    if _FRESH.match(following) or LOG_LINE.match(following) or STAMP.match(following):
        return True
    # Lines of one list or table are alike, and often of one length.
    if line[:5] == following[:5] or _shape(line) == _shape(following) or _counts_on(line, following):
        return True
    is_delimited = line.count(" ") < 3 and '":' not in line
    if is_delimited and any(line.count(mark) == following.count(mark) > 1 for mark in ",;\t"):
        return True
    columns, next_columns = ({gap.end() for gap in _COLUMN.finditer(text)} for text in (line, following))
    if not columns:
        return following.startswith("  ")
    return 2 * len(columns & next_columns) > min(len(columns), len(next_columns))


def _shape(text: str) -> str:
    return _WORD.sub(lambda word: "a" * len(word[0]), text)


def _counts_on(line: str, following: str) -> bool:
    first, second = NUMBER.match(line), NUMBER.match(following)
    return bool(first and second and int(second[1]) == int(first[1]) + 1)


def _evidence_of_a_cut(line: str, following: str, known: frozenset[str]) -> int:
    """2 if nobody would break a line here, -2 if it falls between words, and 1 if there is no telling."""
    if line.endswith("  "):
        return 1 if _COLUMN.search(line) and following[0] == " " else 0
    if line[-1] == " " or _NEVER_FIRST.match(following):
        return 2
    end, start = _LAST_WORD.search(line[-40:].lower()), _WORD.match(following.lower())
    left, right = end[0] if end else "", start[0] if start else ""
    if left and right and left + right in known:
        return 2
    if line[-1] in ",;:?!)" or (line[-1] == "." and following[0].isupper()):
        return 1 if following[0] in '"{[' and " " not in line[-20:] else -2
    whole = [word for word in (left, right) if word in known]
    if not (left and right):
        return 0 if whole and following[0] in '("' else 1
    if len(whole) == 2 or any(len(word) > 3 for word in whole):
        return -2
    is_word_and_number = len(left) > 3 and left.isalpha() and right[0].isdigit()
    return 0 if is_word_and_number or (whole and min(len(left), len(right)) > 1) else 1


def _has_a_full_line(text: str) -> bool:
    """Whether a line of a terminal's width is followed by one at the margin, or by a cut table's padding."""
    return bool(re.search(r"\n.{40,320}+\n(?![ \t]*+(?:[\"\]}]|- )?[\w./\"-]*+(?::\s|,?\n(?= )))", text))


WRAPPED = Layer(_has_a_full_line, _unwrapped)
