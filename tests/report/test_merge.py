import json
import shutil

import pytest

from gpurepro.errors import BadInput, Exit
from gpurepro.report import merge_folders
from gpurepro.results import RemedyResult, Run
from gpurepro.results.folder import RESULTS, ResultsFolder
from gpurepro.results.rehearsal import Concern, Rehearsal

STACKS = [{"lws": "0.7.0"}, {"lws": "0.8.0"}]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def shard(saved, row):
    def save(index, total, kubernetes=None, pinned="1.34"):
        fixed = {"kubernetes": kubernetes} if kubernetes else {}
        result = row(f"a/{index}-0", requested={"kubernetes": kubernetes or pinned})
        return saved(result, name=f"{kubernetes}-{index}", shard=(index, total), fixed=fixed)

    return save


@pytest.fixture
def job(saved, row):
    """One CI job of a matrix, whose evidence says which."""

    def save(version):
        remedy = RemedyResult(name="r", documented=True, expected_to_work=True, worked=True, evidence="evidence/a.2")
        files = {"evidence/a/timeline.txt": version, "evidence/a.2/timeline.txt": version}
        result = row("a", requested={"kubernetes": version}, evidence="evidence/a", remedies=[remedy])
        return saved(result, name=version, files=files)

    return save


def missing(merged):
    return [(row.id, row.cell) for row in merged.run.results if row.outcome == "inconclusive"]


def assert_each_row_has_its_own_evidence(merged, out):
    for row in merged.run.results:
        for folder in (row.evidence, row.remedies[0].evidence):
            assert (out / folder / "timeline.txt").read_text() == row.requested["kubernetes"]


def test_all_shards_make_one_green_run_with_all_its_files(shard, out):
    merged = merge_folders([shard(2, 2), shard(1, 2)], out)
    assert merged.exit_code is Exit.OK
    assert [(row.id, row.cell) for row in merged.run.results] == [("a/1-0", ""), ("a/2-0", "")]
    assert ResultsFolder(out).load(RESULTS, Run) == merged.run
    assert {"junit.xml", "report.html", "summary.md"} <= {path.name for path in out.iterdir()}


def test_shards_whose_scenarios_pin_different_versions_are_still_one_run(shard, out):
    merged = merge_folders([shard(1, 2, pinned="1.31"), shard(2, 2, pinned="1.34")], out)
    assert (merged.exit_code, {row.cell for row in merged.run.results}) == (Exit.OK, {""})


def test_an_empty_shard_counts(shard, saved, out):
    assert merge_folders([shard(1, 2), saved(shard=(2, 2))], out).exit_code is Exit.OK


def test_a_missing_shard_is_named_and_never_green(shard, out):
    merged = merge_folders([shard(1, 3), shard(3, 3)], out)
    assert (merged.exit_code, missing(merged)) == (Exit.NO_ANSWER, [("missing/shard-2-of-3", "")])
    assert "shard 2/3" in (out / "summary.md").read_text()


def test_a_shard_that_ran_twice_neither_fills_nor_opens_a_gap(shard, out, tmp_path):
    first = shard(1, 2)
    again = shutil.copytree(first, tmp_path / "again")
    assert missing(merge_folders([first, again], out)) == [("missing/shard-2-of-2", "")]
    assert missing(merge_folders([first, again, shard(2, 2)], out)) == []


def test_each_column_of_a_matrix_needs_its_own_shards(shard, out):
    merged = merge_folders([shard(1, 2, "1.32"), shard(2, 2, "1.32"), shard(1, 2, "1.33")], out)
    assert missing(merged) == [("missing/shard-2-of-2", "kubernetes=1.33")]


def test_halves_of_different_runs_do_not_make_a_whole(shard, out):
    merged = merge_folders([shard(1, 2, "1.32"), shard(2, 2, "1.33")], out)
    assert missing(merged) == [("missing/shard-1-of-2", "kubernetes=1.33"), ("missing/shard-2-of-2", "kubernetes=1.32")]


def test_a_default_run_and_one_with_a_version_set_do_not_make_a_whole(shard, out):
    assert len(missing(merge_folders([shard(1, 2), shard(2, 2, "1.33")], out))) == 2


def test_a_gap_outlives_another_merge_until_its_shard_comes(shard, out):
    merge_folders([shard(1, 3)], out)
    assert missing(merge_folders([out, shard(1, 3), shard(3, 3)], out)) == [("missing/shard-2-of-3", "")]
    assert merge_folders([out, shard(2, 3)], out).exit_code is Exit.OK


def test_the_jobs_of_a_matrix_get_their_own_cells_and_evidence(job, out):
    merged = merge_folders([job("1.32"), job("1.33"), job("1.34")], out)
    assert [row.cell for row in merged.run.results] == ["kubernetes=1.32", "kubernetes=1.33", "kubernetes=1.34"]
    assert_each_row_has_its_own_evidence(merged, out)


def test_a_scenario_without_the_varied_addon_stays_in_its_jobs_column(saved, row, out):
    jobs = [
        saved(row("a", requested={"kueue": each}), row("b"), name=each, fixed={"kueue": each})
        for each in ("0.17", "0.18")
    ]
    assert [each.cell for each in merge_folders(jobs, out).run.results] == ["kueue=0.17", "kueue=0.18"] * 2


