"""A position in a text that is too long to hold."""

import re

from gpurepro.dump.cleaning import straightened
from gpurepro.dump.model import Place
from gpurepro.dump.pastes import Paste

# A longer line is handed out in pieces, which also bounds the work of every regex that is tried on a line.
MAX_LINE = 1 << 15
# No single object comes near this: etcd holds 1.5 MiB.
MAX_VALUE = 1 << 24


class Cursor:
    def __init__(self, file: str, text: Paste) -> None:
        self.file = file
        # Counted in the plain text, which may have fewer lines than the file: cite `place_of(line)`.
        self.line = 1
        self.origin = text.origin
        self._blocks = iter(text)
        self._text = ""
        self._at = 0
        self._released = 0

    @property
    def consumed(self) -> int:
        return self._released + self._at

    @property
    def place(self) -> Place:
        return self.place_of(self.line)

    def place_of(self, line: int) -> Place:
        return Place(self.file, self.origin(line))

    def ahead(self, size: int) -> str:
        """Shorter than that only at the end."""
        self._fill(size)
        return self._text[self._at : self._at + size]

    def skip(self, size: int) -> None:
        self.line += self._text.count("\n", self._at, self._at + size)
        self._at = min(self._at + size, len(self._text))

    def peek(self) -> str:
        """The rest of the line, with its newline. Empty at the end."""
        end = self._text.find("\n", self._at, self._at + MAX_LINE)
        if end >= 0:
            return self._text[self._at : end + 1]
        text = self.ahead(MAX_LINE)
        return text[: text.find("\n") + 1 or None]

    def drop(self, line: str) -> None:
        """Moves past what `peek` returned."""
        self._at += len(line)
        self.line += line.endswith("\n")

    def take(self) -> str:
        line = self.peek()
        self.drop(line)
        return line

    def upcoming(self, count: int) -> list[str]:
        """The next few lines, if they are of an ordinary length. Empty ones stand for the rest."""
        return [*self.ahead(4096).split("\n", count), *[""] * count][:count]

    def match(self, pattern: re.Pattern[str], within: int = 4096) -> re.Match[str] | None:
        """Moves past the pattern, if it comes next."""
        match = pattern.match(straightened(self.ahead(within)))
        if match:
            self.skip(match.end())
        return match

    def take_lines_before(self, boundary: re.Pattern[str]) -> str:
        """Up to and including the newline at which the pattern matches, or MAX_VALUE characters."""
        size = 2048
        while True:
            text = self.ahead(size)
            match = boundary.search(text)
            # Near the end of the window, the pattern may have seen only part of a line.
            if len(text) < size or size >= MAX_VALUE or (match and match.start() < size - 512):
                text = text[: match.start() + 1] if match else text
                self.skip(len(text))
                return text
            size = min(size * 4, MAX_VALUE)

    def _fill(self, size: int) -> None:
        missing = size - (len(self._text) - self._at)
        parts = []
        while missing > 0 and (block := next(self._blocks, None)) is not None:
            parts.append(block)
            missing -= len(block)
        if parts:
            self._released += self._at
            self._text, self._at = "".join([self._text[self._at :], *parts]), 0
