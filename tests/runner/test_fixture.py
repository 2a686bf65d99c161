"""`gpu_cluster`, from a project of a user's."""

import json
import subprocess
import sys

import pytest

STACK = "kubernetes: 1.34.3\nnodes: [{name: l4, gpu: L4}]\nmanifests: team.yaml\n"
TEAM = """
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}
"""
TESTS = """
import subprocess, kubernetes, pytest
from gpurepro.model.builders import job

pytestmark = pytest.mark.gpu_stack("platform/stack.yaml")

@pytest.fixture
def train(gpu_cluster):
    batch = kubernetes.client.BatchV1Api(gpu_cluster.client)
    yield batch.create_namespaced_job("team", job("train", namespace="team"))
    batch.delete_namespaced_job("train", "team")

def test_fails(gpu_cluster, train):
    kubernetes.client.CoreV1Api(gpu_cluster.client).create_namespace({"metadata": {"name": "left-over"}})
    assert train.metadata.name == "another"

def test_is_fresh(gpu_cluster):
    core = kubernetes.client.CoreV1Api(kubernetes.config.new_client_from_config(str(gpu_cluster.kubeconfig)))
    assert {each.metadata.name for each in core.list_namespace().items} & {"team", "left-over"} == {"team"}
    assert [node.metadata.name for node in core.list_node().items] == ["l4-0"]
"""


def run_pytest(project, tests, *arguments):
    (project / "tests").mkdir()
    (project / "tests/test_ours.py").write_text(tests)
    (project / "pytest.ini").write_text("[pytest]\naddopts = --strict-markers\n")
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, cwd=project, capture_output=True, text=True, check=False).stdout


def test_a_bad_stack_is_told_without_a_traceback_or_a_cluster(tmp_path):
    (tmp_path / "typo.yaml").write_text("kubernetes: 1.34.3\nnode: []\n")
    markers = ['gpu_stack("gone.yaml")', 'gpu_stack("typo.yaml")', "gpu_stack", "gpu_stack(3)"]
    tests = "".join(f"@pytest.mark.{each}\ndef test_{n}(gpu_cluster): pass\n" for n, each in enumerate(markers))
    told = run_pytest(tmp_path, f"import pytest\n{tests}")
    assert "4 errors" in told
    assert f"there is no {tmp_path}/tests/gone.yaml or {tmp_path}/gone.yaml" in told
    assert "did you mean 'nodes'" in told
    assert "takes the path of one stack file" in told
    assert "BadInput" not in told
    assert not (tmp_path / "results").exists()


@pytest.mark.long
def test_each_test_gets_a_new_cluster_and_a_failed_one_leaves_evidence(tmp_path):
    (tmp_path / "platform").mkdir()
    (tmp_path / "platform/stack.yaml").write_text(STACK)
    (tmp_path / "platform/team.yaml").write_text(TEAM)
    told = run_pytest(tmp_path, TESTS, "--gpurepro-out", "out")
    assert "1 failed, 1 passed" in told, told
    assert "UntestedWarning: Left out: Widget w" in told
    [saved] = (tmp_path / "out/evidence/tests").iterdir()
    assert f"evidence: {saved}" in told
    objects = json.loads((saved / "objects.json").read_text())["items"]
    assert ("Job", "train") in {(each["kind"], each["metadata"]["name"]) for each in objects}
