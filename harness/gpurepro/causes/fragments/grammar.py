"""How a program's messages are declared, and `Messages`, which is all that a component declares of its own."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse, islice
from typing import Protocol

from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.fragments.ticket import Ticket
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause, Confidence
from gpurepro.dump import Row
from gpurepro.dump.quoting import quotation
from gpurepro.objects import Obj

# Only what these match is repeated from a message, so that neither a credential nor a shell's syntax can be.
NAME = r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?"
KEY = r"[A-Za-z0-9](?:[\w./-]{0,315}[A-Za-z0-9])?"
AMOUNT = r"\d{1,20}(?:\.\d{1,9})?(?:[KMGTPE]i?|[mk])?"
# Whoever passes a message on may change its quotes, or lose them.
Q = r"[\"'`]?"

_MOST_MATCHES = 64
_NOT_SEEN = re.compile(
    r"(?:(?:\bnot|n't|\bnever|\bno longer) (?:see|get|say|show|have|about|the usual)\w*(?: an?| any| the)?"
    r"|\bis no|\bnot(?: an?)?) [`'\"]?$",
    re.IGNORECASE,
)


class Grammar(Protocol):
    @property
    def phrase(self) -> str:
        """Plain words that each of its messages holds, with no double quote. It is sought before any pattern."""

    def read(self, text: str) -> Iterable[Reading]:
        """The text is one line, and may hold anything else besides."""


@dataclass(frozen=True)
class Advice:
    """What goes with a cause, whichever message tells of it."""

    cause: Cause
    fix: str
    unsettled: str
    ask: str

    def reading(self, summary: str, *evidence: str, weight: Weight = Weight.STATED, is_guess: bool = False) -> Reading:
        confidence = Confidence.POSSIBLE if is_guess or weight is Weight.SYMPTOM else Confidence.LIKELY
        return Reading(self.cause, summary, self.fix, self.unsettled, self.ask, confidence, weight, evidence=evidence)


@dataclass(frozen=True)
class Message:
    """One format string of a program. The pattern's named groups fill in the summary, and `short` names a resource."""

    phrase: str
    pattern: str
    advice: Advice
    summary: str
    where: str = ""
    """The kind of the object that the group `name` names."""
    weight: Weight = Weight.STATED
    is_guess: bool = False
    """Another cause gives the same words."""
    instead_of: Cause | None = None

    def read(self, text: str) -> Iterator[Reading]:
        for match in islice(filterfalse(is_denied, self._compiled.finditer(text)), _MOST_MATCHES):
            groups = match.groupdict("")
            summary = " ".join(self.summary.format_map(groups).split()).replace(" .", ".")
            where = Subject(self.where, name=groups["name"]) if self.where and groups["name"] else None
            short = (groups["short"],) if "short" in groups else ()
            reading = self.advice.reading(summary, quotation(match), weight=self.weight, is_guess=self.is_guess)
            yield replace(reading, where=where, instead_of=self.instead_of, resources=short)

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


@dataclass(frozen=True)
class Parser:
    """For a message with parts, such as a list of reasons."""

    phrase: str
    read: Callable[[str], Iterable[Reading]]


@dataclass(frozen=True)
class Stage:
    """How to tell that an object has got past some causes, so that a message of them is old."""

    kind: str
    causes: Collection[Cause]
    object_is_past: Callable[[Obj], bool | None]
    row_is_past: Callable[[Row], bool | None]
    """Either gives None if too little is shown."""
    ended_by: tuple[str, ...] = ()
    """Reasons of events."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Messages:
    """The target of a `Component`'s `messages`."""

    grammars: tuple[Grammar, ...] = ()
    stages: tuple[Stage, ...] = ()
    states: Callable[[Ticket], Iterable[Reading]] = lambda _: ()
    """What tables and parts of objects show with no message."""
    logged: tuple[str, ...] = ()
    """Phrases of the log lines that `states` reads."""
    refine: Callable[[Ticket, Reading], Reading] = lambda _, reading: reading
    """The reading, or a better one in the light of the rest of the ticket."""
    owner_labels: Mapping[str, str] = field(default_factory=dict)
    """Labels that name an object's workload, each with that workload's kind."""
    owner: Callable[[Ticket, Subject], Subject | None] = lambda *_: None
    """The owner of an object, where its name tells."""


def is_denied(match: re.Match[str]) -> bool:
    """Whether a person quotes the message to say that it does not appear."""
    return bool(_NOT_SEEN.search(match.string[max(0, match.start() - 40) : match.start()]))


def is_name(text: str) -> bool:
    return bool(re.fullmatch(NAME, text))
