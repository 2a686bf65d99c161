"""A run in plain words, for a terminal."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpurepro.errors import Exit
from gpurepro.results.model import Outcome, RemedyResult, Result, Run
from gpurepro.text import printable

_CLOSING = {
    Exit.OK: "All as the catalogue says",
    Exit.SURPRISE: "Not as expected",
    Exit.NO_ANSWER: "No full answer",
    Exit.INTERRUPTED: "Interrupted",
}
HOW_TO_ACCEPT = "To live with one, name its id in the stack's accept list, with a reason."


def summary(run: Run, folder: Path) -> str:
    return _closed([line for row in run.results for line in (*row_lines(row, folder), "")], run, folder)


def grid(run: Run, folder: Path) -> str:
    """Scenarios by cells, after the details of whatever was not as expected."""
    odd = [row for row in run.results if row.surprising or row.outcome is Outcome.INCONCLUSIVE or run.misses(row)]
    lines = [line for row in odd for line in (*row_lines(row, folder), "")]
    cells: dict[str, dict[str, list[str]]] = {}
    for row in run.results:
        cells.setdefault(row.id, {}).setdefault(row.cell, []).append(row.outcome + "!" * row.surprising)
    columns = list(dict.fromkeys(row.cell for row in run.results))
    table = [["", *columns]]
    table += [[name, *("/".join(dict.fromkeys(row.get(cell, "-"))) for cell in columns)] for name, row in cells.items()]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines += ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
    return _closed([*lines, ""], run, folder)


def _closed(lines: list[str], run: Run, folder: Path) -> str:
    bugs = [row for row in run.results if row.is_bug_present and not row.accepted]
    hint = [HOW_TO_ACCEPT] if any(row.own_stack and not row.surprising for row in bugs) else []
    lines += sections(
        {
            "Bugs that these versions have": [*dict.fromkeys(f"{row.id}  {_versions(row)}" for row in bugs), *hint],
            "Accepted bugs": [f"{each.what}: {each.terms}" for each in run.accepted],
            "Patches that ran": [each.choice for each in run.minors],
            "Bugs in other patches": [bug for each in run.minors for bug in each.bugs],
            "Warnings": run.warnings,
        }
    )
    counts = Counter(row.outcome for row in run.results)
    totals = ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome]) or "nothing ran"
    return printable("\n".join([*lines, f"{totals}. {_headline(run)}.", f"Results: {folder}"]))


def sections(titled: Mapping[str, Sequence[str]]) -> list[str]:
    """The lines of those that hold anything."""
    lines = []
    for title, entries in titled.items():
        lines += [f"{title}:", *("  " + entry.replace("\n", "\n    ") for entry in entries), ""] if entries else []
    return lines


def _headline(run: Run) -> str:
    words = _CLOSING[run.exit_code]
    if run.exit_code is Exit.SURPRISE and not any(row.surprising for row in run.results):
        words = "Affected by known bugs"
    elif run.exit_code is Exit.OK and run.not_run:
        words = "As the catalogue says"
    accepted = f"{len(run.accepted)} accepted" if run.accepted else ""
    return "; ".join(filter(None, (words, accepted, run.not_run)))


def row_lines(row: Result, folder: Path) -> list[str]:
    verdict = f"{row.outcome}, but {row.expected} was expected" if row.surprising else row.outcome
    rows = details(row)
    if row.evidence and (row.surprising or not row.has_verdict):
        rows += [("evidence", f"{folder / row.evidence}/"), ("explore", row.explore)]
    indented = [f"  {label:<11} " + text.replace("\n", "\n" + " " * 14) for label, text in rows]
    return [
        f"{row.name}  {verdict}" + (f" in {row.seconds:.0f} s, on {_versions(row)}" if row.seconds else ""),
        *indented,
    ]


def details(row: Result) -> list[tuple[str, str]]:
    rows = [("symptom", row.symptom)] if row.symptom else []
    if waited := re.fullmatch(r"waited \d+ s for (.*?); last saw: (.*)", row.reason, re.DOTALL):
        rows += [("waited for", waited[1]), ("last saw", waited[2])]
    elif row.reason:
        rows.append(("because", row.reason))
    if row.accepted:
        rows.append(("accepted", row.accepted.terms))
    elif row.own_stack and row.is_bug_present:
        lapsed = f": {row.accept.terms}" if row.accept and row.accept.expired else ""
        rows.append(("BUG", f"this stack has it, and it is not accepted{lapsed}"))
    if row.attempts > row.hits > 0:
        rows.append(("hits", f"{row.hits} in {row.attempts} attempts"))
    rows += [_remedy(remedy) for remedy in row.remedies if row.symptom]
    rows += [("modelled", part) for part in row.modelled if not row.skipped]
    return rows + ([("note", "not yet run on any release before")] if row.not_yet_run else [])


def _remedy(remedy: RemedyResult) -> tuple[str, str]:
    if remedy.worked is None:
        return "no answer" if remedy.timeline else "not tried", f"{remedy.name} ({remedy.detail or 'not reached'})"
    if remedy.worked and remedy.waits:
        return "waited", f"ended by itself: {remedy.name}"
    if remedy.expected_to_work:
        return "worked" if remedy.worked else "FAILED", remedy.name
    return ("WORKED", remedy.name) if remedy.worked else ("refuted", f"{remedy.name}: {remedy.detail}")


def _versions(row: Result) -> str:
    return ", ".join(f"{name} {version}" for name, version in row.versions.items())
