"""One command, from a repository or a live cluster to a verdict."""

import json
import re

import pytest

from commands import gpurepro
from gpurepro.addons import lws
from gpurepro.addons.training_operator.builders import PYTORCH, training_job
from platforms import FORMS, WITH_VALUES, commit, managing, platform, queued_job, queues, write

pytestmark = pytest.mark.long
WORK = [*queues(), *map(queued_job, ("first", "second", "waits"))]


def rehearse(tmp_path, before, after):
    root = write(commit(tmp_path / "platform", before), after)
    options = ("--set", "kubernetes=1.34.3", "--no-scenarios", "--no-drills", "--out", tmp_path / "out")
    done = gpurepro("upgrade", "--git", "main", "prod", *options, cwd=root)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return json.loads((tmp_path / "out/upgrade.json").read_text())


@pytest.mark.parametrize("form", FORMS)
def test_a_bump_of_kueue_under_running_jobs_is_safe(tmp_path, form):
    result = rehearse(tmp_path, *(platform(form, "kueue", version, WORK) for version in ("0.17.0", "0.19.1")))
    assert (result["verdict"], len(result["watched"])) == ("safe", 2)
    assert [each["kueue"] for each in result["stacks"]] == ["0.17.0", "0.19.1"]


@pytest.mark.parametrize("form", WITH_VALUES)
def test_values_that_stop_managing_jobs_are_harmful(tmp_path, form):
    sides = (platform(form, "kueue", "0.19.1", WORK, values) for values in ({}, managing("jobset.x-k8s.io/jobset")))
    assert rehearse(tmp_path, *sides)["verdict"] == "harmful"


@pytest.mark.parametrize("form", FORMS)
def test_only_a_helm_release_loses_the_crd_of_lws(tmp_path, form):
    work = [lws.leader_worker_set("llama", groups=1, size=2, gpus=1)]
    result = rehearse(tmp_path, *(platform(form, "lws", version, work) for version in ("0.7.0", "0.10.0")))
    assert any("leaderworkersets.leaderworkerset.x-k8s.io" in each for each in result["deleted"]) == (form == "flux")


@pytest.mark.parametrize(("pytorch", "verdict"), [(False, "safe"), (True, "harmful")])
def test_a_live_cluster_is_rehearsed_with_the_configuration_that_the_release_ships(tmp_path, pytorch, verdict):
    training = training_job(PYTORCH, "torch", namespace="team", gpus=1)
    training["metadata"]["labels"] = WORK[-1]["metadata"]["labels"]
    addons = {"kueue": "0.17.0"} | ({"training-operator": "1.9.3"} if pytorch else {})
    stack = {"kubernetes": "1.34.3", "addons": addons, "manifests": ["work.yaml"]}
    write(tmp_path, {"stack.yaml": stack, "work.yaml": [*queues(), training] if pytorch else WORK})
    name = f"live-{verdict}"
    try:
        started = gpurepro("up", "--name", name, "--stack", tmp_path / "stack.yaml")
        [kubeconfig] = re.findall(r"KUBECONFIG=(\S+)", started.stdout)
        options = ("--set", "kueue=0.19.1", "--no-scenarios", "--no-drills", "--out", tmp_path / "out")
        done = gpurepro("upgrade", "--kubeconfig", kubeconfig, *options)
    finally:
        gpurepro("down", "--name", name)
    assert json.loads((tmp_path / "out/upgrade.json").read_text())["verdict"] == verdict, done.stdout
