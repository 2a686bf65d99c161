"""A drill, put together from the parts that its rows point to: in its own folder, or in a merge of its shards."""

from pathlib import Path
from typing import TypeVar

from gpurepro.report.files import evidence_folder
from gpurepro.report.shards import is_gap
from gpurepro.results import Outcome, Result, Run
from gpurepro.results.drill import DRILL, GROUP, PART, Difference, Drill, Finding, Part
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.rehearsal import Concern

Earned = TypeVar("Earned", Finding, Difference)

_SCENARIO_FILES = ("*.py", "*.yaml")


def is_drill(row: Result) -> bool:
    return row.id.startswith(GROUP)


def is_only_a_drill(run: Run) -> bool:
    """The rows for a merge's missing shards belong to whatever was merged."""
    return any(map(is_drill, run.results)) and all(is_drill(row) or is_gap(row) for row in run.results)


def write_drill(folder: ResultsFolder, run: Run) -> Drill:
    """drill.json, and each finding's scenario under a number of its own."""
    parts, lost = [], []
    for row in (row for row in run.results if is_drill(row) or is_gap(row)):
        place = evidence_folder(folder.path, row.evidence)
        if place and (folder.path / place / PART).is_file():
            parts.append(_placed(folder.load(f"{place}/{PART}", Part), place))
        else:
            reason = row.reason if row.outcome is Outcome.INCONCLUSIVE else f"its {PART} is missing"
            lost.append(Concern(what=row.title or row.id, reason=reason))
    drill = Drill.of(parts)
    if not (drill.operations or drill.untested or lost or run.shard):
        lost.append(Concern(what="every operation", reason="no step found anything to be done to"))
    whole = {
        "findings": _numbered(drill.findings, folder, "findings"),
        "differences": _numbered(drill.differences, folder, "differences"),
        "untested": [*drill.untested, *lost],
        "interrupted": run.interrupted,
        "shard": run.shard,
    }
    folder.save(DRILL, drill := drill.model_copy(update=whole))
    return drill


def _placed(part: Part, place: Path) -> Part:
    """With paths from the results folder."""

    def moved(each: Earned) -> Earned:
        return each.model_copy(update={"evidence": each.evidence and f"{place}/{each.evidence}"})

    histories = [each.model_copy(update={"file": f"{place}/{each.file}"}) for each in part.histories]
    lists = {"findings": [*map(moved, part.findings)], "differences": [*map(moved, part.differences)]}
    return part.model_copy(update={**lists, "histories": histories})


def _numbered(earned: list[Earned], folder: ResultsFolder, under: str) -> list[Earned]:
    numbered = []
    for number, each in enumerate(earned, 1):
        place = evidence_folder(folder.path, each.evidence)
        files = [file for pattern in _SCENARIO_FILES for file in (folder.path / place).glob(pattern)] if place else []
        for file in (file for file in files if not file.is_symlink()):
            folder.write(f"{under}/{number}/{file.name}", file.read_bytes())
        numbered.append(each.model_copy(update={"scenario": f"{under}/{number}/scenario.py" if files else None}))
    return numbered