def test_two_runs_on_the_same_versions_are_repetitions(saved, row, out):
    merged = merge_folders([saved(row(seconds=1), name="a"), saved(row(seconds=2), name="b")], out)
    assert [(each.cell, each.repetition) for each in merged.run.results] == [("", 1), ("", 2)]


def test_the_same_folder_given_twice_counts_once(job, out, tmp_path):
    folder = job("1.32")
    (tmp_path / "latest").symlink_to(folder)
    assert len(merge_folders([folder, folder, tmp_path / "latest"], out).run.results) == 1


@pytest.mark.parametrize(("flag", "code"), [("strict", Exit.NO_ANSWER), ("fail_on_affected", Exit.SURPRISE)])
def test_each_row_keeps_its_own_runs_flags(saved, row, out, flag, code):
    rows = row("a", category="bug"), row("b", "unavailable")
    plain, other = saved(*rows, name="plain"), saved(row("c"), name="other", **{flag: True})
    assert merge_folders([plain, other], out).exit_code is Exit.OK
    assert merge_folders([saved(*rows, name="flagged", **{flag: True}), saved(row("c"))], out).exit_code == code
    assert merge_folders([out, saved(row("d"))], out).exit_code == code


def test_one_interrupted_folder_makes_the_merge_interrupted(saved, row, out):
    assert merge_folders([saved(row("a")), saved(row("b"), name="cut", interrupted=True)], out).exit_code == 130


def test_an_older_rehearsal_with_no_rows_reads_as_all_that_skipped(saved, row, out):
    older = saved(name="older", rehearsal=Rehearsal(stacks=STACKS))
    (older / "upgrade.json").write_text(json.dumps({"schema": 1, "stacks": STACKS}))
    assert [each.what for each in merge_folders([older, saved(row())], out).rehearsals[0].skipped] == [
        "known bugs",
        "drills",
        "drains",
    ]
    assert "known bugs were not compared" in (out / "summary.md").read_text()


@pytest.mark.parametrize(
    ("fields", "code"),
    [({}, Exit.OK), ({"deleted": ["x"]}, Exit.SURPRISE), ({"untested": [Concern(what="x", reason="y")]}, 3)],
)
def test_a_rehearsal_is_kept_and_counts(saved, row, out, fields, code):
    upgrade = saved(name="upgrade", rehearsal=Rehearsal(stacks=STACKS, evidence="e", **fields), files={"e/a.txt": "x"})
    assert merge_folders([upgrade], out).exit_code == code
    assert merge_folders([upgrade, saved(row())], out).exit_code == code
    assert (out / json.loads((out / "upgrade.json").read_text())["evidence"] / "a.txt").read_text() == "x"


def test_a_safe_rehearsal_hides_neither_a_surprise_nor_a_harmful_one(saved, row, out):
    safe = saved(name="safe", rehearsal=Rehearsal(stacks=STACKS))
    assert merge_folders([safe, saved(row(expected="not-affected"))], out).exit_code is Exit.SURPRISE
    merge_folders([safe, saved(name="harmful", rehearsal=Rehearsal(stacks=STACKS, deleted=["x"]))], out)
    assert json.loads((out / "upgrade.json").read_text())["verdict"] == "harmful"
    assert [each.verdict for each in merge_folders([out], out).rehearsals] == ["harmful", "safe"]


def test_merging_into_a_source_loses_nothing_even_twice(job):
    first, second = job("1.32"), job("1.33")
    ResultsFolder(first).write("bisect.json", "{}")
    for _ in range(2):
        merged = merge_folders([second, first], first)
        assert len(merged.run.results) == 2
        assert_each_row_has_its_own_evidence(merged, first)
    assert (first / "bisect.json").exists()


def test_a_source_that_lost_its_ledger_is_not_overwritten(job):
    folder = job("1.32")
    (folder / ".gpurepro-files").unlink()
    with pytest.raises(BadInput, match="choose another --out"):
        merge_folders([folder], folder)


def test_evidence_outside_a_source_is_not_copied(saved, row, out, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/private.txt").write_text("private")
    assert merge_folders([saved(row(evidence="../outside"))], out).run.results[0].evidence is None
    assert not list(out.rglob("private*"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "holds neither"),
        ("{", "not gpurepro's results.json"),
        ('{"schema": 2, "results": []}', "schema"),
        ('{"shard": [3, 2], "results": []}', "no shard 3/2"),
    ],
)
def test_a_broken_folder_is_named_and_the_earlier_output_stays(job, out, tmp_path, content, cause):
    good, broken = job("1.32"), tmp_path / "broken"
    earlier = merge_folders([good], out)
    broken.mkdir()
    if content:
        (broken / RESULTS).write_text(content)
    with pytest.raises(BadInput, match=f"broken.*{cause}"):
        merge_folders([good, broken], out)
    assert ResultsFolder(out).load(RESULTS, Run) == earlier.run


def test_a_missing_folder_is_named(out, tmp_path):
    with pytest.raises(BadInput, match="gone: no such folder"):
        merge_folders([tmp_path / "gone"], out)
    assert not out.exists()
