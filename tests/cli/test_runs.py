"""Whole runs on real clusters: how they end when things go wrong, and what they leave behind."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from commands import GPUREPRO, ROOT, alive, eventually, gpurepro, rows_in

pytestmark = pytest.mark.cluster

EXAMPLE = ROOT / "docs" / "example" / "scenarios"
WAITING = """
from pathlib import Path
from gpurepro.scenario import Page, Scenario, absent, job, running

class Quick(Scenario):
    id, source, hold_seconds = "a/quick", Page("a test"), 0
    def trigger(self): self.cluster.create(job("work"))
    def symptom(self): return running(self.cluster, "work")
    def healthy(self): return absent("never")

class Endless(Quick):
    id, deadline_seconds = "b/endless", 600
    def trigger(self): Path("waiting").touch()
"""


@pytest.fixture
def waiting_run(tmp_path):
    """A run with one scenario finished and one waiting, and all of its processes."""
    (tmp_path / "waiting.py").write_text(WAITING)
    (tmp_path / "tmp").mkdir()
    command = [*GPUREPRO, "run", "a", "b", "--scenarios", "waiting.py", "-n", "2", "--out", "out"]
    env = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with psutil.Popen(command, cwd=tmp_path, env=env, start_new_session=True, stdout=subprocess.DEVNULL) as run:
        try:
            # A first run builds etcd and kwok before it gets there.
            eventually(lambda: (tmp_path / "waiting").exists() or run.poll() is not None, seconds=3600)
            eventually(lambda: rows_in(tmp_path / "out")["a/quick"]["outcome"] == "reproduced")
            yield run, run.children(recursive=True)
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)


def named(processes, name):
    return next(process for process in alive(processes) if process.name() == name)


@pytest.mark.parametrize(
    ("victim", "code", "reason"),
    [
        ("ctrl-c", 130, "the run ended before"),
        ("run", -signal.SIGKILL, "the run ended before"),
        ("worker", 3, "pytest lost this item"),
        ("supervisor", 3, "supervisor is gone"),
        ("etcd", 3, "etcd exited with code -9; its log ends"),
    ],
)
def test_a_violent_end_leaves_no_process_and_no_green(waiting_run, tmp_path, victim, code, reason):
    run, processes = waiting_run
    etcd = named(processes, "etcd")
    if victim == "ctrl-c":
        os.killpg(run.pid, signal.SIGINT)
    else:
        worker = next(parent for parent in etcd.parents() if parent.ppid() == run.pid)
        {"run": run, "worker": worker, "supervisor": etcd.parent(), "etcd": etcd}[victim].kill()

    assert run.wait(timeout=30) == code  # sooner than a request to a hung API server gives up
    eventually(lambda: not alive(processes), seconds=10)
    rows = rows_in(tmp_path / "out")
    assert (rows["a/quick"]["outcome"], rows["b/endless"]["outcome"]) == ("reproduced", "inconclusive")
    assert reason in rows["b/endless"]["reason"]
    assert gpurepro("report", "out", "--out", "merged", cwd=tmp_path).returncode in (3, 130)

    next_run = ["run", "kueue/quota-in-use", "--offline", "--set", "kueue=0.1.0"]
    gpurepro(*next_run, cwd=tmp_path, env={"TMPDIR": str(tmp_path / "tmp")})
    assert not [file for file in (tmp_path / "tmp").rglob("*") if file.is_file()]


def test_a_worker_killed_before_any_item_starts_gives_no_green(tmp_path):
    dying = "import os\nif os.environ.get('PYTEST_XDIST_WORKER') == 'gw0': os.kill(os.getpid(), 9)\n"
    (tmp_path / "dying.py").write_text(WAITING + dying)
    command = ["run", "a", "--scenarios", "dying.py", "--repeat", "2", "-n", "2", "--out", "out"]
    done = gpurepro(*command, cwd=tmp_path, env={"PYTEST_XDIST_WORKER": ""})  # this test may itself be on a gw0
    assert (done.returncode, rows_in(tmp_path / "out")["a/quick"]["outcome"]) == (3, "inconclusive")
    assert "A worker died before any scenario had started" in done.stderr


def test_a_controller_that_exits_at_once_is_inconclusive(tmp_path):
    done = gpurepro("run", "kueue/quota-in-use", "--binary", "kueue@0.19.1=/bin/true", "--out", tmp_path)
    row = rows_in(tmp_path)["kueue/quota-in-use"]
    assert (done.returncode, row["outcome"]) == (3, "inconclusive")
    assert "container manager of pod kueue-system/" in row["reason"]
    assert {"name": "kueue", "source": "local"}.items() <= next(
        a for a in row["artifacts"] if a["name"] == "kueue"
    ).items()


def test_the_example_in_the_docs_passes_under_bare_pytest(tmp_path):
    command = [sys.executable, "-m", "pytest", "-c", os.devnull, "-p", "no:cacheprovider", "--gpurepro-out", tmp_path]
    done = subprocess.run([*command, "--rootdir", EXAMPLE.parent, EXAMPLE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert rows_in(tmp_path)["ours/selector-typo"]["outcome"] == "reproduced"


BUGGY = """
from gpurepro.scenario import Affected, Page, Scenario, absent, job, running

class Buggy(Scenario):
    id, source, hold_seconds, affected = "ours/buggy", Page("a test"), 0, (Affected("kubernetes", ">=1.0"),)
    def trigger(self): self.cluster.create(job("work"))
    def symptom(self): return running(self.cluster, "work")
    def healthy(self): return absent("never")
"""


@pytest.mark.parametrize(("until", "code"), [("2999-01-01", 0), ("2020-01-01", 1)])
def test_bare_pytest_holds_a_bug_to_the_stacks_accept(tmp_path, until, code):
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios" / "buggy.py").write_text(BUGGY)
    accept = f"accept:\n  - {{what: ours/buggy, because: we drain first, until: {until}}}\n"
    (tmp_path / "mine.yaml").write_text(f"kubernetes: 1.34.3\n{accept}")
    command = [sys.executable, "-m", "pytest", "--gpurepro-stack=mine.yaml", "--gpurepro-out=out", "scenarios"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "we drain first" in done.stdout) == (code, True), done.stdout
    assert "matches nothing" not in done.stdout
    assert gpurepro("report", "out", "--out", "merged", cwd=tmp_path).returncode == code


def test_a_wheel_runs_a_scenario_in_an_empty_folder(tmp_path):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT], check=True)
    subprocess.run([*uv, "venv", "-p", sys.executable, tmp_path / "env"], check=True)
    wheel = next((tmp_path / "dist").glob("*.whl"))
    subprocess.run([*uv, "pip", "install", "-p", tmp_path / "env", "-c", ROOT / "constraints.txt", wheel], check=True)
    (empty := tmp_path / "empty").mkdir()

    done = subprocess.run([tmp_path / "env/bin/gpurepro", "run", "kueue/quota-in-use"], cwd=empty, capture_output=True)

    assert done.returncode == 0, done.stdout + done.stderr
    latest = empty / "results" / "latest"
    assert json.loads((latest / "results.json").read_text())["results"][0]["outcome"] == "reproduced"
    for file in filter(lambda path: path.is_file(), latest.rglob("*")):
        assert "PRIVATE KEY" not in (text := file.read_text()), file
        assert "eyJhbGci" not in text, file
