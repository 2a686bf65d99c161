"""What a text held, and where."""

from dataclasses import dataclass, field
from typing import Any


class Mistake(Exception):
    """A cause, and the line of it, counted from 1."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@dataclass
class Source:
    documents: list[tuple[Any, int]] = field(default_factory=list)
    """Each one that is not empty, with its first line."""
    key_lines: dict[int, dict[str, int]] = field(default_factory=dict)
    """By a mapping's id. Manifests can be large, so there only mappings with a `kind` are listed."""

    def line_of(self, mapping: object, key: str | None = None) -> int | None:
        """The line of that key, or else of the mapping's first."""
        lines = self.key_lines.get(id(mapping), {})
        return lines[key] if key in lines else min(lines.values(), default=None)


def twice(key: str, first: int, second: int) -> Mistake:
    hint = "; is a `---` missing between two objects?" if key in ("apiVersion", "kind", "metadata") else ""
    return Mistake(second, f"key {key[:80]!r} appears twice, first on line {first}{hint}")
