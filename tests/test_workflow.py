"""What actionlint cannot know about the workflows."""

import re

import pytest
import yaml

from commands import ROOT
from gpurepro.addons.codeflare.install import INSTALLER
from gpurepro.artifacts import PythonPackage

WORKFLOW = ROOT / ".github/workflows/scenarios.yml"
FIRST_ON_NODE_24 = {"checkout": 5, "cache": 5, "setup-python": 6, "upload-artifact": 6, "download-artifact": 7}


@pytest.mark.parametrize("file", [WORKFLOW, ROOT / "docs/ci.md", ROOT / "action.yml"], ids=lambda file: file.name)
def test_every_action_runs_on_node_24(file):
    used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", file.read_text())
    assert used
    assert [(name, major) for name, major in used if int(major) < FIRST_ON_NODE_24[name]] == []


@pytest.mark.parametrize("job", ["tests", "fetch", "scenarios"])
def test_a_job_that_needs_codeflare_installs_its_python(job):
    workflow = yaml.safe_load(WORKFLOW.read_text())
    versions = [step.get("with", {}).get("python-version") for step in workflow["jobs"][job]["steps"]]
    assert "${{ env.CODEFLARE_PYTHON }}" in versions
    assert workflow["env"]["CODEFLARE_PYTHON"] == INSTALLER.recipe.origin(PythonPackage).python


def test_the_workflow_lints_and_diagnoses_real_evidence():
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"]
    commands = {name: "\n".join(step.get("run", "") for step in job["steps"]) for name, job in jobs.items()}
    assert "./nox -s lint" in commands["lint"]
    assert re.search(r"-s scenarios .* --out (\S+)\nGPUREPRO_RESULTS=\1 ./nox -s tests", commands["tests"])


def test_the_workflow_runs_the_long_tests_and_the_quick_check_does_not():
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["long"]["steps"]
    assert steps[-1]["run"].startswith("./nox -s long")
    assert "long" not in re.findall(r"-[sm] (\w+)", (ROOT / ".ci/run").read_text())
