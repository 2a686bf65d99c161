"""What a sign is, and what it finds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum

from gpurepro.dump import Excerpt, Found
from gpurepro.objects import describe
from gpurepro.signs.case import Case
from gpurepro.signs.fields import cite


class Basis(IntEnum):
    """What a hit rests on, weakest first."""

    OVER = 0
    """It happened, and the objects show that it has ended. This is never a finding."""
    TOLD = 1
    """A person's description, or a table that fits."""
    QUOTED = 2
    """A program's own words, with no object to check them against."""
    SHOWN = 3
    """The state of objects, or of goroutines."""


@dataclass(frozen=True)
class Hit:
    basis: Basis
    evidence: tuple[Excerpt, ...]
    subject: str = ""
    """Hits on one subject are rival explanations, and only the best are reported."""
    explains: bool = False
    """It names the cause behind what a more general sign sees."""
    about: Found | None = None
    """The object that is in trouble. If its workload turns out to have another cause, the hit is set aside."""


def shown(found: Found, fact: str, *more: Excerpt) -> Hit:
    """The objects show the cause of this one's trouble, which a more general sign may see too."""
    return Hit(Basis.SHOWN, (cite(found, fact), *more), describe(found.obj), explains=True)


Look = Callable[[Case], Iterable[Hit]]


@dataclass(frozen=True)
class Sign:
    look: Look
    logged: tuple[str, ...] = ()
    """Only log lines that hold one of these phrases are kept for it."""
    ruled_out: Callable[[Case], str] | None = None
    """Gives a reason, for a rule on versions that `affected` cannot express."""


def sign(*logged: str, ruled_out: Callable[[Case], str] | None = None) -> Callable[[Look], Sign]:
    return lambda look: Sign(look, logged, ruled_out)
