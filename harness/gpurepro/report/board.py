"""A rehearsal as a change board reads it. The page, the summary and the terminal all show these same parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC

from gpurepro.report.findings import Finding, Listing
from gpurepro.results import Run
from gpurepro.results.rehearsal import (
    DRAINS,
    ChangedDefault,
    Concern,
    Event,
    Harm,
    Origin,
    Rehearsal,
    Verdict,
    WorkloadStory,
)
from gpurepro.text import count

TONES = {Verdict.HARMFUL: "bad", Verdict.UNKNOWN: "unsure", Verdict.SAFE: "good"}
_UNDOING = {"works": ("Yes.", "good"), "fails": ("No.", "bad"), "none": ("There is no way back.", "unsure")}


@dataclass(frozen=True)
class Answer:
    question: str
    tone: str
    words: str
    """Holds no user's text."""
    detail: str = ""


@dataclass(frozen=True)
class Story:
    """Workloads to which the same things happened."""

    names: list[str]
    events: Sequence[Event]

    @property
    def tone(self) -> str:
        counted = {event.counts_as for event in self.events}
        return next((tone for verdict, tone in TONES.items() if verdict in counted), "good")


@dataclass(frozen=True)
class Board:
    when: str
    sources: list[tuple[str, Origin]]
    versions: dict[str, list[str]]
    """The versions that each component goes through; just one where it stays as it is."""
    answers: list[Answer]
    harm: list[Listing]
    """What counts, and is in no workload's story."""
    casualties: list[Listing]
    changes: list[Listing]
    stories: list[Story]
    notes: list[Listing]
    method: list[Listing]


def board_of(rehearsal: Rehearsal, run: Run) -> Board:
    origins = rehearsal.origins
    roles = ["FROM", *(f"STEP {number}" for number in range(1, len(origins) - 1)), "TO"]
    return Board(
        when=f"{rehearsal.began.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if rehearsal.began else "",
        sources=list(zip(roles, origins, strict=False)),
        versions=_version_paths(rehearsal),
        answers=[_first(rehearsal), _undoing(rehearsal), _drains(rehearsal), _not_tried(rehearsal)],
        harm=_filled(_harm(rehearsal, run)),
        casualties=_filled(_casualties(rehearsal)),
        changes=_filled(_changes(rehearsal)),
        stories=_stories(rehearsal.workloads),
        notes=_filled(_notes(rehearsal, run)),
        method=_filled(_method(rehearsal)),
    )


def commit_of(origin: Origin) -> str:
    return f"commit {origin.commit[:12]}{', with changes' * origin.modified}" if origin.commit else ""


def _filled(listings: Iterable[Listing]) -> list[Listing]:
    return [each for each in listings if each.findings]


def _version_paths(rehearsal: Rehearsal) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {name: [] for stack in rehearsal.stacks for name in stack}
    for name, path in paths.items():
        for stack in rehearsal.stacks:
            version = stack.get(name, "absent")
            if path[-1:] != [version]:
                path.append(version)
    return paths


def _first(rehearsal: Rehearsal) -> Answer:
    question, action = "What to do first", rehearsal.actions[0].what if rehearsal.actions else ""
    then = f"Then: {action}" if action else ""
    if rehearsal.verdict is Verdict.HARMFUL:
        if rehearsal.failure:
            return Answer(question, "bad", "Mend the failure.", then)
        lists = (rehearsal.stuck, rehearsal.rejected, rehearsal.regressed, rehearsal.blocked)
        names = [each.what for listed in lists for each in listed] + rehearsal.gained
        names += [story.what for story in rehearsal.workloads if Story([], story.events).tone == "bad"]
        first = next(iter([*names, *rehearsal.deleted, *rehearsal.restarted]))
        begin = f"{first}{', and the others below' * (len(set(names)) > 1)}. {then}".strip()
        return Answer(question, "bad", "Mend the harm, or accept it with a reason:", begin)
    if rehearsal.verdict is Verdict.UNKNOWN:
        words = "Rehearse it to the end." if rehearsal.is_unfinished else "Check what could not be tested."
        return Answer(question, "unsure", words, then)
    return Answer(question, "seen", "", action) if action else Answer(question, "good", "Nothing.")


def _undoing(rehearsal: Rehearsal) -> Answer:
    words, tone = _UNDOING[rehearsal.rollback.outcome] if rehearsal.rollback else ("Not known.", "unsure")
    return Answer("Can it be undone?", tone, words, rehearsal.rollback.reason if rehearsal.rollback else "")


def _drains(rehearsal: Rehearsal) -> Answer:
    question, costs = "What the drains cost", rehearsal.drained
    if not (rehearsal.nodes_drained or rehearsal.blocked):
        why = next((each.reason for each in rehearsal.skipped if each.what == DRAINS), "")
        return Answer(question, "quiet", "No node was drained.", why)
    evictions, again = sum(each.evictions for each in costs), sum(each.starts_again for each in costs)
    words = (
        f"{count(rehearsal.nodes_drained, 'node')} drained, with {count(evictions, 'eviction')}. "
        f"Work starts again in {count(again, 'pod')} of {count(len(costs), 'workload')}."
    )
    if rehearsal.blocked:
        return Answer(question, "bad", f"A drain cannot end. {words}")
    return Answer(question, "seen", words)


