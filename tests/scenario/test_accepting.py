"""What a run is held to: the user's own stack and its `accept`, the ids that they named, and minors."""

import json
from datetime import date, timedelta
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from gpurepro.artifacts import Artifact, Artifacts
from gpurepro.cli.commands import app
from gpurepro.errors import Unavailable
from gpurepro.matrix.cells import cells
from gpurepro.report import merge_folders, write_reports
from gpurepro.results import Outcome
from gpurepro.results.files import save_run
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.summary import grid, summary
from gpurepro.runner import running
from gpurepro.runner.patches import _spelled
from gpurepro.runner.request import Request, Target
from gpurepro.runner.session import Session
from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.versions import Version

BUG, MISTAKE, PINNED = "gpu-node/reboot-before-plugin", "kueue/missing-flavor", "yunikorn/deadlock-queue-lock"
TODAY = date.today()


@pytest.fixture(autouse=True)
def shelf(monkeypatch):
    """Every release but YuniKorn's is to be had, and each minor's newest patch is 1."""

    def get(self, recipe, version):
        if recipe.name == "yunikorn":
            raise Unavailable("no source", [f"{recipe.name} {version}"])
        return Artifact(recipe.name, version, "test", "sha256:0", None)

    monkeypatch.setattr(Artifacts, "get", get)
    monkeypatch.setattr(Artifacts, "prefetch", lambda *_: None)
    monkeypatch.setattr(
        Artifacts, "resolve", lambda _, __, v, quick=False: Version(v.major, v.minor, 1) if v.patch is None else v
    )


@pytest.fixture
def stack(tmp_path):
    def write(*accept, kueue="0.19.1", **target):
        data = {"kubernetes": "1.34.3", "addons": {"kueue": kueue}, "accept": list(accept)}
        (tmp_path / "mine.yaml").write_text(json.dumps(data, default=str))
        return Target(stack_file=tmp_path / "mine.yaml", **target)

    return write


def entry(what=BUG, **more):
    return {"what": what, "because": "nodes are drained first", **more}


def run_of(*ids, targets=(), outcome=None, **request):
    """Planned as a real run is. Each scenario that can run comes out as `outcome`, or else as expected."""
    request = Request(targets=targets or (Target(),), **request)
    session = Session(request, {"missing": {}, "resolved": {}, "backend": "kwok"})
    blanks = [plan.blank for plan in session.plans([load_catalogue()[each] for each in ids])]
    ended = [row if row.skipped else row.model_copy(update={"outcome": outcome or row.expected}) for row in blanks]
    return request.run_of(ended)


def written(run, path):
    save_run(folder := ResultsFolder.begin(path), run)
    write_reports(folder, run)
    files = {name: (path / name).read_text() for name in ("summary.md", "report.html", "results.json")}
    return files | {"terminal": summary(run, path)}


def junit_failures(path):
    return len(ElementTree.parse(path / "junit.xml").findall(".//failure"))


def test_a_bug_on_the_users_own_stack_is_red(stack, tmp_path):
    run = run_of(BUG, MISTAKE, targets=(stack(),))
    outputs = written(run, tmp_path / "out")
    assert (run.exit_code, junit_failures(tmp_path / "out")) == (1, 1)
    assert outputs["summary.md"].startswith("## ✕ gpurepro: Affected by known bugs")
    assert "Affected by known bugs" in outputs["terminal"]
    assert not any("✓" in text for text in outputs.values())


@pytest.mark.parametrize("request_", [{}, {"targets": (Target(assignments=("kubernetes=1.34.3",)),)}])
def test_without_a_stack_file_a_bug_is_as_the_catalogue_says(request_):
    run = run_of(BUG, **request_)
    assert (run.results[0].is_bug_present, run.exit_code) == (True, 0)


def test_a_rehearsal_or_a_bisection_judges_its_own_bugs(stack):
    assert run_of(BUG, targets=(stack(),), symptom_only=True).exit_code == 0


