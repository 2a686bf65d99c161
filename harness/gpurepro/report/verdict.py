"""The verdict in words, which both reports open with."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpurepro.errors import Exit
from gpurepro.results import Outcome, Run
from gpurepro.results.rehearsal import DRILLS, NOT_COMPARED, Rehearsal, Verdict
from gpurepro.text import count

WORST_FIRST = (Exit.INTERRUPTED, Exit.SURPRISE, Exit.NO_ANSWER, Exit.OK)


@dataclass(frozen=True)
class Headline:
    """Holds no user's text, so a report may print it as it is."""

    exit_code: Exit
    title: str
    explanation: str
    rehearsal: Rehearsal | None = None

    @property
    def tone(self) -> str:
        return {Exit.OK: "good", Exit.SURPRISE: "bad"}.get(self.exit_code, "unsure")

    @property
    def mark(self) -> str:
        return {Exit.OK: "✓", Exit.SURPRISE: "✕"}.get(self.exit_code, "?")


def headlines(run: Run, rehearsals: Sequence[Rehearsal]) -> list[Headline]:
    """Worst first. Beside a rehearsal, the scenarios get one only for trouble: they may not have been asked for."""
    found = [_of_rehearsal(rehearsal, run) for rehearsal in rehearsals]
    if not rehearsals or _has_trouble(run):
        found.append(_of_run(run))
    return sorted(found, key=lambda headline: WORST_FIRST.index(headline.exit_code))


def _has_trouble(run: Run) -> bool:
    return run.exit_code in (Exit.INTERRUPTED, Exit.SURPRISE) or bool(_unanswered(run))


def _unanswered(run: Run) -> list[str]:
    inconclusive = sum(row.outcome is Outcome.INCONCLUSIVE for row in run.results)
    missed = [row.outcome for row in run.results if run.misses(row)]
    inapplicable = missed.count(Outcome.NOT_APPLICABLE)
    missing = len(missed) - inapplicable
    return _sentences(
        (inconclusive, f"{count(inconclusive, 'result')} ended inconclusive."),
        (missing, f"{count(missing, 'result')} needed a version that is unavailable."),
        (inapplicable, f"{count(inapplicable, 'result')} that you asked for by id did not apply."),
    )


def _sentences(*candidates: tuple[object, str]) -> list[str]:
    return [sentence for applies, sentence in candidates if applies]


def _of_run(run: Run) -> Headline:
    rows, code = run.results, run.exit_code
    surprises = sum(row.surprising for row in rows)
    verdicts = sum(row.has_verdict for row in rows)
    bugs = len({row.id for row in rows if row.is_bug_present})
    failing = len({row.id for row in rows if run.fails_on_bug(row)})
    accepted = len({each.what for each in run.accepted})
    elsewhere = len({identity for minor in run.minors for identity in minor.other_patches})
    title = {
        Exit.INTERRUPTED: "Interrupted",
        Exit.SURPRISE: "Not as the catalogue says" if surprises else "Affected by known bugs",
        Exit.NO_ANSWER: "No answer",
        Exit.OK: "As the catalogue says",
    }[code] + (f"; {run.not_run}" if run.not_run and verdicts else "")
    sentences = _sentences(
        (run.interrupted, "The run was stopped early, so this is only a part of it."),
        (run.shard, f"This is only shard {' of '.join(map(str, run.shard or ()))}."),
        (surprises, f"{count(surprises, 'result')} differed from what was expected."),
        (code is Exit.OK, f"{count(verdicts, 'result')} came out as expected."),
        (not verdicts, "No scenario reached a verdict."),
        (not verdicts and run.not_run, f"{run.not_run}."),
    )
    sentences += _unanswered(run)
    sentences += _sentences(
        (code is Exit.OK, "That does not mean “no bugs”."),
        (code is Exit.OK and not bugs, "Only the scenarios in this report were tried."),
        (bugs, f"{count(bugs, 'known bug')} reproduced."),
        (accepted, f"{count(accepted, 'bug')} accepted."),
        (failing, "This run fails on any that its stack does not accept."),
        (elsewhere, f"Other patches of the same minors have {count(elsewhere, 'known bug')} that these have not."),
    )
    return Headline(code, title, " ".join(sentences))


def _of_rehearsal(rehearsal: Rehearsal, run: Run) -> Headline:
    harm = _listed(
        (rehearsal.stuck, "object", "stopped working"),
        (rehearsal.rejected, "manifest", "can no longer be applied"),
        ([*{each.what for each in rehearsal.regressed}], "workload", "did worse than before the change"),
        (rehearsal.blocked, "object", "kept a node from draining"),
        (rehearsal.deleted, "object", "ended for good"),
        (rehearsal.restarted, "pod", "restarted unasked"),
        (rehearsal.gained, "known bug", "came with it"),
    )
    untested = _listed((rehearsal.untested, "item", "could not be tested"))
    sentences = _sentences(
        (rehearsal.failure, "The upgrade itself failed."),
        (harm, f"{harm}."),
        (rehearsal.is_unfinished, "The rehearsal did not finish."),
        (rehearsal.verdict is Verdict.UNKNOWN and not rehearsal.is_unfinished, f"No harm was seen, but {untested}."),
        (rehearsal.verdict is Verdict.HARMFUL and untested, f"{untested}."),
        (rehearsal.verdict is Verdict.SAFE, _why_safe(rehearsal)),
        (rehearsal.accepted, f"TO accepts {count(len(rehearsal.accepted), 'finding')}, listed below."),
        (DRILLS in {each.what for each in rehearsal.skipped}, "No drills ran, so it was seen only at rest."),
        (NOT_COMPARED in rehearsal.skipped or not run.results, "No scenarios ran, so known bugs were not compared."),
    )
    title = {
        Verdict.SAFE: "This upgrade is safe",
        Verdict.HARMFUL: "This upgrade is harmful",
        Verdict.UNKNOWN: "This upgrade's effect is unknown",
    }[rehearsal.verdict]
    return Headline(rehearsal.exit_code, title, " ".join(sentences), rehearsal)


def _why_safe(rehearsal: Rehearsal) -> str:
    drills = sum(rehearsal.operations.values())
    return (
        f"No {'other ' * bool(rehearsal.accepted)}harm was seen"
        + (f" to {count(len(rehearsal.workloads), 'workload')}" if rehearsal.workloads else "")
        + (f", at rest or in {count(drills, 'drill')}" if drills else "")
        + ", within the limits of a rehearsal."
    )


def _listed(*kinds: tuple[Sequence[object], str, str]) -> str:
    return ", ".join(f"{count(len(items), noun)} {fate}" for items, noun, fate in kinds if items)
