"""summary.md: the verdict and its lists, short enough for a pull request.

Users' text only ever appears as code: that is the one place where GitHub makes no link, mention or emoji of it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from gpurepro.report import grid
from gpurepro.report.board import Board, board_of, commit_of
from gpurepro.report.findings import Finding, Listing, run_listings, where
from gpurepro.report.verdict import headlines
from gpurepro.results import Result, Run
from gpurepro.results.rehearsal import Action, Rehearsal
from gpurepro.text import printable

_MOST_ITEMS, _WIDTH = 10, 400
_MARKS = {"bad": "✕", "unsure": "?", "good": "✓"}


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
    """It is the record of a decision, so nothing is cut short."""
    board = board_of(rehearsal, run)
    yield _all_bullets(_at_a_glance(board))
    if rehearsal.failure:
        yield from ("### The upgrade failed", _block(rehearsal.failure))
    yield from _whole(board.harm, run)
    if board.stories:
        yield f"### Workloads ({len(rehearsal.workloads)})"
        yield _all_bullets(
            f"{_MARKS[story.tone]} {', '.join(map(code, story.names))}"
            + "".join(f"\n  - {_pair(event.step, event.text)}" for event in story.events)
            for story in board.stories
        )
    yield from _whole(board.casualties, run)
    if rehearsal.actions:
        yield f"### What to do ({len(rehearsal.actions)})"
        yield from (block for number, each in enumerate(rehearsal.actions, 1) for block in _action(number, each))
    yield from _whole([*board.changes, *board.notes, *board.method], run)


def _at_a_glance(board: Board) -> Iterator[str]:
    if board.versions:
        paths = [f"{code(name)} {' → '.join(map(code, path))}" for name, path in board.versions.items()]
        others = [f"{each.title.lower()} ({len(each.findings)})" for each in board.changes]
        yield f"**What changed:** {'; '.join([*paths, *others])}"
    sources = [f"{role} {_pair(origin.name, commit_of(origin))}" for role, origin in board.sources]
    if board.when or sources:
        yield f"**Rehearsed:** {'; '.join(filter(None, [board.when, *sources]))}"
    for each in board.answers:
        question = each.question if each.question.endswith("?") else f"{each.question}:"
        yield " ".join(filter(None, (f"**{question}**", each.words, each.detail and code(each.detail))))


def _whole(listings: list[Listing], run: Run) -> Iterator[str]:
    for listing in listings:
        yield f"### {listing.title} ({len(listing.findings)})"
        if any(each.text or each.rows for each in listing.findings):
            yield _all_bullets(_finding(each, run) for each in listing.findings)
        else:
            yield ", ".join(code(each.name) for each in listing.findings)


def _action(number: int, action: Action) -> Iterator[str]:
    yield f"**{number}. {action.when.capitalize()} the upgrade:** {code(action.what)}"
    yield code(action.reason)
    if action.workloads:
        yield f"It touches {', '.join(map(code, action.workloads))}."
    yield from (_block(text) for text in (action.patch, action.command) if text)


def _listing(listing: Listing, run: Run) -> Iterator[str]:
    if listing.findings:
        yield f"### {listing.title} ({len(listing.findings)})"
        yield _bullets([_finding(each, run, _WIDTH) for each in listing.findings])


def _finding(finding: Finding, run: Run, width: int | None = None) -> str:
    line, rows = _pair(finding.name, finding.text, width), [run.results[at] for at in finding.rows]
    if places := dict.fromkeys(filter(None, map(where, rows))):
        line += f" on {', '.join(map(code, places))}"
    if modelled := dict.fromkeys(part for row in rows for part in row.modelled):
        line += f" (modelled: {code('; '.join(modelled))})"
    if any(row.not_yet_run for row in rows):
        line += " (not yet run on a release)"
    return line


def _tally(cell: str, rows: list[Result]) -> str:
    counts = ", ".join(f"{number} {look.words}" for look, number in grid.tally([r for r in rows if r.cell == cell]))
    return f"{code(cell)}: {counts}" if cell else counts


def _bullets(items: list[str]) -> str:
    more = [f"and {len(items) - _MOST_ITEMS} more"] if len(items) > _MOST_ITEMS else []
    return _all_bullets(items[:_MOST_ITEMS] + more)


def _all_bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _pair(name: str, text: str, width: int | None = None) -> str:
    return ": ".join(code(each, width) for each in (name, text) if each)


def code(text: str, width: int | None = None) -> str:
    line = " ".join(printable(text).split()) or " "
    line = line[:width] + "…" if width and len(line) > width else line
    fence = _fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _block(text: str) -> str:
    shown = printable(text).strip("\n")
    return f"{_fence(shown, 3)}\n{shown}\n{_fence(shown, 3)}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
