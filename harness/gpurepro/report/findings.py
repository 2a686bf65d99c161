"""The lists under the verdict, which both reports share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gpurepro.report.grid import columns
from gpurepro.results import Outcome, RemedyResult, Result, Run
from gpurepro.results.summary import HOW_TO_ACCEPT


@dataclass(frozen=True)
class Finding:
    name: str
    text: str = ""
    rows: tuple[int, ...] = ()
    """Where in `Run.results` it was seen."""


@dataclass(frozen=True)
class Listing:
    title: str
    tone: str
    findings: list[Finding]
    note: str = ""


def refuted(row: Result) -> list[RemedyResult]:
    """Without a verdict, a remedy may have failed only because the cluster died."""
    return [each for each in row.remedies if row.symptom_appeared and each.documented and each.worked is False]


def where(row: Result) -> str:
    """A plain run has no cells, yet its scenarios run on their own pins, so a finding names the versions."""
    return row.cell or ", ".join(f"{name} {version}" for name, version in row.versions.items())


def surprise(row: Result) -> str:
    if row.outcome is not Outcome.REMEDY_FAILED:
        return f"Came out “{row.outcome}”, where the catalogue says “{row.expected or 'no verdict'}”."
    odd = [each for each in row.remedies if each.worked is not None and each.worked != each.expected_to_work]
    return " ".join(map(_oddity, odd)) or row.reason


def _oddity(remedy: RemedyResult) -> str:
    if remedy.waits and remedy.worked:
        return f"The failure ended by itself during “{remedy.name}”, but should not."
    return f"“{remedy.name}” {'worked, but should not' if remedy.worked else 'did not work'}."


def _bug(row: Result) -> str:
    return f"{row.title}. Its acceptance: {row.accept.terms}" if row.accept and row.accept.expired else row.title


def run_listings(run: Run) -> list[Listing]:
    """Those that hold anything, the most pressing first."""

    def gather(texts: Callable[[Result], Iterable[str]]) -> list[Finding]:
        seen: dict[tuple[str, str], list[int]] = {}
        for index, row in enumerate(run.results):
            for text in texts(row):
                seen.setdefault((row.id, text), []).append(index)
        return [Finding(name, text, tuple(rows)) for (name, text), rows in seen.items()]

    def reasons(outcome: Outcome, among: Callable[[Result], bool] = lambda _: True) -> list[Finding]:
        return gather(lambda row: [row.reason] if row.outcome is outcome and among(row) else [])

    def is_asked_for(row: Result) -> bool:
        return row.user_named or row.named

    several = len(columns(run.results)) > 1
    pins = [row for row in run.results if row.outcome is Outcome.UNAVAILABLE and not is_asked_for(row)]
    listings = [
        Listing("Surprises", "bad", gather(lambda row: [surprise(row)] if row.surprising else [])),
        Listing("Inconclusive", "unsure", reasons(Outcome.INCONCLUSIVE), "These prove nothing either way."),
        Listing("Unavailable versions that were asked for", "unsure", reasons(Outcome.UNAVAILABLE, is_asked_for)),
        Listing("Asked for, and not applicable", "unsure", reasons(Outcome.NOT_APPLICABLE, run.misses)),
        Listing(
            "Bugs that these stacks have" if several else "Bugs that this stack has",
            "bad" if any(map(run.fails_on_bug, run.results)) else "seen",
            gather(lambda row: [_bug(row)] if row.is_bug_present and not row.accepted else []),
            HOW_TO_ACCEPT if any(row.own_stack for row in run.results) else "",
        ),
        Listing(
            "Accepted bugs",
            "seen",
            gather(lambda row: [row.accepted.terms] if row.accepted else []),
            "These reproduced, and the stack accepts them.",
        ),
        Listing("Warnings", "unsure", [Finding("", text) for text in run.warnings]),
        Listing("Patches that ran", "quiet", [Finding("", minor.choice) for minor in run.minors]),
        Listing(
            "Bugs in other patches",
            "unsure",
            [Finding("", bug) for minor in run.minors for bug in minor.bugs],
            "Only a minor was named. Name your patch to learn whether you have these.",
        ),
        Listing(
            "Failures that were waited out",
            "quiet",
            gather(
                lambda row: [f"ended by itself: {each.name}" for each in row.remedies if each.waits and each.worked]
            ),
        ),
        Listing(
            "Documented remedies that do not work",
            "refuted",
            gather(lambda row: [each.name for each in refuted(row)]),
            "Each was applied, and the failure stayed. Check your runbook for these.",
        ),
        Listing(
            "Unavailable pins",
            "unsure" if any(map(run.misses, pins)) else "quiet",
            reasons(Outcome.UNAVAILABLE, lambda row: not is_asked_for(row)),
            "Skipped: no source has the version where the failure is documented.",
        ),
    ]
    return [listing for listing in listings if listing.findings]
