"""Whether a message still holds. An old one is not a cause."""

from collections import defaultdict
from collections.abc import Iterable

from gpurepro.causes.fragments.departures import Departures
from gpurepro.causes.fragments.grammar import Stage
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.fragments.stages import REFUSALS, STEADY_SECONDS
from gpurepro.causes.fragments.statements import Statement
from gpurepro.causes.fragments.ticket import Ticket, seconds
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause
from gpurepro.dump import Event
from gpurepro.model.fields import moment
from gpurepro.objects import uid_of

# No controller's back-off is longer than 1,000 s, so among a cluster's events one that still held would be as recent.
_STALE_SECONDS = 1200
# Events with no object's name are of one object while they are this close together.
_LINES_APART = 4

_Moment = tuple[float, int]


class Recency:
    def __init__(self, ticket: Ticket) -> None:
        self._ticket = ticket
        self._departures = Departures(ticket)
        self._thread: dict[int, object] = {}
        self._moment: dict[int, _Moment] = {}
        self._latest: dict[object, dict[str, _Moment]] = defaultdict(dict)
        self._index(each for each in ticket.dump.events if not ticket.surveys(each.kind))
        stamps = (each.last_seen for each in ticket.dump.events if each.last_seen[4:5] == "-")
        self._now = moment(max(stamps, default="")) or 0

    def is_over(self, statement: Statement, reading: Reading, stages: Iterable[Stage]) -> bool:
        about, event = reading.about, statement.event
        stages = [each for each in stages if reading.cause in each.causes]
        if statement.found:
            found = statement.found
            return any(each.kind in (found.kind, about.kind) and each.object_is_past(found.obj) for each in stages)
        if not event and reading.cause in REFUSALS:
            # What was refused left nothing behind, and an earlier version of the object may well be running.
            return False
        if any(self._ticket.surveys(each.kind) and about.kind in ("", each.kind) for each in stages):
            return True
        if event and self._departures.has_gone(event):
            return True
        if event and event.count > 1 and reading.cause is Cause.EVICTED:
            # It is admitted again after each, so that ends nothing while it keeps happening.
            return self._age(event) > STEADY_SECONDS or "Completed" in self._latest[self._thread[id(event)]]
        if event and (self._is_superseded(event, stages) or self._is_of_a_namesake(event, about)):
            return True
        if about.name:
            return any(self._is_past(each, about) for each in stages if about.kind == each.kind)
        # Those that are shown may be the ones that hold what it needs, so they do not outweigh a fresh event.
        if event and 0 < seconds(event.last_seen) <= STEADY_SECONDS and reading.weight is not Weight.SYMPTOM:
            return False
        shown = {self._ticket.once(_are_all_past, each) for each in stages if about.kind in ("", each.kind)}
        return True in shown and False not in shown

    def _is_superseded(self, event: Event, stages: Iterable[Stage]) -> bool:
        own, latest = self._moment[id(event)], self._latest[self._thread[id(event)]]
        # A person picks the rows that matter, where a cluster's list of Events has them all.
        if (own[0] > 0 or not self._ticket.is_pasted) and self._age(event) > _STALE_SECONDS:
            return True
        # A scheduler gives all its reasons each time, where other programs give one after another.
        if event.reason in ("FailedScheduling", "Pending") and latest[event.reason + event.source][0] > own[0]:
            return True
        # A table's order is that of time, and a list's need not be. What still held would have come again.
        began = (own[0], -1) if own[0] > 0 else own
        return any(latest.get(reason, began) > began for each in stages for reason in each.ended_by)

    def _is_of_a_namesake(self, event: Event, about: Subject) -> bool:
        found = self._ticket.found(about)
        return bool(found and event.uid and uid_of(found.obj) not in ("", event.uid))

    def _is_past(self, stage: Stage, about: Subject) -> bool | None:
        found, row = self._ticket.found(about), self._ticket.row(about)
        if found and (is_past := stage.object_is_past(found.obj)) is not None:
            return is_past
        return stage.row_is_past(row) if row else None

    def _age(self, event: Event) -> float:
        then = moment(event.last_seen) or 0
        return self._now - then if then > 0 else -then

    def _index(self, events: Iterable[Event]) -> None:
        previous, unnamed = None, 0
        for position, event in enumerate(events):
            if not _is_next_to(previous, event):
                unnamed += 1
            previous = event
            thread = self._thread[id(event)] = (event.kind, event.namespace, event.name) if event.name else unnamed
            # Old releases print `<unknown>` for the scheduler's events, which come before the kubelet's.
            when = moment(event.last_seen)
            own = self._moment[id(event)] = (float("-inf") if when is None else when, position)
            for reason in (event.reason, event.reason + event.source):
                self._latest[thread][reason] = max(own, self._latest[thread].get(reason, own))


def _are_all_past(ticket: Ticket, stage: Stage) -> bool | None:
    """None if the ticket shows none of the kind."""
    shown = {stage.row_is_past(row) for row in ticket.rows(stage.kind) if not ticket.is_system(row)}
    shown |= {stage.object_is_past(each.obj) for each in ticket.of_kind(stage.kind)}
    return False not in shown if shown - {None} else None


def _is_next_to(previous: Event | None, event: Event) -> bool:
    if not previous or previous.place.file != event.place.file:
        return False
    return (event.place.line or 0) - (previous.place.line or 0) <= _LINES_APART
