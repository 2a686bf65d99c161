"""Gathers what the parsers find, without duplicates."""

from dataclasses import replace
from typing import Any

from gpurepro.dump.cleaning import straightened
from gpurepro.dump.clues import Clues
from gpurepro.dump.logs import Logs
from gpurepro.dump.model import Dump, Event, Found, GoroutineDump, LineFilter, Passage, Place, Table, Unread
from gpurepro.dump.trimming import Sharer, trimmed
from gpurepro.dump.vocabulary import Vocabulary
from gpurepro.model import KnownKinds
from gpurepro.objects import Obj, dig, uid_of

_MAX_UNREAD_PER_FILE = 10
_NOWHERE = Place("")


class Collector:
    def __init__(self, keep_line: LineFilter, kinds: KnownKinds) -> None:
        self.vocabulary = Vocabulary(kinds)
        self.logs = Logs(keep_line)
        self.clues = Clues(self.vocabulary.versions)
        self.without_events: list[Found] = []
        self.tables: list[Table] = []
        self.goroutine_dumps: list[GoroutineDump] = []
        self.text: list[Passage] = []
        self.listed: set[str] = set()
        self.names: dict[tuple[str, str], frozenset[str]] = {}
        self.origin = ""
        # Characters of free text so far, apart for files that are named like logs, which must not crowd out the rest.
        self.text_size = {True: 0, False: 0}
        self.share = Sharer().share
        self._objects: dict[object, Found] = {}
        self._events: dict[object, Event] = {}
        self._unread: dict[str, list[Unread]] = {}

    def skip(self, place: Place, reason: str, *, once: bool = False) -> None:
        """Notes what was not read. With `once`, a file's first place stands for all that have this reason."""
        noted = self._unread.setdefault(place.file, [])
        if any(each.reason == reason and (once or each.place == place) for each in noted):
            return
        if len(noted) < _MAX_UNREAD_PER_FILE:
            noted.append(Unread(place, reason))
        elif len(noted) == _MAX_UNREAD_PER_FILE:
            noted.append(Unread(place, "this and perhaps more of the file, which is not listed"))

    def add_object(self, obj: Obj, place: Place, *, partial: bool = False) -> None:
        if obj.get("kind") == "Event":
            self.add_event(self._event(obj, place), _real_uid(obj))
            return
        found = Found(self.share(trimmed(obj)), place, partial)
        key: object = _real_uid(obj) or _name(found)
        known = self._objects.get(key)
        if known and (_name(known) != _name(found) or not _real_uid(obj)):
            if known.obj == found.obj:
                return
            # Not provably the same object: perhaps a manifest before and after a change.
            key, known = len(self._objects), None
        if not known or _freshness(found) > _freshness(known):
            self._objects[key] = found

    def add_event(self, event: Event, uid: str = "") -> None:
        key = (uid, event.name, event.reason) if uid else replace(event, place=_NOWHERE)
        if key not in self._events or event.count > self._events[key].count:
            self._events[key] = event

    def dump(self) -> Dump:
        whole = {_name(found) for found in self._objects.values() if not found.partial and _real_uid(found.obj)}
        objects = tuple(found for found in self._objects.values() if not (found.partial and _name(found) in whole))
        logs = self.logs.kept(self.skip)
        return Dump(
            objects=objects,
            events=tuple(self._events.values()),
            without_events=tuple(self.without_events),
            tables=tuple(self.tables),
            logs=logs,
            goroutine_dumps=tuple(self.goroutine_dumps),
            text=tuple(self.text),
            versions=self.clues.versions(objects, self.tables, self.text),
            unread=tuple(each for noted in self._unread.values() for each in noted),
            listed=frozenset(self.listed),
            names=self.names,
            origin=self.origin,
        )

    def _event(self, obj: Obj, place: Place) -> Event:
        """From either of the two Event APIs."""

        def first(*paths: str) -> Any:
            values = (dig(obj, *path.split(".")) for path in paths)
            return self.share(" ".join(str(next(filter(None, values), "")).split()))

        about = "regarding" if "regarding" in obj else "involvedObject"
        count = first("series.count", "count", "deprecatedCount")
        return Event(
            type=first("type"),
            reason=first("reason"),
            message=straightened(first("message", "note")),
            place=place,
            kind=first(f"{about}.kind"),
            namespace=first(f"{about}.namespace"),
            name=first(f"{about}.name"),
            uid=first(f"{about}.uid"),
            source=first("source.component", "reportingComponent", "reportingController"),
            count=_number(count) or 1,
            last_seen=first("series.lastObservedTime", "lastTimestamp", "eventTime", "deprecatedLastTimestamp"),
        )


def _name(found: Found) -> tuple[str, str, str]:
    return found.kind, found.namespace, found.name


def _real_uid(obj: Obj) -> str:
    uid = uid_of(obj)
    return "" if "***" in uid else uid


def _freshness(found: Found) -> tuple[bool, int]:
    return not found.partial, _number(str(dig(found.obj, "metadata", "resourceVersion")))


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 30 else 0
