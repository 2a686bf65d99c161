"""An empty line after every line, as mail editors and doubled carriage returns leave."""

import re
from itertools import pairwise

from gpurepro.dump.pastes.lines import Layer, Line, Lines, sparing_values

# Indented, in columns, a field, a list's item, a table's row or a stack frame: what paragraphs are not.
_PRINTED = re.compile(
    r"""\s|[-#|\u2502{}\[\]]|```|\$[ ]|goroutine[ ]\d|[\w./"-]++(?:[ ][A-Z]\w*+){0,3}:(?:\s|$)|\S+\)$
    |.*?\S(?:[ ][ ]|\t|[ ]\|[ ]|,\S*,)""",
    re.VERBOSE,
)
_SHORTEST_WRAPPED = 40


def _single_spaced(lines: Lines) -> Lines:
    written = [at for at, line in enumerate(lines) if line.text.strip()]
    # Doubling makes one empty line of none, and three of one.
    runs: list[list[tuple[int, int]]] = [[]]
    for first, second in pairwise(written):
        if (second - first) % 2 == 0:
            runs[-1].append((first, second))
        elif runs[-1]:
            runs.append([])
    added: set[int] = set()
    for run in runs:
        tight = [(a, b) for a, b in run if b - a == 2 and _belong_together(lines[a], lines[b])]
        is_everything = len(run) == len(written) - 1
        if len(tight) >= (1 if is_everything else 3):
            gaps = run if is_everything or any(b - a > 2 for a, b in run) else tight
            added.update(at for first, second in gaps for at in range(first + 1, second, 2))
    return [line for at, line in enumerate(lines) if at not in added]


def _belong_together(first: Line, second: Line) -> bool:
    one, other = first.text.rstrip(), second.text.rstrip()
    if _PRINTED.match(one) and _PRINTED.match(other):
        return True
    return len(one) >= _SHORTEST_WRAPPED and one[-1].isalnum() and other[0].islower() and len(one) <= 200


DOUBLE_SPACED = Layer(re.compile(r"\n[ \t]*+\n.++\n(?:[ \t]*+\n|\Z)").search, sparing_values(_single_spaced))