@pytest.mark.parametrize("until", [None, TODAY + timedelta(days=2)])
@pytest.mark.parametrize("fail_on_affected", [False, True])
def test_an_accepted_bug_is_green_and_shown_with_its_reason(stack, tmp_path, until, fail_on_affected):
    run = run_of(BUG, targets=(stack(entry(until=until)),), fail_on_affected=fail_on_affected)
    outputs = written(run, tmp_path / "out")
    assert (run.exit_code, junit_failures(tmp_path / "out"), run.warnings) == (0, 0, [])
    assert [name for name, text in outputs.items() if "nodes are drained first" not in text] == []
    assert [each["what"] for each in json.loads(outputs["results.json"])["accepted"]] == [BUG]


def test_an_entry_counts_on_its_last_day_and_not_after(stack, tmp_path, monkeypatch):
    monkeypatch.setattr("gpurepro.runner.accepting.date", type("Frozen", (date,), {"today": lambda: TODAY}))
    lapsed = entry(until=TODAY - timedelta(days=1))
    assert run_of(BUG, targets=(stack(entry(until=TODAY)),)).exit_code == 0
    run = run_of(BUG, targets=(stack(lapsed),))
    assert (run.exit_code, run.accepted) == (1, [])
    assert all(f"expired after {lapsed['until']}" in text for text in written(run, tmp_path / "out").values())


@pytest.mark.parametrize(
    ("what", "warning"),
    [
        ("gpu-node/reboot-before-plugn", f"did you mean '{BUG}'"),
        ("gpu-node", "unknown bug 'gpu-node'"),
        (MISTAKE, "it is a misconfiguration"),
        ("kueue/orphan-holds-quota", "this stack does not have that bug"),
    ],
)
def test_an_entry_that_matches_nothing_is_a_warning(stack, tmp_path, what, warning):
    run = run_of(BUG, "kueue/orphan-holds-quota", targets=(stack(entry(), entry(what)),))
    assert (run.exit_code, len(run.warnings), warning in run.warnings[0]) == (0, 1, True)
    assert all("matches nothing" in text for text in written(run, tmp_path / "out").values())


def test_an_entry_for_a_bug_that_was_not_run_is_no_warning(stack):
    assert run_of(MISTAKE, targets=(stack(entry()),)).warnings == []


@pytest.mark.parametrize(
    ("identity", "outcome", "code"),
    [
        (BUG, Outcome.REMEDY_FAILED, 1),
        (BUG, Outcome.NOT_AFFECTED, 1),
        (BUG, Outcome.INCONCLUSIVE, 3),
        ("kueue/orphan-holds-quota", Outcome.REPRODUCED, 1),
    ],
)
def test_no_entry_excuses_a_surprise_or_an_inconclusive(stack, identity, outcome, code):
    run = run_of(identity, targets=(stack(entry(identity)),), outcome=outcome)
    assert (run.exit_code, run.accepted) == (code, [])


def test_each_cell_of_a_matrix_is_held_to_the_stack(stack, tmp_path):
    vary, bug = ["kueue=0.17.0,0.19.1"], "kueue/orphan-holds-quota"
    assert run_of(bug, targets=cells(stack(), vary)).exit_code == 1
    run = run_of(bug, targets=cells(stack(entry(bug)), vary))
    assert (run.exit_code, run.warnings, "nodes are drained first" in grid(run, tmp_path)) == (0, [], True)


def test_one_stacks_acceptance_does_not_reach_anothers_rows_in_a_merge(stack, tmp_path):
    written(run_of(BUG, targets=(stack(entry(), entry("typo")),)), accepting := tmp_path / "a")
    written(run_of(BUG, targets=(stack(),)), refusing := tmp_path / "b")
    written(run_of(BUG), pinned := tmp_path / "c")
    merged = merge_folders([accepting, pinned], tmp_path / "out")
    assert (merged.exit_code, len(merged.run.accepted), len(merged.run.warnings)) == (0, 1, 1)
    assert merge_folders([accepting, refusing, pinned], tmp_path / "out").exit_code == 1
    assert junit_failures(tmp_path / "out") == 1


