"""The pytest plugin in other people's projects. With an empty cache no cluster starts: every row is `unavailable`."""

import json
import os
import subprocess
import sys

import pytest

from commands import ROOT, rows_in
from gpurepro.runner import plugin

EXAMPLE = (ROOT / "docs/example/scenarios/selector_typo.py").read_text()
COMMON_OPTIONS = ("stack", "set", "backend", "binary", "offline", "out", "repeat", "shard")
WITH_AND_WITHOUT_XDIST = pytest.mark.parametrize("workers", ["-n0", "-n1"])


@pytest.fixture
def project(tmp_path):
    def run_pytest(files, *arguments):
        for name, text in {"pytest.ini": "", **files}.items():
            (file := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        (tmp_path / "temporary").mkdir(exist_ok=True)
        env = {"GPUREPRO_CACHE": tmp_path / "cache", "GPUREPRO_SOURCES": "local", "TMPDIR": tmp_path / "temporary"}
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
        done = subprocess.run(command, cwd=tmp_path / "project", env=os.environ | env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run_pytest


def test_every_option_destination_and_setting_bears_our_name():
    parser = pytest.Parser(_ispytest=True)
    plugin.pytest_addoption(parser)
    options = parser.getgroup("gpurepro").options
    names = [*(name for each in options for name in (*each.names(), each.dest)), *parser._inidict]
    assert len(options) == 10
    assert [name for name in names if not name.startswith(("--gpurepro-", "gpurepro_"))] == []


def test_a_project_keeps_its_own_options_of_the_same_names(project):
    conftest = f"def pytest_addoption(parser):\n for n in {COMMON_OPTIONS}: parser.addoption('--' + n, default='own')"
    test = (
        "def test_own(pytestconfig):\n assert (pytestconfig.option.backend, pytestconfig.option.out) == ('s3', 'own')"
    )
    code, output = project({"conftest.py": conftest, "test_own.py": test}, "--backend=s3", "--gpurepro-out=ours")
    assert code == 0, output


@WITH_AND_WITHOUT_XDIST
def test_a_project_with_no_scenario_has_nothing_run_imported_or_written(project, tmp_path, workers):
    conftest = (
        "import os, sys\n"
        "def pytest_sessionfinish():\n"
        " ours = [name for name in sys.modules if name.startswith('gpurepro.')]\n"
        " ours += [name for name in os.listdir(os.environ['TMPDIR']) if 'gpurepro' in name]\n"
        " print(*ours, file=open('seen', 'a'))"
    )
    files = {"conftest.py": conftest, "scenarios/load.py": "raise SystemExit('ran')", "test_own.py": "def test(): pass"}
    code, output = project(files, workers)
    assert (code, "1 passed" in output) == (0, True), output
    assert set((tmp_path / "project/seen").read_text().split()) == {"gpurepro.runner", "gpurepro.runner.plugin"}
    assert not (tmp_path / "project/results").exists()


@WITH_AND_WITHOUT_XDIST
def test_scenarios_are_recorded_with_no_option_given(project, tmp_path, workers):
    files = {
        "scenarios/typo.py": EXAMPLE,
        "scenarios/load.py": "raise SystemExit('ran')",
        "test_inline.py": EXAMPLE.replace("ours/selector-typo", "ours/inline"),
    }
    code, output = project(files, workers)
    rows = rows_in(tmp_path / "project/results/latest")
    assert {name: row["outcome"] for name, row in rows.items()} == dict.fromkeys(
        ("ours/inline", "ours/selector-typo"), "unavailable"
    )
    assert code == pytest.ExitCode.TESTS_FAILED, output
    assert not list((tmp_path / "temporary").glob("gpurepro*"))


@WITH_AND_WITHOUT_XDIST
def test_the_options_reach_the_run(project, tmp_path, workers):
    files = {"runbooks/typo.py": EXAMPLE, "stack.yaml": "kubernetes: 1.32.1\naddons: {kueue: 0.17.0}"}
    options = "stack=stack.yaml set=kubernetes=1.33.4 backend=kwok offline out=out repeat=2 shard=1/1 strict-pins"
    words = (f"--gpurepro-{each}" for each in (*options.split(), "fail-on-affected"))
    project(files, workers, "-o", "gpurepro_folders=runbooks", *words)
    run = json.loads((tmp_path / "project/out/results.json").read_text())
    assert (run["strict"], run["fail_on_affected"], run["shard"]) == (True, True, [1, 1])
    assert (run["fixed"], len(run["results"])) == ({"kubernetes": "1.33.4", "kueue": "0.17.0"}, 2)


@WITH_AND_WITHOUT_XDIST
def test_a_bad_option_is_a_usage_error(project, workers):
    code, output = project({"scenarios/typo.py": EXAMPLE}, workers, "--gpurepro-repeat=0")
    assert (code, "--gpurepro-repeat 0: expected 1 or more" in output) == (pytest.ExitCode.USAGE_ERROR, True)


def test_a_disk_that_fills_during_the_run_ends_it_with_the_cause(project):
    conftest = (
        "import resource\n"
        "def pytest_runtest_call():\n"
        " resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))"
    )
    code, output = project({"conftest.py": conftest, "scenarios/typo.py": EXAMPLE}, "--capture=no")
    assert (code, "File too large" in output, "INTERNALERROR" in output) == (3, True, False), output


def test_a_scenario_that_is_named_by_its_id_is_not_skipped_quietly(project):
    files = {
        "scenarios/typo.py": EXAMPLE.replace("    confirm =", "    requires = {'kubernetes': '<1.20'}\n    confirm =")
    }
    assert "1 skipped" in project(files, "scenarios/typo.py")[1]
    assert "1 failed" in project(files, "scenarios/typo.py::ours/selector-typo")[1]
