"""Which known bugs an upgrade gains and loses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gpurepro.results import Acceptance, Outcome, Result
from gpurepro.results.rehearsal import Concern
from gpurepro.runner.accepting import acceptance_of
from gpurepro.runner.patches import minor_of
from gpurepro.runner.request import Target
from gpurepro.scenario.catalogue import Catalogue
from gpurepro.stack import Stack
from gpurepro.upgrade.route import Stop

FROM, TO = "FROM", "TO"


def targets_along(route: Sequence[Stop]) -> tuple[Target, ...]:
    """FROM upgrades from itself, so upgrade failures do not apply to it."""
    cells = [FROM, *(f"STEP-{number}" for number in range(1, len(route) - 1)), TO]
    files = [stop.file or Path(f"{cell}.yaml") for cell, stop in zip(cells, route, strict=True)]
    contents = {file: stop.stack.as_data() for file, stop in zip(files, route, strict=True)}
    return tuple(
        Target(cell=cell, stack_file=file, upgrading_from=previous, contents=contents)
        for cell, file, previous in zip(cells, files, [files[0], *files], strict=False)
    )


def compare(rows: Sequence[Result], upgrade_failures: set[str], to: Stack | None = None) -> dict[str, Any]:
    """`gained`, `accepted`, `lost` and `untested`. An upgrade failure counts at any step; other bugs only on TO."""
    gained, lost, untested = [], [], []
    accepted: list[Acceptance] = []
    for identity in sorted({row.id for row in rows}):
        by_cell = {row.cell: row for row in rows if row.id == identity}
        before = by_cell.pop(FROM)
        after = list(by_cell.values()) if identity in upgrade_failures else [by_cell[TO]]
        has_it = any(row.symptom_appeared for row in after)
        is_new = has_it and not before.symptom_appeared and not (_is_silent(before) or before.surprising)
        entry = acceptance_of(identity, to) if to else None
        if is_new and entry and not entry.expired and not any(row.surprising for row in after):
            accepted.append(entry)
        elif is_new:
            gained.append(identity)
            continue
        if doubts := [row for row in (before, *after) if _is_silent(row) or row.surprising]:
            untested += [Concern(what=identity, reason=f"on {row.cell}: {_doubt(row)}") for row in doubts]
        elif before.symptom_appeared and not has_it:
            lost.append(identity)
    return {"gained": gained, "accepted": accepted, "lost": lost, "untested": untested}


def bugs_of_other_patches(written: Sequence[Stack], exact: Sequence[Stack], catalogue: Catalogue) -> list[str]:
    """Where a file names only a minor, the user's own patch may not be the one that ran."""
    minors = [
        minor_of(name, ran.versions[name], ran, catalogue.values())
        for asked, ran in zip(written, exact, strict=True)
        for name in asked.versions
        if asked.version(name).patch is None
    ]
    return list(dict.fromkeys(f"{minor.choice}; {bug}" for minor in minors for bug in minor.bugs))


def _is_silent(row: Result) -> bool:
    return row.outcome in (Outcome.INCONCLUSIVE, Outcome.UNAVAILABLE) or row.lacks_capability


def _doubt(row: Result) -> str:
    return f"{row.outcome}, where the catalogue says {row.expected}" if row.surprising else row.reason
