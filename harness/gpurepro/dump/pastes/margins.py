"""What stands before each line: a mail's quote marks, a CI system's time, or the line's number."""

import re
from itertools import pairwise

from gpurepro.dump.logs import LEVEL, LOG_LINE
from gpurepro.dump.pastes.lines import Layer, Line, Lines, in_runs, sparing_values

_SHORTEST_RUN = 3

_QUOTE = re.compile(r" ?(?:> ?){1,20}")

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_DATE = r"\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2},?[ ][\w ]{2,16}[ ]"
_TIME = rf"(?:{_DATE})?{_CLOCK}(?:Z|[ ]?[+-]\d\d:?\d\d|[ ]UTC|[ ]GMT)?"
STAMP = re.compile(
    rf"""(?:[^\t\n]{{1,100}}\t[^\t\n]{{1,200}}\t(?=\d{{4}}-)|[ ]{{0,8}})(?:  # gh run view --log: the job and step
        (?P<time>{_TIME})(?:[ ][0-9a-f]{{2}}[OE](?P<goes_on>\+)?)?          # GitHub, Azure; GitLab
      | \[{_TIME}\](?:[ iWE]?:\t(?:[ ]?\[Step[ ]\d+/\d+\])?)?               # Jenkins; TeamCity
      | \[[\d/., -]{{0,12}}\d:\d\d(?:[ ][AP]M)?\](?:[ ][\w .-]{{1,30}}:)?        # a chat: the time, and who spoke
      | \#\d{{1,3}}[ ]\d{{1,5}}\.\d{{1,3}}                                  # BuildKit
    )(?:[ \t]|$|(?<=\+))""",
    re.VERBOSE,
)
_LEVELLED = re.compile(rf"[\s|-]{{0,6}}\[?{LEVEL}|\S{{1,255}} \S{{1,80}}\[\d+\]:")
_NANOSECONDS = re.compile(r"\.\d{9}")
_TRANSCRIPT = re.compile(r"[$+] |```|apiVersion: |NAME(?:SPACE)? |Events:|$")
_CI_MARKER = re.compile(r"##\[[a-z]{1,12}\]|\[command\]|::(?:group|endgroup|error|warning)::|section_(?:start|end):\S+")

# cat -n, nl, grep -n with or without a file's name, and editors' gutters. bat's is a pane.
NUMBER = re.compile(r"(?:[\w./-]{1,200}\.[a-z]{2,5}[:-](?=\d+[:-]))? {0,8}(\d{1,7})(\t| {1,2}\|(?: |$)|[:-]| |$)")


def _unquoted(lines: Lines) -> Lines:
    return _without(_QUOTE, lines)


def _unstamped(lines: Lines) -> Lines:
    stamped = sum(bool(STAMP.match(line.text)) for line in lines)
    # A command's progress bar or a wrapped line leaves lines with no time among those that have one.
    if 2 * stamped > sum(bool(line.text) for line in lines):
        return _unstamped_run(lines)
    return in_runs(lines, STAMP.match, lambda run: _unstamped_run(run) if len(run) >= _SHORTEST_RUN else run)


def _unstamped_run(run: Lines) -> Lines:
    stamps = [STAMP.match(line.text) for line in run]
    if _is_a_programs_log([stamp for stamp in stamps if stamp]):
        return run
    result: Lines = []
    for line, stamp in zip(run, stamps, strict=True):
        text = line.text[stamp.end() :] if stamp else line.text
        if stamp and stamp["goes_on"] and result:
            result[-1] = Line(result[-1].number, result[-1].text + text)
        else:
            result.append(Line(line.number, text))
    return result


def _is_a_programs_log(stamps: list[re.Match[str]]) -> bool:
    """Its times are what mark its lines as a log's, and keep them from being read as a person's words."""
    rests = [stamp.string[stamp.end() :] for stamp in stamps]
    if 2 * sum(bool(_LEVELLED.match(rest)) for rest in rests) > len(rests):
        return True
    # kubectl logs --timestamps
    return bool(_NANOSECONDS.search(stamps[0]["time"] or "")) and not any(map(_TRANSCRIPT.match, rests))


def _unnumbered(lines: Lines) -> Lines:
    # nl does not number empty lines, and grep parts its groups with dashes.
    return in_runs(lines, lambda text: text.strip() in ("", "--") or NUMBER.match(text), _unnumbered_run)


def _unnumbered_run(run: Lines) -> Lines:
    matches = [match for line in run if (match := NUMBER.match(line.text))]
    steps = [int(second[1]) - int(first[1]) for first, second in pairwise(matches)]
    by_grep = all(match[2] in (":", "-") for match in matches) and all(step > 0 for step in steps)
    counts_up = 4 * steps.count(1) >= 3 * len(steps)
    if not matches or not (by_grep or counts_up):
        return run
    if len(matches) < _SHORTEST_RUN and not (steps == [1] or all(map(_is_no_sentence, matches))):
        return run
    # Where numbers are padded on their right, the text begins in one column whatever their length.
    column = max(match.end() for match in matches)
    if any(match.string[match.end() : column].strip() for match in matches):
        column = 0
    return [
        Line(line.number, line.text[max(column, match.end()) :] if (match := NUMBER.match(line.text)) else "")
        for line in run
    ]


def _is_no_sentence(numbered: re.Match[str]) -> bool:
    """A sentence may begin with a number, and so may a date."""
    rest = numbered.string[numbered.end() :].lstrip()
    is_printed = (
        LOG_LINE.match(rest) or STAMP.match(rest) or rest.startswith(("{", "[{", "NAME ", "Warning ", "Normal "))
    )
    return bool(is_printed) or (numbered[2].strip(" ") in ("\t", ":", "|") and not rest[:1].isdigit())


def _without(prefix: re.Pattern[str], lines: Lines) -> Lines:
    return [Line(line.number, line.text[m.end() :]) if (m := prefix.match(line.text)) else line for line in lines]


QUOTED = Layer(re.compile(r"\n ?>").search, _unquoted)
STAMPED = Layer(
    re.compile(r"\n(?: {0,8}+(?:[\d\[#][\d\[ ]|[A-Z][a-z][a-z],? |\[[A-Z])|[^\t\n]{1,100}+\t[^\t\n]++\t\d)").search,
    sparing_values(_unstamped),
)
NUMBERED = Layer(re.compile(r"\n(?: {0,8}+\d{1,7}+[\t :.-]|[\w./-]{3,200}+:\d+:)").search, sparing_values(_unnumbered))
CI_MARKERS = Layer(re.compile(rf"\n(?:{_CI_MARKER.pattern})").search, lambda lines: _without(_CI_MARKER, lines))
