"""Attempts to fool the judge on real clusters, run by bare pytest as in a user's own repository."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from commands import rows_in

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    repository = tmp_path_factory.mktemp("repository")
    shutil.copytree(Path(__file__).parent / "fooling", repository / "scenarios")
    # The honest cures beside the wrong remedies are covered once, by fool/honest.
    command = [sys.executable, "-m", "pytest", "-n", "3", "--gpurepro-out", "out", "--junitxml", "pytest.xml"]
    done = subprocess.run([*command, "-k", "honest or not cure"], cwd=repository, capture_output=True, text=True)
    assert done.returncode == pytest.ExitCode.TESTS_FAILED, done.stdout + done.stderr
    return repository


@pytest.mark.parametrize(
    ("attempt", "outcome", "reason"),
    [
        ("idle-trigger", "inconclusive", "the trigger changed nothing"),
        ("ends-anyway", "inconclusive", "the failure does not last either"),
        ("old-occurrence", "inconclusive", "no event"),
        ("unprocessed", "inconclusive", "has not made the canary's pod"),
        ("never-hits", "inconclusive", "no hit in 2 attempts"),
        ("deletes-under-lax-health", "remedy-failed", "only deleted or stopped Job default/big"),
        ("wrong-remedy-works", "remedy-failed", "worked, and the catalogue says that it does not"),
        ("wrong-remedy-wrecks", "inconclusive", "a working remedy failed afterwards"),
        ("prevents-nothing", "not-affected", "the trigger was processed"),
    ],
)
def test_the_judge_is_not_fooled(repository, attempt, outcome, reason):
    row = rows_in(repository / "out")[f"fool/{attempt}"]
    assert row["outcome"] == outcome, row["reason"]
    assert reason in row["reason"]
    assert not any(remedy["worked"] for remedy in row["remedies"] if remedy["expected_to_work"])


def test_only_the_honest_scenario_passes(repository):
    cases = ElementTree.parse(repository / "pytest.xml").iter("testcase")
    assert [case.get("name") for case in cases if not len(case)] == ["fool/honest[cure]"]


def test_an_honest_scenario_leaves_its_evidence(repository):
    row = rows_in(repository / "out")["fool/honest"]
    assert (row["outcome"], row["hits"], row["remedies"][0]["worked"]) == ("reproduced", 1, True)
    evidence = repository / "out" / "evidence" / "fool" / "honest"
    assert "Insufficient nvidia.com/gpu" in (evidence / "symptom" / "events.json").read_text()
    assert "large-0" in (evidence / "recovered" / "objects.json").read_text()
    assert (evidence / "symptom" / "logs" / "kube-apiserver.log").stat().st_size
