"""A drill of ordinary manifests finds catalogued bugs on the releases that have them, and its scenarios reproduce."""

import json
from pathlib import Path

import pytest
import yaml

from commands import gpurepro, rows_in
from gpurepro.model.builders import job
from gpurepro.objects import merged

pytestmark = [pytest.mark.long, pytest.mark.cluster]

QUEUES = Path(__file__).parents[2] / "docs" / "example" / "platform" / "queues.yaml"
QUEUED = {"metadata": {"namespace": "batch", "labels": {"kueue.x-k8s.io/queue-name": "research"}}}


@pytest.mark.parametrize(
    ("known", "rule", "only", "component", "affected", "fixed"),
    [
        ("kubernetes/resumed-job-status-stale", "status-agrees", "suspend", "kubernetes", "1.33.4", "1.31.4"),
        ("kubernetes/back-off-freezes-job-status", "status-agrees", "delete-pod", "kubernetes", "1.34.3", None),
        ("kueue/orphan-holds-quota", "deletion-ends", "delete-orphaning", "kueue", "0.17.0", "0.19.1"),
        ("kueue/flavor-change-not-retried", "recovers", "taint-flavors", "kueue", "0.17.0", "0.19.1"),
    ],
)
def test_a_known_bug_is_found_and_not_on_the_other_release(tmp_path, known, rule, only, component, affected, fixed):
    is_queued = component == "kueue"
    train = job("train", gpus=1, spec={"parallelism": 2} if only == "delete-pod" else {})
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(merged(train, QUEUED if is_queued else {})))
    for version in filter(None, (affected, fixed)):
        versions = {"kubernetes": "1.34.3", "addons": {"kueue": version}} if is_queued else {"kubernetes": version}
        manifests = [str(QUEUES)] * is_queued + ["job.yaml"]
        (tmp_path / f"{version}.yaml").write_text(yaml.safe_dump(versions | {"manifests": manifests}))

    if fixed:  # else it would take a build of Kubernetes
        assert gpurepro("drill", f"{fixed}.yaml", "--only", only, "--out", "fixed", cwd=tmp_path).returncode == 0
    assert gpurepro("drill", f"{affected}.yaml", "--only", only, "--out", "out", cwd=tmp_path).returncode == 1
    [finding] = json.loads((tmp_path / "out" / "drill.json").read_text())["findings"]
    assert (finding["rule"], finding["known"]) == (rule, known)
    scenario = f"out/{finding['scenario']}"
    assert gpurepro("run", "finding", "--scenarios", scenario, "--out", "run", cwd=tmp_path).returncode == 0
    assert [row["outcome"] for row in rows_in(tmp_path / "run").values()] == ["reproduced"]


def test_a_difference_between_two_releases_is_written_as_a_scenario(tmp_path):
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job("train", gpus=1)))
    for name, version in (("a", "1.31.4"), ("b", "1.33.4")):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump({"kubernetes": version, "manifests": ["job.yaml"]}))

    assert gpurepro("drill", "a.yaml", "b.yaml", "--only", "suspend", "--out", "out", cwd=tmp_path).returncode == 1
    [difference] = json.loads((tmp_path / "out" / "drill.json").read_text())["differences"]
    assert difference["object"] == "Job default/train"
    for pinned, outcome in (("1.33.4", "reproduced"), ("1.31.4", "not-affected")):
        options = "--scenarios", "out/differences/1/scenario.py", "--set", f"kubernetes={pinned}", "--out", pinned
        gpurepro("run", "difference", *options, cwd=tmp_path)
        assert [row["outcome"] for row in rows_in(tmp_path / pinned).values()] == [outcome]
