"""report.html."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gpurepro.report import board, evidence, findings, grid, timeline, verdict
from gpurepro.results import Outcome, Result, Run
from gpurepro.results.rehearsal import Rehearsal
from gpurepro.text import count, printable

if TYPE_CHECKING:
    import jinja2

_ALL_EXCERPTS, _ONE_FOLDERS_EXCERPTS = 1_500_000, 40_000
_LONGEST_TEXT = 16_000
_WEB_ADDRESS = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)


def templates() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("gpurepro.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(root: Path, run: Run, rehearsals: Sequence[Rehearsal]) -> str:
    environment = templates()
    environment.tests["web_address"] = lambda text: bool(_WEB_ADDRESS.fullmatch(text))
    share = _ALL_EXCERPTS // max(1, sum(map(_weight, run.results)))

    def evidence_of(item: Result | Rehearsal) -> evidence.Evidence | None:
        budget = share * _weight(item) if isinstance(item, Result) else _ONE_FOLDERS_EXCERPTS
        return evidence.read_evidence(root, item.evidence, min(budget, _ONE_FOLDERS_EXCERPTS))

    environment.globals.update(
        run=run,
        looks=grid.LOOKS,
        count=count,
        draw=timeline.draw,
        evidence_of=evidence_of,
        link_to=partial(evidence.link_to, root),
        refuted=findings.refuted,
        where=findings.where,
        surprise=findings.surprise,
        board_of=board.board_of,
        commit_of=board.commit_of,
        tones=board.TONES,
    )
    return environment.get_template("report.html.j2").render(
        headlines=verdict.headlines(run, rehearsals),
        listings=findings.run_listings(run),
        grid=grid.lay_out(run.results),
        tally=grid.tally(run.results),
    )


def _weight(row: Result) -> int:
    """Rows that someone will have to look into get more of the room for excerpts."""
    return 4 if row.surprising or row.outcome is Outcome.INCONCLUSIVE else 1


def _shown(value: object) -> object:
    """Cleans users' text before it is escaped, and leaves the templates' own markup alone."""
    if not isinstance(value, str) or hasattr(value, "__html__"):
        return value
    return printable(value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "…")
