"""A command that ends early never leaves an earlier run's answer in its folder."""

import json
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from gpurepro.cli.commands import app
from gpurepro.errors import GpureproError
from gpurepro.report import merge_folders, write_reports
from gpurepro.results import Result, Run
from gpurepro.results.files import save_run
from gpurepro.results.folder import UPGRADE, ResultsFolder
from gpurepro.results.rehearsal import Rehearsal

BISECT = "bisect kueue/quota-in-use --component kueue"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GPUREPRO_CACHE", str(tmp_path / "cache"))
    (tmp_path / "from.yaml").write_text("kubernetes: 1.34.3\n")
    (tmp_path / "typo.yaml").write_text("kubernetes: 1.34.3\naddons: {keueu: 0.19.1}\n")


def green(path):
    folder, rehearsal = ResultsFolder.begin(path), Rehearsal(stacks=[{"kubernetes": "1.34.3"}])
    save_run(folder, run := Run(results=[Result(id="a/b", outcome="reproduced", expected="reproduced")]), [rehearsal])
    folder.save(UPGRADE, rehearsal)
    write_reports(folder, run, rehearsal)
    return folder.path


def failure_of(command):
    done = CliRunner().invoke(app, command.split())
    return done.exception.exit_code if isinstance(done.exception, GpureproError) else done.exit_code


def assert_no_answer(out, why, code=3):
    for name in ("summary.md", "report.html"):
        text = (out / name).read_text()
        assert (why in text, "✓" in text, "is safe" in text) == (True, False, False), text
    assert ElementTree.parse(out / "junit.xml").find(".//error") is not None
    assert merge_folders([out], out.parent / "merged").exit_code == code


@pytest.mark.parametrize(
    ("command", "code", "why"),
    [
        ("upgrade from.yaml typo.yaml", 2, "unknown add-on"),
        ("upgrade from.yaml nowhere.yaml", 2, "No such file"),
        ("upgrade from.yaml from.yaml -n many", 2, "-n many"),
        ("upgrade from.yaml from.yaml --offline --backend kwok", 3, "kubernetes 1.34.3 is unavailable"),
        ("run kueue/quota-in-us", 2, "unknown scenario"),
        ("run --stack typo.yaml", 2, "unknown add-on"),
        ("run --shard 3/2", 2, "--shard 3/2"),
        ("matrix --vary kubernetes", 2, "--vary kubernetes"),
        ("matrix --offline", 3, "no source lists"),
        (f"{BISECT} --from 0.19.1 --to 0.17.0", 2, "must be older"),
        (f"{BISECT} --from 0.17 --to 0.19 --offline", 3, "is unavailable"),
        ("report gone", 2, "no such folder"),
    ],
)
def test_the_folder_says_that_there_is_no_answer_and_why(tmp_path, command, code, why):
    out = green(tmp_path / "out")
    assert failure_of(f"{command} --out out") == code
    assert_no_answer(out, why)
    if command.startswith("upgrade"):
        found = json.loads((out / UPGRADE).read_text())
        assert (found["verdict"], why in found["untested"][0]["reason"]) == ("unknown", True)
    else:
        assert not (out / UPGRADE).exists()


@pytest.mark.parametrize(
    ("error", "why", "code"), [(KeyboardInterrupt(), "interrupted", 130), (KeyError("LEAK"), "KeyError", 3)]
)
@pytest.mark.parametrize(
    ("command", "place"),
    [("upgrade from.yaml from.yaml", "upgrade.command.fetched"), ("run", "runner.running.run_scenarios")],
)
def test_so_does_ctrl_c_or_a_crash(tmp_path, monkeypatch, command, place, error, why, code):
    def fail(*_):
        raise error

    monkeypatch.setattr(f"gpurepro.{place}", fail)
    assert failure_of(f"{command} --offline --backend kwok --out out") != 0
    assert_no_answer(tmp_path / "out", why, code)
    assert "LEAK" not in (tmp_path / "out" / "report.html").read_text()


def test_without_out_latest_stops_being_green_but_a_first_typo_leaves_nothing(tmp_path):
    assert (failure_of("run nothing"), (tmp_path / "results").exists()) == (2, False)
    earlier = green(None)
    assert failure_of("run nothing") == 2
    assert_no_answer(tmp_path / "results" / "latest", "unknown scenario")
    assert "✓" in (earlier / "summary.md").read_text()


def test_a_folder_that_is_also_an_input_is_kept(tmp_path):
    out = green(tmp_path / "out")
    assert failure_of("report out gone --out out") == 2
    assert merge_folders([out], tmp_path / "merged").exit_code == 0


def test_a_capture_is_never_cleared(tmp_path):
    ResultsFolder.begin(tmp_path / "out", ("stack.yaml",)).write("stack.yaml", "edited")
    assert failure_of("upgrade from.yaml typo.yaml --out out") == 2
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["stack.yaml"]
