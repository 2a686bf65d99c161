"""Merges result folders: the shards of a run, or the CI jobs of a version matrix."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from gpurepro.errors import BadInput, Exit
from gpurepro.report.cells import cell_of, named_in, stacks_of, varied_among
from gpurepro.report.shards import gaps
from gpurepro.report.source import Source, upgrade_names
from gpurepro.report.verdict import WORST_FIRST, headlines
from gpurepro.report.writing import REPORT, SUMMARY, write_merged_reports
from gpurepro.results import Result, Run
from gpurepro.results.files import save_run
from gpurepro.results.folder import RESULTS, ResultsFolder
from gpurepro.results.rehearsal import Rehearsal


@dataclass(frozen=True)
class Merged:
    run: Run
    rehearsals: list[Rehearsal]
    """Worst first, so that upgrade.json never says `safe` for a folder that is not."""

    @property
    def exit_code(self) -> Exit:
        """The worst of the run's and the rehearsals'."""
        return headlines(self.run, self.rehearsals)[0].exit_code


def merge_folders(sources: Sequence[Path], out: Path) -> Merged:
    """Reads every source before it writes anything. `out` may be one of them."""
    if not sources:
        raise BadInput("name at least one results folder")
    try:
        return _merge(list({each.path: each for each in map(Source.read, sources)}.values()), out)
    except OSError as error:
        raise BadInput(f"{error.filename or out}: {error.strerror}") from None


def _merge(given: list[Source], out: Path) -> Merged:
    own = next((each for each in given if out.exists() and out.samefile(each.path)), None)
    sources = _without_repeats(given, own)
    rehearsal_files = [
        name for name, _ in zip(upgrade_names(), (r for s in sources for r in s.rehearsals), strict=False)
    ]
    folder = _open(out, (RESULTS, "junit.xml", REPORT, SUMMARY, *rehearsal_files), keep=own is not None)
    sources = [each.with_evidence_under(Path()) if each is own else _copy(each, folder) for each in sources]

    run = Run(
        strict=all(each.run.strict for each in given),
        fail_on_affected=all(each.run.fail_on_affected for each in given),
        interrupted=any(each.run.interrupted for each in given),
        minors=list({minor.model_dump_json(): minor for each in given for minor in each.run.minors}.values()),
        warnings=list(dict.fromkeys(warning for each in given for warning in each.run.warnings)),
        results=_rows(sources),
    )
    rehearsals = [rehearsal for each in sources for rehearsal in each.rehearsals]
    rehearsals.sort(key=lambda rehearsal: WORST_FIRST.index(rehearsal.exit_code))
    # Backwards, so that a rehearsal which gives up its name is saved under its new one first.
    for name, rehearsal in reversed(list(zip(rehearsal_files, rehearsals, strict=True))):
        folder.save(name, rehearsal)
    save_run(folder, run, rehearsals)
    write_merged_reports(folder, run, rehearsals)
    return Merged(run, rehearsals)


def _without_repeats(sources: list[Source], own: Source | None) -> list[Source]:
    """Drops what an earlier merge among the sources already holds, so that a command can be run twice."""
    contents = [each.contents() for each in sources]
    wholes = [held for each, held in zip(sources, contents, strict=True) if not each.run.shard]

    def is_repeat(source: Source, held: set[str]) -> bool:
        return bool(held) and any(held <= whole if source.run.shard else held < whole for whole in wholes)

    pairs = zip(sources, contents, strict=True)
    return [each for each, held in pairs if each is own or each.gaps or not is_repeat(each, held)]


def _open(out: Path, writes: tuple[str, ...], *, keep: bool) -> ResultsFolder:
    if not keep:
        return ResultsFolder.begin(out, writes)
    folder = ResultsFolder(out)
    folder.lock()
    ours = folder.written()
    for name in writes:
        if os.path.lexists(out / name) and name not in ours:
            raise BadInput(f"{out / name}: gpurepro has no record of writing it, so it stays; choose another --out")
    return folder


def _copy(source: Source, folder: ResultsFolder) -> Source:
    """Evidence keeps its paths if all are free, and else moves to a folder of its own."""
    prefix = Path()
    if any(
        os.path.lexists(folder.path / each) or _inside_evidence(folder.path, each) for each in source.evidence_folders()
    ):
        prefix = next(Path(f"run-{n}") for n in count(2) if not os.path.lexists(folder.path / f"run-{n}"))
    moved = source.with_evidence_under(prefix)
    for file in sorted(source.evidence_files()):
        folder.write((prefix / file).as_posix(), (source.path / file).read_bytes())
    return moved


def _inside_evidence(root: Path, path: Path) -> bool:
    """Whether a folder above it holds files, which makes that one another row's evidence."""
    parents = [root / parent for parent in path.parents[:-1]]
    return any(child.is_file() for parent in parents if parent.is_dir() for child in parent.iterdir())


def _rows(sources: list[Source]) -> list[Result]:
    runs = [each.run for each in sources]
    stacks = stacks_of(runs)
    earlier_gaps = [row for each in sources for row in each.gaps]
    varied = varied_among(runs, stacks).union(*(named_in(row.cell) for row in earlier_gaps))
    placed = [(row, stack) for run, stack in zip(runs, stacks, strict=True) for row in run.results]
    placed += [(row, {}) for row in gaps(runs, stacks, earlier_gaps)]
    latest: Counter[tuple[str, str]] = Counter()
    rows = []
    for row, stack in sorted(placed, key=lambda pair: (pair[0].id, pair[0].repetition)):
        cell = cell_of(row, stack, varied)
        latest[row.id, cell] += 1
        rows.append(row.model_copy(update={"cell": cell, "repetition": latest[row.id, cell]}))
    return rows