def _not_tried(rehearsal: Rehearsal) -> Answer:
    parts = [
        f"{count(len(items), noun)} {fate}."
        for items, noun, fate in (
            (rehearsal.untested, "item", "could not be tested"),
            (rehearsal.inert, "object", "with no bearing on scheduling"),
        )
        if items
    ]
    words = " ".join([*parts, "No image was run, and there was no real network or storage."])
    skipped = ", ".join(each.what for each in rehearsal.skipped)
    tone = "unsure" if rehearsal.untested else "quiet"
    return Answer("What was not tried", tone, words, skipped and f"Left out: {skipped}")


def _concerns(items: Iterable[Concern]) -> list[Finding]:
    return [
        Finding(each.what, each.reason + (f" (step: {each.step})" if isinstance(each, Harm) and each.step else ""))
        for each in items
    ]


def _bugs(ids: list[str], run: Run) -> list[Finding]:
    found = []
    for name in ids:
        rows = tuple(index for index, row in enumerate(run.results) if row.id == name and row.symptom_appeared)
        found.append(Finding(name, run.results[rows[0]].title if rows else "", rows))
    return found


def _texts(texts: Iterable[str]) -> list[Finding]:
    return [Finding("", text) for text in texts]


def _harm(rehearsal: Rehearsal, run: Run) -> list[Listing]:
    told = {(story.what, event.text) for story in rehearsal.workloads for event in story.events}

    def untold(items: Iterable[Concern]) -> list[Finding]:
        return _concerns(each for each in items if (each.what, each.reason) not in told)

    return [
        Listing("No longer works", "bad", untold(rehearsal.stuck)),
        Listing("No longer applies", "bad", untold(rehearsal.rejected)),
        Listing("Works worse than before", "bad", untold(rehearsal.regressed)),
        Listing("Blocks a drain", "bad", untold(rehearsal.blocked)),
        Listing("Known bugs that this upgrade brings", "bad", _bugs(rehearsal.gained, run)),
        Listing("Could not be tested", "unsure", untold(rehearsal.untested)),
    ]


def _casualties(rehearsal: Rehearsal) -> list[Listing]:
    return [
        Listing("Deleted", "bad", [*map(Finding, rehearsal.deleted)]),
        Listing("Pods restarted unasked", "bad", [*map(Finding, rehearsal.restarted)]),
    ]


def _settings(changes: Iterable[ChangedDefault]) -> list[Finding]:
    return [Finding(f"{each.addon} {each.setting}", each.change) for each in changes]


def _changes(rehearsal: Rehearsal) -> list[Listing]:
    manifests = [Finding(each.what, "\n".join(each.fields) or each.change) for each in rehearsal.changed_manifests]
    # A section's main setting tends to have the shortest name, and its fine print the longest.
    defaults = sorted(
        rehearsal.changed_defaults, key=lambda each: (each.addon, each.setting.partition(".")[0], len(each.setting))
    )
    return [
        Listing("Settings that touch your workloads", "unsure", _settings(d for d in defaults if d.touches_workloads)),
        Listing("Manifests", "seen", manifests),
        Listing("Settings that you change", "seen", _settings(rehearsal.changed_settings)),
        Listing("Other settings in effect", "quiet", _settings(d for d in defaults if not d.touches_workloads)),
    ]


def _stories(workloads: Iterable[WorkloadStory]) -> list[Story]:
    alike: dict[tuple[Event, ...], list[str]] = {}
    for each in workloads:
        alike.setdefault(tuple(each.events), []).append(each.what)
    stories = [Story(names, events) for events, names in alike.items()]
    return sorted(stories, key=lambda story: list(TONES.values()).index(story.tone))


def _notes(rehearsal: Rehearsal, run: Run) -> list[Listing]:
    cleared = _concerns(rehearsal.cleared)
    accepted = [
        Finding(each.what, "\n".join([each.terms, *(c.text for c in cleared if c.name == each.what)]))
        for each in rehearsal.accepted
    ]
    return [
        Listing("Accepted", "seen", accepted, "TO's stack accepts these, so they do not count."),
        Listing("Warnings", "seen", _texts(rehearsal.warnings), "No harm on the day, but there may be later."),
        Listing("Wrong today too", "seen", _concerns(rehearsal.existing), "The drills found these on FROM as well."),
        Listing("Fixed by this upgrade", "good", _bugs(rehearsal.lost, run), "Known bugs that only FROM has."),
        Listing("Pods replaced as the change asks", "quiet", [*map(Finding, rehearsal.intended)]),
        Listing("Left out of this rehearsal", "quiet", _concerns(rehearsal.skipped)),
        Listing("No bearing on scheduling", "quiet", _concerns(rehearsal.inert), "These were not applied."),
    ]


def _method(rehearsal: Rehearsal) -> list[Listing]:
    operations = ", ".join(f"{name} ({times})" for name, times in rehearsal.operations.items())
    files = dict.fromkeys(file for origin in rehearsal.origins for file in origin.files)
    notes = dict.fromkeys(note for origin in rehearsal.origins for note in origin.notes)
    return [
        Listing("What a rehearsal cannot show", "quiet", _texts(rehearsal.limits)),
        Listing("Drills, on both sides", "quiet", _texts(filter(None, [operations]))),
        Listing("Modelled, not real", "quiet", _texts(rehearsal.modelled)),
        Listing("How the stacks were read", "quiet", _texts(notes)),
        Listing("Files that were read", "quiet", [*map(Finding, files)]),
    ]
