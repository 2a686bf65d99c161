"""Every place in a ticket where a program's message may be, with what the message is about."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gpurepro.causes.fragments.grammar import NAME
from gpurepro.causes.fragments.ticket import Ticket
from gpurepro.causes.records import Subject
from gpurepro.dump import Event, Found, Passage, Place
from gpurepro.model.fields import word

# With any other type it is False that tells of trouble. A True one tells of the past, or of what was passed over.
_TROUBLE_IF_TRUE = re.compile(
    r"Fail|Error|Evicted|Preempted|Deactivat|Unschedulable|Disruption(?!Allowed)|Degraded|Stalled|Remaining|Pressure"
)
_OF_THE_PAST = ("conditions", "lastState", "history")
_MOST_LEVELS = 5
_LOG_FILE = re.compile(r"\.log(?:\.\w+){0,2}$")
_LONGEST_LETTER = 1 << 16

_KIND = r"(?P<kind>[A-Z][A-Za-z]{1,62})"
_NAMED = rf"(?P<name>{NAME})"
_QUALIFIED = rf"(?P<namespace>{NAME})/{_NAMED}"
_REFERENCE = rf"\"?: ?\{{\"name\": ?\"{_NAMED}\"(?:, ?\"namespace\": ?\"(?P<namespace>{NAME})\")?"
# The first that fits. A controller's log names what it reconciles, which is nearer to the owner than what it writes.
_SUBJECTS = (
    ("", rf"\"controllerKind\": ?\"{_KIND}\", ?\"(?P=kind){_REFERENCE}"),
    ("", rf"\"reconciler kind\": ?\"{_KIND}\", ?\"name\": ?\"{_NAMED}\", ?\"namespace\": ?\"(?P<namespace>{NAME})"),
    ("", rf"controllerKind=\"{_KIND}\" (?P=kind)=\"{_QUALIFIED}\""),
    ("", rf"\"(?P<kind>[pP]od|[wW]orkload|job){_REFERENCE}"),
    ("", rf"\b(?P<kind>pod|workload|job)=\"{_QUALIFIED}\""),
    ("StatefulSet", rf"[cC]reate Pod \S{{1,253}} in StatefulSet {_NAMED}"),
    ("Deployment", rf"deployment \"{_NAMED}\" exceeded its progress deadline"),
    ("ReplicaSet", rf"ReplicaSet \"{_NAMED}\" has timed out progressing"),
    ("", rf"ObjectReference\{{Kind:\"{_KIND}\", Namespace:\"(?P<namespace>{NAME})\", Name:\"{_NAMED}\""),
    ("Pod", rf"\b[pP]od/{_NAMED}: "),
    ("Pod", rf"(?: in pod | pod=){_NAMED}_(?P<namespace>{NAME})\("),
    ("Pod", rf"evicting pods?[/ ]\"?(?:(?P<namespace>{NAME})/)?{_NAMED}"),
    ("", rf"\b{_KIND}(?:\.{NAME})? \"{_NAMED}\" is invalid"),
    ("", rf"\b(?P<kind>[a-z]{{3,63}})(?:\.{NAME})? \"{_NAMED}\" is forbidden"),
)


@dataclass(frozen=True)
class Statement:
    text: str
    place: Place
    about: Subject
    event: Event | None = None
    found: Found | None = None
    """The object in whose status it is."""


def statements_in(ticket: Ticket) -> Iterator[Statement]:
    for found in ticket.objects:
        about = Subject.of(found.obj)
        for text in (*_conditions(found), *_messages(found.obj.get("status"), _MOST_LEVELS)):
            yield Statement(text, found.place, about, found=found)
    for event in ticket.dump.events:
        if not ticket.surveys(event.kind):
            about = Subject(event.kind, event.namespace, event.name)
            yield Statement(f"{event.reason}: {event.message}", event.place, about, event)
    for passage in _passages(ticket):
        yield Statement(passage.text, passage.place, Subject())


def named_in(text: str, ticket: Ticket) -> Subject:
    """The object that a message or its log line names."""
    for kind, pattern in _SUBJECTS:
        if match := re.search(pattern, text):
            parts = match.groupdict("")
            spelled = kind or parts["kind"]
            known = (each.kind for each in ticket.kinds.kinds if spelled.lower() in (each.kind.lower(), each.plural))
            if kind := next(known, spelled if spelled[0].isupper() else ""):
                return Subject(kind, parts.get("namespace", ""), parts["name"])
    return Subject()


def _conditions(found: Found) -> Iterator[str]:
    for each in found.conditions:
        status, is_trouble = word(each, "status"), bool(_TROUBLE_IF_TRUE.search(word(each, "type")))
        if (not status or (status == "True") == is_trouble) and not word(each, "message").startswith("Previously:"):
            yield _text(each)


def _messages(value: object, room: int) -> Iterator[str]:
    """Any kind's status has its own places for them."""
    if isinstance(value, dict) and room:
        if text := _text(value):
            yield text
        for key, part in value.items():
            if key not in _OF_THE_PAST:
                yield from _messages(part, room - 1)
    elif isinstance(value, list) and room:
        for part in value:
            yield from _messages(part, room - 1)


def _text(part: object) -> str:
    return " ".join(": ".join(filter(None, (word(part, "reason"), word(part, "message")))).split())


def _passages(ticket: Ticket) -> list[Passage]:
    """Beside a cluster's objects, only what may be a covering letter."""
    dump = ticket.dump
    if ticket.is_pasted:
        return [*dump.text, *dump.logs]
    sizes: Counter[str] = Counter()
    for each in dump.text:
        sizes[each.place.file] += len(each.text)
    letters = {file for file, size in sizes.items() if size <= _LONGEST_LETTER and not _LOG_FILE.search(file[-80:])}
    letters -= {each.place.file for each in dump.objects if not each.partial}
    return [each for each in dump.text if each.place.file in letters]
