"""One command has a results folder at a time."""

import os
import subprocess
import sys

import pytest

from commands import GPUREPRO, ROOT, gpurepro
from gpurepro.results.folder import ResultsFolder

HOLD = """
import pathlib, sys
from gpurepro.results.folder import ResultsFolder
ResultsFolder.begin(pathlib.Path(sys.argv[1])).write("results.json", "the first run's")
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def first_run(tmp_path):
    command = [sys.executable, "-c", HOLD, tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


@pytest.mark.parametrize(
    "command",
    [
        "run kueue/missing-flavor --offline",
        "matrix kueue/missing-flavor --vary kueue=0.17.0,0.19.1 --offline",
        "upgrade stack.yaml stack.yaml --offline",
        "report shard",
    ],
)
def test_a_second_run_leaves_the_folder_to_the_first(tmp_path, first_run, command):
    (tmp_path / "stack.yaml").write_text("kubernetes: 1.34.3\n")
    ResultsFolder.begin(tmp_path / "shard").write("results.json", '{"schema": 1, "results": []}')
    done = gpurepro(*command.split(), "--out", "out", cwd=tmp_path, env={"GPUREPRO_CACHE": "cache"})
    assert (done.returncode, "another run has this folder" in done.stderr) == (2, True), done.stderr
    assert (tmp_path / "out" / "results.json").read_text() == "the first run's"


def test_bare_pytest_leaves_the_folder_to_the_first(tmp_path, first_run):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "scenarios/kueue/missing_flavor.py"]
    command += ["--gpurepro-offline", f"--gpurepro-out={tmp_path / 'out'}"]
    env = os.environ | {"GPUREPRO_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert (done.returncode, "another run has this folder" in done.stderr) == (4, True), done.stderr
    assert (tmp_path / "out" / "results.json").read_text() == "the first run's"


def test_a_killed_run_leaves_neither_its_lock_nor_its_draft(tmp_path, first_run):
    for name in (f".results.json.{first_run.pid}.1", ".notes.txt.1.2"):
        (tmp_path / "out" / name).touch()
    first_run.kill()
    first_run.wait()
    ResultsFolder.begin(tmp_path / "out")
    assert {file.name for file in (tmp_path / "out").iterdir()} == {".gpurepro-files", ".notes.txt.1.2"}


def test_a_read_only_folder_is_refused_at_once(tmp_path):
    (tmp_path / ".gpurepro-files").touch()
    tmp_path.chmod(0o555)
    bound_by_modes = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    command = [*bound_by_modes, *GPUREPRO, "run", "kueue/missing-flavor", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith("cannot hold results: Permission denied\n")
