"""How the training operator's kinds are read. The statuses are shaped as 1.9.3 writes them."""

import pytest

from gpurepro.addons.training_operator import ADDON, pytorch_job
from gpurepro.addons.training_operator.install import INSTALLER
from gpurepro.model import Graph, KnownKinds, State
from gpurepro.objects import merged
from gpurepro.versions import Version

KINDS = KnownKinds([ADDON])
JOB = pytorch_job("train", workers=3, gpus=8)


def with_status(job, condition, **roles):
    return job | {"status": {"conditions": [{"type": condition, "status": "True"}], "replicaStatuses": roles}}


@pytest.mark.parametrize(
    ("job", "state"),
    [
        (JOB, State.WAITING),
        (with_status(JOB, "Running", Master={"active": 1}, Worker={"active": 2}), State.WAITING),
        (with_status(JOB, "Running", Master={"active": 1}, Worker={"active": 3}), State.RUNNING),
        (with_status(JOB, "Running", master={"active": 1}, worker={"active": 2, "succeeded": 1}), State.RUNNING),
        (with_status(JOB, "Succeeded", Master={"succeeded": 1}, Worker={"active": 3}), State.SUCCEEDED),
        (with_status(JOB, "Failed"), State.FAILED),
    ],
)
def test_it_runs_only_when_every_role_does(job, state):
    assert KINDS.state_of(job) is state


def test_a_suspended_one_waits_whatever_its_last_status_said():
    running = with_status(JOB, "Running", Master={"active": 1}, Worker={"active": 3})
    assert KINDS.state_of(merged(running, {"spec": {"runPolicy": {"suspend": True}}})) is State.WAITING


def test_each_role_is_a_set_of_pods():
    sets = KINDS.workload_type(JOB).pod_sets(JOB, Graph())
    assert [(each.name, each.count, each.spec["containers"][0]["name"]) for each in sets] == [
        ("master", 1, "pytorch"),
        ("worker", 3, "pytorch"),
    ]


def test_a_release_runs_the_image_that_its_own_manifests_name():
    assert INSTALLER.project.image(ADDON, Version(1, 8, 1)) == "docker.io/kubeflow/training-operator:v1-04f9f13"


def test_rest_awaits_its_deadline():
    job = merged(JOB, {"spec": {"runPolicy": {"activeDeadlineSeconds": 5}}})
    begun = job | {"status": {"startTime": "1970-01-01T00:01:00Z"}}
    assert [timer.due for timer in INSTALLER.timers([job, begun])] == [65]
