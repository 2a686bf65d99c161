"""How a JobSet is read. The statuses are shaped as JobSet 0.12.0 writes them."""

import pytest

from gpurepro.addons.jobset import job_set
from gpurepro.addons.jobset.component import JOB_SET
from gpurepro.addons.jobset.install import INSTALLER
from gpurepro.model import Graph, State
from gpurepro.objects import dig, merged
from gpurepro.versions import Version


def with_status(obj, *conditions, **by_name):
    jobs = [{"name": name, "ready": ready, "succeeded": succeeded} for name, (ready, succeeded) in by_name.items()]
    true = [{"type": each, "status": "True", "lastTransitionTime": "1970-01-01T00:01:00Z"} for each in conditions]
    return obj | {"status": {"conditions": true, "replicatedJobsStatus": jobs}}


def in_steps(awaited):
    obj = job_set("train", jobs=2)
    [workers] = obj["spec"]["replicatedJobs"]
    prepare = workers | {"name": "prepare", "replicas": 1}
    obj["spec"]["replicatedJobs"] = [prepare, workers | {"dependsOn": [{"name": "prepare", "status": awaited}]}]
    return obj


TWO = job_set("train", jobs=2, pods_each=4, gpus=8)


@pytest.mark.parametrize(
    ("obj", "state"),
    [
        (TWO, State.WAITING),
        (with_status(TWO, workers=(1, 0)), State.WAITING),
        (with_status(TWO, workers=(2, 0)), State.RUNNING),
        (with_status(TWO, workers=(1, 1)), State.RUNNING),
        (with_status(merged(TWO, {"spec": {"suspend": True}}), workers=(2, 0)), State.WAITING),
        (with_status(TWO, "Completed", workers=(0, 2)), State.SUCCEEDED),
        (with_status(TWO, "Failed", workers=(1, 0)), State.FAILED),
        (with_status(in_steps("Complete"), prepare=(1, 0)), State.RUNNING),
        (with_status(in_steps("Complete"), prepare=(0, 1)), State.WAITING),
        (with_status(in_steps("Complete"), prepare=(0, 1), workers=(2, 0)), State.RUNNING),
        (with_status(in_steps("Ready"), prepare=(1, 0)), State.WAITING),
    ],
)
def test_it_runs_when_every_job_that_may_run_is_ready(obj, state):
    assert JOB_SET.state(obj) is state


def test_its_pods_are_those_of_the_jobs_that_are_left_and_restart_together():
    [workers] = JOB_SET.pod_sets(TWO, Graph())
    assert (workers.name, workers.count, workers.group_size) == ("workers", 8, 8)
    assert dig(TWO, *workers.path, "spec", "containers", 0, "resources", "limits") == {"nvidia.com/gpu": 8}
    assert JOB_SET.pod_count(with_status(TWO, workers=(1, 1)), Graph()) == 4


def test_rest_awaits_its_time_to_live():
    lasting = merged(TWO, {"spec": {"ttlSecondsAfterFinished": 5}})
    assert [timer.due for timer in INSTALLER.timers([lasting, with_status(lasting, "Completed")])] == [65]


@pytest.mark.parametrize(("kubernetes", "release"), [("1.31.4", "0.10.1"), ("1.32", "0.12.0")])
def test_a_guess_is_a_release_whose_crd_that_kubernetes_takes(kubernetes, release):
    assert INSTALLER.release_on(Version.parse(kubernetes), INSTALLER.default_release) == release
