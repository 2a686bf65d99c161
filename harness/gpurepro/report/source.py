"""One results folder that goes into a merge."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path
from typing import TypeVar

from gpurepro.errors import BadInput
from gpurepro.report.files import evidence_folder, files_under
from gpurepro.report.shards import MOST_SHARDS, is_gap
from gpurepro.results import RemedyResult, Result, Run
from gpurepro.results.folder import RESULTS, UPGRADE, ResultsFolder
from gpurepro.results.rehearsal import DRAINS, DRILLS, NOT_COMPARED, Concern, Rehearsal

Item = TypeVar("Item", Result, RemedyResult, Rehearsal)


def upgrade_names() -> Iterator[str]:
    """upgrade.json, then the names of any further rehearsals in a merged folder."""
    yield UPGRADE
    yield from (f"upgrade-{number}.json" for number in count(2))


@dataclass(frozen=True)
class Source:
    path: Path
    run: Run
    rehearsals: list[Rehearsal]
    gaps: list[Result]
    """The rows that an earlier merge added for missing shards. They are not in `run`."""

    @classmethod
    def read(cls, path: Path) -> "Source":
        if not path.is_dir():
            raise BadInput(f"{path}: {'not a folder' if path.exists() else 'no such folder'}")
        folder = ResultsFolder(path)
        names = takewhile(lambda name: (path / name).exists(), upgrade_names())
        rehearsals = [folder.load(name, Rehearsal) for name in names]
        if not rehearsals and not (path / RESULTS).exists():
            raise BadInput(f"{path}: holds neither {RESULTS} nor {UPGRADE}")
        run = folder.load(RESULTS, Run) if (path / RESULTS).exists() else Run(results=[])
        if run.shard and not 1 <= run.shard[0] <= run.shard[1] <= MOST_SHARDS:
            raise BadInput(f"{path / RESULTS}: there is no shard {run.shard[0]}/{run.shard[1]}")
        real = run.model_copy(update={"results": [_with_flags(row, run) for row in run.results if not is_gap(row)]})
        rehearsals = [_with_skipped(each, run) for each in rehearsals]
        return cls(path.resolve(), real, rehearsals, [row for row in run.results if is_gap(row)])

    def contents(self) -> set[str]:
        """What it says, leaving out all that a merge rewrites."""
        rewritten = {"cell": True, "repetition": True, "evidence": True}
        rows = [
            row.model_dump_json(exclude={**rewritten, "remedies": {"__all__": rewritten}}) for row in self.run.results
        ]
        return {*rows, *(each.model_dump_json(exclude=rewritten) for each in self.rehearsals)}

    def evidence_folders(self) -> set[Path]:
        remedies = [remedy for row in self.run.results for remedy in row.remedies]
        names = [each.evidence for items in (self.run.results, remedies, self.rehearsals) for each in items]
        return {folder for name in names if (folder := evidence_folder(self.path, name))}

    def evidence_files(self) -> set[Path]:
        return {file for folder in self.evidence_folders() for file in files_under(self.path, folder)}

    def with_evidence_under(self, prefix: Path) -> "Source":
        """Evidence that is not there is forgotten, lest its path lead to another run's."""

        def moved(item: Item) -> Item:
            folder = evidence_folder(self.path, item.evidence)
            return item.model_copy(update={"evidence": (prefix / folder).as_posix() if folder else None})

        rows = [
            moved(row).model_copy(update={"remedies": [moved(remedy) for remedy in row.remedies]})
            for row in self.run.results
        ]
        run = self.run.model_copy(update={"results": rows})
        return replace(self, run=run, rehearsals=[moved(each) for each in self.rehearsals])


def _with_flags(row: Result, run: Run) -> Result:
    """So that one CI job's --strict holds for its own rows, and for no other job's."""
    flags = {"strict": row.strict or run.strict, "fail_on_affected": row.fail_on_affected or run.fail_on_affected}
    return row.model_copy(update=flags)


def _with_skipped(rehearsal: Rehearsal, run: Run) -> Rehearsal:
    """An older file says what it left out only by the keys that it lacks, and by having no rows beside it."""
    given, skipped = rehearsal.model_fields_set, list(rehearsal.skipped)
    if "skipped" not in given and not run.results:
        skipped.append(NOT_COMPARED)
    if "regressed" not in given:
        skipped += [
            Concern(what=each, reason="the gpurepro that wrote this had no such part") for each in (DRILLS, DRAINS)
        ]
    return rehearsal.model_copy(update={"skipped": skipped})
