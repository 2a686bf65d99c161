"""Each operator is upgraded under running work. Each verdict is checked against the pods that the evidence saved."""

import json

import pytest
import yaml

from commands import gpurepro
from gpurepro.addons.jobset import job_set
from gpurepro.addons.kuberay import ray_cluster, ray_job, ray_service
from gpurepro.addons.training_operator import FRAMEWORKS, pytorch_job, training_job
from gpurepro.kube.status import is_running
from gpurepro.objects import namespace_of, uid_of

pytestmark = pytest.mark.long

JOB_SETS = [job_set("train", jobs=2, gpus=1)]
RAY = [ray_cluster("cluster", gpus=1), ray_job("job", gpus=1), ray_service("service", gpus=1)]
[MXNET] = [each for each in FRAMEWORKS if each.kind.kind == "MXJob"]


def rehearse(folder, addon, before, after, work, *flags):
    (folder / "work.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": work}))
    stack = {"kubernetes": "1.34.3", "addons": {addon: before}, "manifests": "work.json"}
    (folder / "from.yaml").write_text(yaml.safe_dump(stack))
    flags = (*flags, "--no-scenarios", "--out", "out")
    done = gpurepro("upgrade", "from.yaml", "--set", f"{addon}={after}", *flags, cwd=folder)
    (folder / "said.txt").write_text(done.stdout + done.stderr)
    found = json.loads((folder / "out" / "upgrade.json").read_text())
    assert done.returncode == {"safe": 0, "harmful": 1, "unknown": 3}[found["verdict"]], done.stderr
    return found


def running_pods(folder, when):
    saved = json.loads((folder / "out" / "evidence" / "upgrade" / when / "objects.json").read_text())
    pods = [obj for obj in saved["items"] if obj["kind"] == "Pod" and is_running(obj)]
    work = {uid_of(pod) for pod in pods if namespace_of(pod) == "default"}
    return work, {pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in pods if uid_of(pod) not in work}


@pytest.mark.parametrize(
    ("addon", "before", "after", "work", "pods", "tag", "flags"),
    [
        ("jobset", "0.8.0", "0.10.1", JOB_SETS, 4, "v0.10.1", []),
        ("kuberay", "1.4.0", "1.5.1", RAY, 7, "v1.5.1", ["--no-drills"]),
        ("training-operator", "1.8.1", "1.9.3", [pytorch_job("train", workers=2, gpus=1)], 3, "v1-d6eb98e", []),
    ],
    ids=["jobset", "kuberay", "training-operator"],
)
def test_it_is_safe_and_the_same_pods_run_under_the_new_controller(
    tmp_path, addon, before, after, work, pods, tag, flags
):
    found = rehearse(tmp_path, addon, before, after, work, *flags)
    assert (found["verdict"], len(found["watched"])) == ("safe", len(work)), (tmp_path / "said.txt").read_text()
    (was, _), (now, controllers) = running_pods(tmp_path, "before"), running_pods(tmp_path, "after")
    assert (len(was), now, controllers) == (pods, was, {tag})


def test_a_drill_shows_that_kuberay_no_longer_replaces_a_ray_jobs_head(tmp_path):
    found = rehearse(tmp_path, "kuberay", "1.4.0", "1.5.1", RAY)
    assert found["verdict"] == "harmful"
    assert "RayJob default/job" in str(found["regressed"])
    assert "RayService" not in str(found["regressed"])


def test_jobsets_changed_selector_is_harm(tmp_path):
    found = rehearse(tmp_path, "jobset", "0.10.1", "0.12.0", JOB_SETS, "--no-drills")
    assert found["verdict"] == "harmful"
    assert [each["what"] for each in found["rejected"]] == ["Deployment jobset-system/jobset-controller-manager"]


def test_an_mxjob_that_loses_its_controller_is_harm(tmp_path):
    work = [training_job(MXNET, "train", gpus=1)]
    found = rehearse(tmp_path, "training-operator", "1.8.1", "1.9.3", work, "--no-drills")
    assert found["verdict"] == "harmful"
    assert [each["what"] for each in found["stuck"]] == ["MXJob default/train"]
