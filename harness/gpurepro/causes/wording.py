"""Lists and counts, for sentences."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 4


def listed(things: Iterable[object], total: int | None = None) -> str:
    """`a, b, c, d and 3 more`. Give the `total` if these are only the first."""
    words = list(map(str, things))
    first = words[:_MOST_LISTED]
    more = (len(words) if total is None else total) - len(first)
    return ", ".join(first) + (f" and {more:,} more" if more > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The one that may have been meant, or nothing."""
    return "".join(difflib.get_close_matches(name, sorted(known)[:200], n=1, cutoff=cutoff))
