"""Finding a program's message wherever it is, and leaving out what the objects show to be over."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from gpurepro.dump import Event, Excerpt, Found, Passage, Place, Row
from gpurepro.model.fields import is_before, items, number, word
from gpurepro.objects import describe, is_deleting, is_true, uid_of
from gpurepro.signs.case import Case
from gpurepro.signs.fields import all_ready, phase
from gpurepro.signs.model import Basis, Hit, Sign

# With one of these True, a message tells of the past, or of alternatives that were passed over.
_GOOD_NEWS = {"", "QuotaReserved", "Admitted", "Requeued", "Finished", "Active", "Ready", "Available", "PodScheduled"}
_NO_STATUS = "has a condition"
_NOT_SEEN = (
    r"(?i)(?:(?:\bnot|n't|\bnever|\bno longer) (?:see|get|say|show|have|about|the usual)\w*(?: an?| any| the)?"
    r"|\bis no|\bnot(?: an?)?) [`'\"]?$"
)


@dataclass(frozen=True)
class About:
    """The kind that a message is about, and how to tell that one of them is past its trouble."""

    kind: str
    is_well: Callable[[Found], bool]
    row_is_well: Callable[[Row], bool]
    ended_by: tuple[str, ...] = ()
    """Reasons of events that end it."""
    made_for: Callable[[Event], tuple[str, str] | None] = lambda _: None
    """The kind and name of the object's owner, where its event gives that away. Some dumps hold only the owner."""
    suffix: str = ""
    """The end of a name, which differs when the object is made again."""
    collected_with: str = ""
    """A kind that nobody collects without this one."""

    def is_surveyed(self, case: Case, namespace: str = "") -> bool:
        return case.surveys(self.kind, namespace, collected_with=self.collected_with)


UNSCHEDULED_POD = About(
    "Pod",
    lambda found: phase(found) not in ("", "Pending") or is_true(found.obj, "PodScheduled"),
    lambda row: row["STATUS"] != "Pending",
    ("Scheduled",),
)
FAILED_POD = About("Pod", lambda found: phase(found) not in ("", "Failed"), lambda row: row["STATUS"] == "Running")
STATEFUL_SET = About(
    "StatefulSet",
    lambda found: number(found.obj, "status", "replicas") >= max(1, number(found.obj, "spec", "replicas")),
    all_ready,
    ("SuccessfulCreate",),
    made_for=lambda event: ("Pod", event.name) if re.search(r"-\d+-1 in StatefulSet", event.message) else None,
)


@dataclass(frozen=True)
class ErrorMessage:
    text: str
    """The whole message, log line or paragraph."""
    match: re.Match[str]
    quote: Callable[[re.Match[str]], Excerpt]
    """Quotes the text around a match."""
    basis: Basis
    found: Found | None = None
    namespace: str = ""
    name: str = ""

    @property
    def excerpt(self) -> Excerpt:
        return self.quote(self.match)

    @property
    def subject(self) -> str:
        """Of a hit on the object that says it."""
        return describe(self.found.obj) if self.found and uid_of(self.found.obj) else ""

    def hit(self, *more: Excerpt, subject: str = "", explains: bool = False) -> Hit:
        return Hit(self.basis, (self.excerpt, *more), subject, explains, self.found)


def error_text(pattern: str, *, logged: str) -> Sign:
    """An error that only this failure gives, and that leaves nothing in the cluster, such as a refused write."""

    def look(case: Case) -> Iterator[Hit]:
        return (each.hit() for each in error_messages(case, pattern))

    return Sign(look, (logged,))


def status_text(pattern: str, *, logged: str, about: About, explains: bool = True) -> Sign:
    """A message that only this failure gives, and that lasts as long as the trouble of the object that it is about.

    Without `explains`, it gives way to a failure that has led to it.
    """

    def look(case: Case) -> Iterator[Hit]:
        # A survey that lacks the object has only its events, which outlive the trouble.
        standing = (each for each in error_messages(case, pattern, about) if each.found or not case.is_survey)
        return (each.hit(subject=each.subject, explains=explains) for each in standing)

    return Sign(look, (logged,))


