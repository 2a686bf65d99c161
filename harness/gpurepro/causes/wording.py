"""Lists, counts and other parts of sentences."""

import difflib
from collections.abc import Iterable
from functools import lru_cache

from gpurepro.causes.words import Confidence
from gpurepro.model import Kind

_MOST_LISTED = 4


def listed(things: Iterable[object], total: int | None = None) -> str:
    """`a, b, c, d and 3 more`. Give the `total` if these are only the first."""
    words = list(map(str, things))
    first = words[:_MOST_LISTED]
    more = (len(words) if total is None else total) - len(first)
    return ", ".join(first) + (f" and {more:,} more" if more > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def absent(confidence: Confidence) -> str:
    return "does not exist" if confidence is Confidence.CERTAIN else "is not among the objects read"


def listing(*kinds: Kind) -> str:
    """A fixed command: nothing from a dump is in it."""
    names = ",".join(f"{kind.plural}{'.' * bool(kind.group)}{kind.group}" for kind in kinds)
    return f"kubectl get {names}{' -A' * any(kind.namespaced for kind in kinds)} -o yaml"


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The one that may have been meant, or nothing."""
    return _nearest(name, tuple(sorted(known)[:200]), cutoff)


@lru_cache(maxsize=1024)
def _nearest(name: str, known: tuple[str, ...], cutoff: float) -> str:
    return "".join(difflib.get_close_matches(name, known, n=1, cutoff=cutoff))
