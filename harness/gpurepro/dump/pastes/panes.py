"""Text between the borders of k9s, tmux, bat and the like. Panes that stand side by side are read in turn."""

import re
from collections import Counter

from gpurepro.dump.cleaning import indent_of
from gpurepro.dump.pastes.lines import Layer, Line, Lines, in_runs, sparing_values

_DRAWING = re.compile("[\u2500-\u257f]")
_BAR = re.compile("[\u2502\u2503\u2551\u251c\u2524\u253c]")
# A top, bottom or dividing border, which may hold a title.
_RULE = re.compile(r"\s*+[\u2500-\u257f]?[\u2500\u2501\u2550][\u2500-\u257f]*+([^\u2500-\u257f]*+)[\u2500-\u257f\s]*+$")
_K9S_TITLE = re.compile(r"(\w+)(?:\(\S+\))?\[[\d,]+\]")
_RIGHT_BORDER = re.compile("[\u2502\u2503\u2551\u2588\u2590] *$")
_ASCII_BAR = re.compile(r"\|")
_ASCII_RULE = re.compile(r"\s*\+[-=]{3}.*\+\s*$")
_TABLE_RULE = re.compile(r"\s*\|\||[\s|:+-]*-[\s:]*[|+][\s:]*-[\s|:+-]*$")
_GUTTER = re.compile(r"[\s\d+~_-]*")
_FEWEST_UNFRAMED = 7


def _unboxed(lines: Lines) -> Lines:
    return in_runs(lines, _DRAWING.search, _unboxed_run)


def _unboxed_run(run: Lines) -> Lines:
    if any("\u253c" in line.text and _RULE.match(line.text) for line in run) and _has_short_cells(run):
        # A table of something else, such as versions: each row's cells belong together.
        return [Line(number, _DRAWING.sub(" ", text)) for number, text in run if not _RULE.match(text)]
    lines = [
        Line(line.number, _title(rule[1])) if (rule := _RULE.match(line.text)) else line
        for line in run
        if not (rule := _RULE.match(line.text)) or rule[1].strip()
    ]
    return in_runs(lines, _BAR.search, lambda part: _split(part, _BAR))


def _has_short_cells(run: Lines) -> bool:
    return all(len(_BAR.findall(line.text)) > 2 for line in run if not _RULE.match(line.text))


def _title(text: str) -> str:
    """k9s names the kind in its title, as a command above a table would."""
    listed = _K9S_TITLE.match(text.strip())
    return f"kubectl get {listed[1].lower()}" if listed else text.strip()


def _split(lines: Lines, bar: re.Pattern[str]) -> Lines:
    """At each line's first bar. If that leaves more bars, this layer is found again."""
    halves = [bar.split(line.text, 1) for line in lines]
    left = [Line(line.number, half[0].rstrip()) for line, half in zip(lines, halves, strict=True)]
    right = [Line(line.number, half[1].rstrip()) for line, half in zip(lines, halves, strict=True)]
    if not any(line.text for line in right):
        return left
    if all(_GUTTER.fullmatch(line.text) for line in left):
        return _rejoined(left, _dedented(_without_right_border(right)))
    # Wide characters move a border in some lines, but a bar that is not one has no column of its own.
    if len(lines) < 2 or 2 * max(Counter(len(half[0]) for half in halves).values()) <= len(lines):
        return lines
    return [*left, Line(lines[-1].number, ""), *_dedented(right)]


def _without_right_border(lines: Lines) -> Lines:
    if not all(_RIGHT_BORDER.search(line.text[-8:]) or line.text.endswith("|") for line in lines):
        return lines
    return [Line(number, text[:-1].rstrip()) for number, text in lines]


def _dedented(lines: Lines) -> Lines:
    """Without the one space that pads a border."""
    is_padded = all(indent_of(line.text) for line in lines if line.text)
    return [Line(number, text[1:]) for number, text in lines] if is_padded else lines


def _rejoined(gutter: Lines, lines: Lines) -> Lines:
    """Beside line numbers, a line with none is the rest of the one above."""
    width = max(len(line.text) for line in lines)
    result: Lines = []
    is_numbered, above = False, ""
    for mark, line in zip(gutter, lines, strict=True):
        if is_numbered and not mark.text:
            result[-1] = Line(result[-1].number, result[-1].text + " " * (len(above) < width) + line.text)
        else:
            result.append(line)
        is_numbered, above = is_numbered or bool(mark.text), line.text
    return result


def _ascii_unboxed(lines: Lines) -> Lines:
    return in_runs(lines, lambda text: "|" in text or _ASCII_RULE.match(text), _ascii_unboxed_run)


def _ascii_unboxed_run(run: Lines) -> Lines:
    """Commands and tables have bars too, so a border must be straight, and some line must hold no other."""
    lines = [line for line in run if not _ASCII_RULE.match(line.text)]
    if len({line.text.index("|") for line in lines}) > 1:
        return run
    is_framed = all(line.text.lstrip().startswith("|") for line in lines)
    if all(line.text.count("|") > 1 + is_framed for line in lines) or any(
        _TABLE_RULE.match(line.text) for line in lines[:2]
    ):
        return run
    return _split(lines, _ASCII_BAR) if is_framed or len(lines) >= _FEWEST_UNFRAMED else run


BOXED = Layer(lambda text: not text.isascii() and _DRAWING.search(text), sparing_values(_unboxed))
ASCII_BOXED = Layer(re.compile(r"\|(?:(?<=\n\|)|.*+\n[^|\n]*+\|)").search, sparing_values(_ascii_unboxed))
