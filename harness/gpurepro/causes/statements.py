"""What programs say of an object now, and how that is weighed against the sums."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from gpurepro.causes.family import Family
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.snapshot import Snapshot, conditions_of
from gpurepro.causes.wording import absent
from gpurepro.causes.words import Cause, Confidence
from gpurepro.dump import Event
from gpurepro.model.fields import word
from gpurepro.objects import Obj, condition, name_of

_BAD_IF_TRUE = ("Fail", "Error", "Unschedulable")
_NOT_FOUND = re.compile(r'\b([A-Z]\w*)[\w.-]* "([\w.-]+)" not found$')
_ABSENT = re.compile(
    r"""(?<![\w.-])([\w.-]{1,253})"? (?:not found|does(?: not|n't) exist)"""
    r"""|(?:missing \w{1,63}\(s\):|there is no \w{1,63}) (\[[^]]{0,2000}|\S{1,2000})"""
)
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?")
_OF_ONE_OBJECT = (Cause.MISSING_REFERENCE, Cause.QUEUE_MISSING, Cause.NAMESPACE_QUOTA)


def said_in(family: Family, obj: Obj, condition_type: str) -> Explanation | None:
    text = word(condition(obj, condition_type), "message")
    return said(family, obj, text, f"has the condition {condition_type}")


def said(family: Family, obj: Obj, text: str, source: str) -> Explanation | None:
    """A message is never quoted whole, since it can repeat anything that a manifest holds."""
    read = family.snapshot.read_message(text) if text else None
    if not read:
        return None
    evidence = family.snapshot.cite(obj, f"{source}: {words}" if (words := " ".join(read.evidence[:1])) else source)
    confidence = min(read.confidence, Confidence.LIKELY)
    missing = frozenset(name for each in _ABSENT.findall(text) for name in _NAME.findall(" ".join(each)))
    return replace(read, subject=family.subject, confidence=confidence, evidence=(evidence,), missing=missing)


def complaints(family: Family, obj: Obj, *, ended_by: Collection[str] = ()) -> Iterator[Explanation]:
    """From its conditions, then from its warnings, newest first, back to an event whose reason is in `ended_by`."""
    for each in conditions_of(obj):
        kind = word(each, "type")
        is_bad = (word(each, "status") == "True") == any(part in kind for part in _BAD_IF_TRUE)
        if is_bad and (found := said_in(family, obj, kind)):
            yield found
    for event in current_warnings(family.snapshot, obj, ended_by):
        if found := said(family, obj, event.message, f"has the event {event.reason}"):
            yield found


def current_warnings(snapshot: Snapshot, obj: Obj, ended_by: Collection[str] = ()) -> list[Event]:
    """Times have whole seconds, so only an end in a later second counts."""
    events = snapshot.events_of(obj)
    end = min((snapshot.age(each.last_seen) for each in events if each.reason in ended_by), default=float("inf"))
    warnings = [each for each in events if each.type == "Warning" and snapshot.age(each.last_seen) <= end]
    return [each for each in warnings if not _misses(each, obj)]


def _misses(event: Event, obj: Obj) -> bool:
    """A webhook's cache did not yet have the very object that is here. The next try gets past that."""
    missed = _NOT_FOUND.search(event.message[-400:])
    return missed is not None and (missed[1], missed[2]) == (obj.get("kind"), name_of(obj))


def weighed(found: Explanation | None, told: Explanation | None, alike: Collection[Cause] = ()) -> Explanation | None:
    """Sums that are sure stand. Others rise a step where the program agrees, and give way where it does not.

    A program has one message for the causes in `alike`, so it can neither confirm one of them nor deny it.
    It confirms that an object is absent only by saying so of that object.
    """
    if not found or not told:
        return found or told
    if found.cause in alike and told.cause in alike and found.confidence > Confidence.POSSIBLE:
        return replace(found, evidence=found.evidence + told.evidence)
    if (
        found.cause is told.cause
        and found.cause not in alike
        and (found.confidence is Confidence.CERTAIN or found.missing <= told.missing)
        and (found.cause not in _OF_ONE_OBJECT or may_be_one(found.where, told.where))
    ):
        confidence = Confidence(min(found.confidence + 1, Confidence.CERTAIN))
        summary = found.summary.replace(absent(found.confidence), absent(confidence))
        return replace(found, confidence=confidence, summary=summary, evidence=found.evidence + told.evidence)
    return found if found.confidence is Confidence.CERTAIN else told


def may_be_one(ours: Subject | None, theirs: Subject | None) -> bool:
    return not ours or not theirs or not theirs.name or (ours.kind, ours.name) == (theirs.kind, theirs.name)
