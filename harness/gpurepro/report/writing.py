"""Writes both reports into a results folder."""

from collections.abc import Sequence

from gpurepro.report.drill_words import drill_summary
from gpurepro.report.drills import is_drill, is_only_a_drill, write_drill
from gpurepro.report.page import render_page
from gpurepro.report.summary import render_summary
from gpurepro.results import Run
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.rehearsal import Rehearsal

REPORT = "report.html"
SUMMARY = "summary.md"
DRILL_PAGE = "drill.html"


def write_reports(folder: ResultsFolder, run: Run | None, rehearsal: Rehearsal | None = None) -> None:
    """Call it once the evidence is in the folder: the page quotes from it."""
    write_merged_reports(folder, run or Run(results=[]), [rehearsal] if rehearsal else [])


def write_merged_reports(folder: ResultsFolder, run: Run, rehearsals: Sequence[Rehearsal]) -> None:
    """A drill that is merged with other results gets a page of its own, beside the one that lists them all."""
    summaries, is_alone = [], is_only_a_drill(run) and not rehearsals
    if any(map(is_drill, run.results)):
        from gpurepro.report.drill_page import render_drill  # it brings in the rules, and with them the cluster

        drill = write_drill(folder, run)
        folder.write(REPORT if is_alone else DRILL_PAGE, render_drill(folder.path, drill))
        summaries.append(drill_summary(drill))
    if not is_alone:
        folder.write(REPORT, render_page(folder.path, run, rehearsals))
        summaries.insert(0, render_summary(run, rehearsals))
    folder.write(SUMMARY, "\n".join(summaries))