def error_messages(case: Case, pattern: str, about: About | None = None) -> Iterator[ErrorMessage]:
    """In statuses, events, logs and free text. Where a cluster was surveyed, its logs are history."""
    search = re.compile(pattern).search
    for found, heading, text in case.once(_statuses):
        if (match := search(text)) and not (about and found.kind in (about.kind, "") and about.is_well(found)):
            quote = partial(_quote, f"{describe(found.obj).strip()} {heading}", text, found.place)
            basis = Basis.QUOTED if heading == _NO_STATUS else Basis.SHOWN
            yield ErrorMessage(text, match, quote, basis, found, found.namespace, found.name)
    for event in case.dump.events:
        text = f"{event.reason}: {event.message}"
        if (match := search(text)) and (_stands(case, event, about) if about else not case.is_survey):
            subject = case.named(event.kind, event.namespace, event.name)
            heading = f"event on {event.kind} {'/'.join(filter(None, (event.namespace, event.name)))}"
            quote = partial(_quote, heading if event.name else "event", text, event.place)
            yield ErrorMessage(text, match, quote, Basis.QUOTED, subject, event.namespace, event.name)
    if not (about and about.is_surveyed(case)):
        yield from quoted(case.text, pattern)
    if not case.is_survey and not (about and any(each.conditions for each in case.dump.of_kind(about.kind))):
        yield from quoted(case.logs, pattern)


def quoted(passages: Sequence[Passage], pattern: str) -> Iterator[ErrorMessage]:
    search = re.compile(pattern).search
    for passage in passages:
        match = search(passage.text)
        if match and not re.search(_NOT_SEEN, passage.text[max(0, match.start() - 40) : match.start()]):
            yield ErrorMessage(passage.text, match, passage.excerpt, Basis.QUOTED)


def _quote(heading: str, text: str, place: Place, match: re.Match[str]) -> Excerpt:
    return Excerpt(f"{Excerpt.of(heading, place).quote}: {Excerpt.of(text, place, match).quote}", place, match)


def _statuses(case: Case) -> list[tuple[Found, str, str]]:
    statuses = []
    for found in case.dump.objects:
        if not (state := found.obj.get("status")) or is_deleting(found.obj):
            continue
        for each in (each for each in found.conditions if each.get("reason") or each.get("message")):
            kind, status, message = word(each, "type"), word(each, "status"), word(each, "message")
            if not (status == "True" and kind in _GOOD_NEWS) and not message.startswith("Previously:"):
                text = ": ".join(filter(None, (word(each, "reason"), message)))
                statuses.append((found, f"has {kind}={status}" if kind and status else _NO_STATUS, text))
        if state.keys().isdisjoint(("reason", "message", "operationState")):
            continue
        for path in (("status",), ("status", "operationState")):
            if text := ": ".join(filter(None, (word(found.obj, *path, "reason"), word(found.obj, *path, "message")))):
                statuses.append(
                    (found, f"is {word(found.obj, *path, 'phase') or 'in trouble'}", " ".join(text.split()))
                )
        # While a sync is tried again, its own message says only that.
        for each in items(found.obj, "status", "operationState", "syncResult", "resources"):
            if word(each, "status") == "SyncFailed":
                statuses.append((found, "failed to sync", " ".join(word(each, "message").split())))
    return [each for each in statuses if each[2]]


def _stands(case: Case, event: Event, about: About) -> bool:
    if event.kind not in (about.kind, ""):
        return not about.is_surveyed(case)
    if found := case.named(about.kind, event.namespace, event.name):
        replaced = event.uid and uid_of(found.obj) not in ("", event.uid)
        speaks_for_itself = any(each.get("status") == "False" and each.get("message") for each in found.conditions)
        if replaced or speaks_for_itself or about.is_well(found):
            return False
    elif row := case.row(about.kind, event.namespace, event.name):
        if about.row_is_well(row):
            return False
    elif about.is_surveyed(case, event.namespace) or _is_gone_with_its_owner(case, event, about):
        return False
    latest = case.once(_latest_events, about.suffix)[_subject(event, about.suffix)]
    endings = (latest[reason] for reason in about.ended_by if reason in latest)
    if any(each.last_seen and not is_before(each.last_seen, event.last_seen) for each in endings):
        return False
    return not (event.name and is_before(event.last_seen, latest[event.reason].last_seen))


def _is_gone_with_its_owner(case: Case, event: Event, about: About) -> bool:
    if not (event.kind and (made_for := about.made_for(event))):
        return False
    kind, name = made_for
    return case.surveys(kind, event.namespace) and not case.named(kind, event.namespace, name)


def _subject(event: Event, suffix: str) -> tuple[str, str, str]:
    if not event.name:
        return event.place.file, "", ""
    return event.kind, event.namespace, re.sub(suffix, "", event.name)


def _latest_events(case: Case, suffix: str) -> dict[tuple[str, str, str], dict[str, Event]]:
    latest: dict[tuple[str, str, str], dict[str, Event]] = defaultdict(dict)
    for event in case.dump.events:
        by_reason = latest[_subject(event, suffix)]
        if event.reason not in by_reason or is_before(by_reason[event.reason].last_seen, event.last_seen):
            by_reason[event.reason] = event
    return latest
