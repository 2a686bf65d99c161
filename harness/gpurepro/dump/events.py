"""Events as `kubectl describe`, `kubectl get events` and `kubectl events` print them, with or without a header."""

import re

from gpurepro.dump.cleaning import indent_of, normalised, wraps
from gpurepro.dump.cursor import Cursor
from gpurepro.dump.model import Event, Found
from gpurepro.dump.vocabulary import Vocabulary

AGE = r"(?:(?:\d{1,5}[smhdy]){1,3}|<unknown>|<invalid>)"
_SEEN = rf"(?P<age>{AGE})(?:[ ]\(x(?P<count>\d{{1,9}})[ ]over[ ]{AGE}\))?"
_WHAT = r"(?P<type>Normal|Warning)\s++(?P<reason>\w++)\s++"
_DESCRIBED = re.compile(rf"\s*+{_WHAT}{_SEEN}(?P<gap>\s++)(?P<rest>.*)")
_LISTED = re.compile(
    rf"\s*+(?:(?P<namespace>[a-z0-9-]++)\s++)??{_SEEN}\s++{_WHAT}(?P<kind>[\w.]++)/(?P<name>\S++)\s*+(?P<rest>.*)"
)
_SOURCE = re.compile(r"([a-z][\w./-]*)(?:, \S+)?(?:\s+|$)")
_WIDE = re.compile(r"(?:spec\.\S+\s+)?(?:([a-z][\w./-]*)(?:, \S+)?\s{2,})?(.*)")
_WIDE_END = re.compile(rf"(?<=\S)\s++{AGE}\s++(\d{{1,9}})\s++\S+\.[0-9a-f]+$")
_HEADER = r"Type\s++Reason\s++Age\s++From\s++Message|(?:NAMESPACE\s++)?LAST[ ]SEEN\s++TYPE\s|----\s++------\s++----\s"
START = (
    rf"{_HEADER}|(?:Normal|Warning)\s++\w++\s++{AGE}\s"
    rf"|(?:[a-z0-9-]++\s++)??{AGE}(?:[ ]\([^)]{{1,40}}\))?\s++(?:Normal|Warning)\s"
)
_PASSED_OVER = re.compile(rf"\s*+(?:{_HEADER}|\.\.\.\s*$)")
_FIELD = re.compile(r"[A-Z][\w -]{0,40}:(?:\s\s|\s*$)")


def read_events(cursor: Cursor, about: Found | None, vocabulary: Vocabulary) -> list[Event]:
    events = []
    wide = False
    while line := cursor.peek():
        place = cursor.place
        row = _DESCRIBED.match(line) or _LISTED.match(line)
        if not row and not _PASSED_OVER.match(line):
            break
        cursor.drop(line)
        if not row:
            wide = wide or "SUBOBJECT" in line
            continue
        message, source, count = _with_continuation(row["rest"].strip(), line, cursor), "", row["count"]
        kind, namespace, name = (about.kind, about.namespace, about.name) if about else ("", "", "")
        if row.re is _LISTED:
            kind = vocabulary.kind_named(row["kind"]) or row["kind"]
            namespace, name = row["namespace"] or "", row["name"]
            if wide and (end := _WIDE_END.search(message)) and (middle := _WIDE.match(message[: end.start()])):
                source, message, count = middle[1] or "", middle[2], end[1]
        elif (named := _SOURCE.match(message)) and not _lacks_source(row["gap"], named[0]):
            source, message = named[1], message[named.end() :]
        events.append(
            Event(
                row["type"], row["reason"], normalised(message), place, kind, namespace, name,
                source=source, count=int(count or 1), last_seen=row["age"],
            )
        )  # fmt: skip
    return events


def _lacks_source(gap: str, word: str) -> bool:
    """Columns are two spaces apart, so in an aligned table a word with one space after it begins the message."""
    return len(gap) >= 8 and word.endswith(" ") and not word.endswith("  ")


def _with_continuation(message: str, line: str, cursor: Cursor) -> str:
    indent = indent_of(line)
    for _ in range(20):
        following = cursor.peek()
        if _DESCRIBED.match(following) or _LISTED.match(following) or _PASSED_OVER.match(following):
            break
        deeper = following.strip() and indent_of(following) > indent
        if _FIELD.match(following) or not (deeper or wraps(line, following)):
            break
        line = cursor.take()
        message += " " + line.strip()
    return message
