"""summary.md: the verdict and its lists, short enough for a pull request.

Users' text only ever appears in code spans: that is the one place where GitHub makes no link, mention or emoji of it.
"""

import re
from collections.abc import Iterator, Sequence

from gpurepro.report import grid
from gpurepro.report.findings import Finding, Listing, rehearsal_listings, run_listings, version_paths, where
from gpurepro.report.verdict import headlines
from gpurepro.results import Result, Run
from gpurepro.results.rehearsal import Rehearsal
from gpurepro.text import printable

_MOST_ITEMS, _WIDTH = 10, 400


def render_summary(run: Run, rehearsals: Sequence[Rehearsal]) -> str:
    blocks = []
    for headline in headlines(run, rehearsals):
        blocks += [f"## {headline.mark} gpurepro: {headline.title}", headline.explanation]
        if headline.rehearsal:
            blocks += _rehearsal(headline.rehearsal, run)
    if run.results:
        blocks += ["### Scenarios", _bullets([_tally(cell, run.results) for cell in grid.columns(run.results)])]
    for listing in run_listings(run):
        blocks += _listing(listing, run)
    blocks.append("`report.html` in the results folder has the timelines and the evidence.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _rehearsal(rehearsal: Rehearsal, run: Run) -> Iterator[str]:
    paths = version_paths(rehearsal).items()
    yield _bullets([f"{_code(name)} {' → '.join(map(_code, path))}" for name, path in paths])
    if rehearsal.failure:
        yield f"The upgrade failed: {_code(rehearsal.failure)}"
    for listing in rehearsal_listings(rehearsal, run):
        yield from _listing(listing, run)
    for title, texts in (("Modelled", rehearsal.modelled), ("What a rehearsal cannot show", rehearsal.limits)):
        yield from _listing(Listing(title, "quiet", [Finding(text) for text in texts]), run)


def _listing(listing: Listing, run: Run) -> Iterator[str]:
    if listing.findings:
        yield f"### {listing.title} ({len(listing.findings)})"
        yield _bullets([_finding(each, [run.results[at] for at in each.rows]) for each in listing.findings])


def _finding(finding: Finding, rows: list[Result]) -> str:
    line = ": ".join(_code(text) for text in (finding.name, finding.text) if text)
    if places := dict.fromkeys(filter(None, map(where, rows))):
        line += f" on {', '.join(map(_code, places))}"
    if modelled := dict.fromkeys(part for row in rows for part in row.modelled):
        line += f" (modelled: {_code('; '.join(modelled))})"
    if any(row.not_yet_run for row in rows):
        line += " (not yet run on a release)"
    return line


def _tally(cell: str, rows: list[Result]) -> str:
    counts = ", ".join(f"{number} {look.words}" for look, number in grid.tally([r for r in rows if r.cell == cell]))
    return f"{_code(cell)}: {counts}" if cell else counts


def _bullets(items: list[str]) -> str:
    more = [f"and {len(items) - _MOST_ITEMS} more"] if len(items) > _MOST_ITEMS else []
    return "\n".join(f"- {item}" for item in items[:_MOST_ITEMS] + more)


def _code(text: str) -> str:
    line = " ".join(printable(text).split()) or " "
    line = line if len(line) <= _WIDTH else line[:_WIDTH] + "…"
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"