@pytest.mark.parametrize(("named", "code"), [((), 0), (("yunikorn", "kueue"), 0), ((PINNED, MISTAKE), 3)])
def test_a_scenario_named_by_id_must_run_and_headlines_count_those_that_did_not(tmp_path, named, code):
    run = run_of(PINNED, MISTAKE, named=named)
    outputs = written(run, tmp_path / "out")
    assert run.exit_code == merge_folders([tmp_path / "out"], tmp_path / "merged").exit_code == code
    title = outputs["report.html"].partition("<h1>")[2].partition("</h1>")[0]
    for headline in (outputs["terminal"].splitlines()[-2], outputs["summary.md"].splitlines()[0], title):
        assert "1 of 2 did not run" in headline
    assert "All as" not in outputs["terminal"]


@pytest.mark.parametrize(("name", "code"), [(PINNED, 3), ("yunikorn", 0)])
def test_the_command_line_tells_a_named_scenario_from_one_of_a_group(tmp_path, monkeypatch, name, code):
    def all_as_expected(session, scenarios, *_):
        return run_of(*(each.id for each in scenarios), named=session.request.named)

    monkeypatch.setattr(running, "run_scenarios", all_as_expected)
    assert CliRunner().invoke(app, ["run", name, MISTAKE, "--out", str(tmp_path / "out")]).exit_code == code


def test_a_named_scenario_that_does_not_apply_has_no_verdict_either(stack, tmp_path):
    run = run_of("lws/name-too-long", MISTAKE, targets=(stack(),), named=("lws/name-too-long",))
    assert run.exit_code == 3
    assert "the stack has no lws" in written(run, tmp_path / "out")["summary.md"]


def test_in_a_matrix_one_cell_with_a_verdict_is_enough():
    targets = cells(Target(assignments=("lws=0.10.0",)), ["kubernetes=1.29.4,1.34.3"])
    run = run_of("lws/name-too-long", targets=targets, named=("lws/name-too-long",))
    assert ([row.skipped for row in run.results], run.exit_code) == ([True, False], 0)


@pytest.mark.parametrize("identity", ["kueue/flavor-change-not-retried", MISTAKE])
def test_a_minor_names_the_patch_that_ran_and_the_bugs_of_the_others(stack, tmp_path, identity):
    for target in (stack(kueue="0.19"), Target(assignments=("kueue=v0.19",))):
        written(run_of(identity, targets=(target,)), tmp_path / "out")
        outputs = written(merge_folders([tmp_path / "out"], tmp_path / "merged").run, tmp_path / "out")
        for name in ("terminal", "summary.md", "report.html"):
            assert "kueue 0.19 ran as 0.19.1" in outputs[name]
            assert "kueue/flavor-change-not-retried is in kueue 0.19.0" in outputs[name]
    assert run_of(identity, targets=(stack(),)).minors == []


@pytest.mark.parametrize(
    ("patches", "spelled"), [([0], "1.2.0"), ([0, 1, 2, 5], "1.2.0 to 1.2.2, 1.2.5"), (range(4, 60), "1.2.4 and later")]
)
def test_patches_are_spelled_as_ranges(patches, spelled):
    assert _spelled(Version(1, 2), list(patches)) == spelled


def test_a_value_given_with_set_or_vary_is_not_written_down(tmp_path):
    base = Target(assignments=("kueue.config.multiKueue.origin=LEAK", "kueue.config.waitForPodsReady.timeout=5m"))
    for targets in ((base,), cells(base, ["kueue.helm.values.token=LEAK1,LEAK2"])):
        outputs = written(run := run_of(MISTAKE, targets=targets), tmp_path / "out")
        assert not any("LEAK" in text for text in outputs.values())
        assert len({row.cell for row in run.results}) == len(targets)
        assert "timeout=5m" in run.results[0].explore
