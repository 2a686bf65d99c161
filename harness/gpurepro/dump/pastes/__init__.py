"""Takes off what terminals, chats, CI systems and other tools laid over a text, in whatever order they did."""

import textwrap
from array import array
from collections.abc import Iterable, Iterator, Sequence

from gpurepro.dump.logs import LOG_LINE
from gpurepro.dump.pastes import grids, margins, markup, panes, spacing, wrapping
from gpurepro.dump.pastes.lines import Layer, Line

# The first that is there comes off, and the search begins again. Wrapping is first since it is known by lengths.
_LAYERS = (
    wrapping.WRAPPED,
    margins.QUOTED,
    margins.STAMPED,
    margins.NUMBERED,
    margins.CI_MARKERS,
    spacing.DOUBLE_SPACED,
    markup.SERIALISED,
    markup.LINKS,
    markup.ENTITIES,
    markup.ESCAPES,
    markup.CODE_MARKS,
    grids.DELIMITED,
    panes.BOXED,
    panes.ASCII_BOXED,
    grids.DECORATED,
)
_MOST_LAYERS = 12
_LONG_LOG = 200
_MOST_NUMBERS = 1 << 22


class Paste:
    """The plain text of a file, a block at a time, and the line of the file that each of its lines came from."""

    def __init__(self, blocks: Iterable[str], *, as_written: bool = False) -> None:
        self._blocks = blocks
        self._layers = () if as_written else _LAYERS
        # None while every line is where it was.
        self._numbers: array[int] | None = None
        self._lines_read = 0

    def __iter__(self) -> Iterator[str]:
        blocks = iter(self._blocks)
        block = next(blocks, "")
        following = next(blocks, None)
        text, found = self._plain(block, () if _is_a_long_log(block) else self._layers, is_whole=following is None)
        yield text
        # A long dump is read at full speed: only what lay over its first block is looked for in the others.
        layers = [layer for layer in _LAYERS if layer in found]
        while following is not None:
            yield self._plain(following, layers, is_whole=False)[0] if layers else following
            following = next(blocks, None)

    def origin(self, number: int) -> int | None:
        if self._numbers is None:
            return number
        return self._numbers[number - 1] if number <= len(self._numbers) else None

    def _plain(self, text: str, layers: Sequence[Layer], *, is_whole: bool) -> tuple[str, list[Layer]]:
        first, count = self._lines_read + 1, text.count("\n")
        self._lines_read += count
        numbers: Sequence[int] = range(first, first + count)
        found: list[Layer] = []
        # A block that ends within a line is part of one that is too long to have been pasted.
        while text.endswith("\n") and len(found) < _MOST_LAYERS and (peeled := _peel(text, numbers, layers, found)):
            text, numbers = peeled
            if is_whole:
                text = textwrap.dedent(text)
        if self._numbers is None and found and list(numbers) != list(range(first, first + count)):
            self._numbers = array("I", range(1, min(first, _MOST_NUMBERS + 1)))
        if self._numbers is not None and len(self._numbers) < _MOST_NUMBERS:
            self._numbers.extend(numbers)
        return text, found


def _is_a_long_log(text: str) -> bool:
    """Bundles hold thousands, straight from the programs that wrote them."""
    lines = text.split("\n", _LONG_LOG)[:-1]
    return len(lines) == _LONG_LOG and sum(bool(LOG_LINE.match(line)) for line in lines) > 0.9 * _LONG_LOG


def _peel(
    text: str, numbers: Sequence[int], layers: Sequence[Layer], found: list[Layer]
) -> tuple[str, list[int]] | None:
    """Takes off one layer, and adds it to those found."""
    searched, lines = "\n" + text, None
    for layer in layers:
        # Joined lines could be taken for wrapped ones at another width.
        if (layer is wrapping.WRAPPED and layer in found) or not layer.hint(searched):
            continue
        lines = lines or list(map(Line, numbers, text.split("\n")))
        if (plain := layer.undo(lines)) != lines:
            found.append(layer)
            return "".join(f"{line.text}\n" for line in plain), [line.number for line in plain]
    return None
