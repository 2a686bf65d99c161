"""From one running cluster to a second that shows the same failure."""

import psutil
import pytest

from commands import alive, eventually, gpurepro
from gpurepro.kube.api import Api
from gpurepro.kube.status import pod_state
from gpurepro.model.kinds import JOB, POD, Kind
from gpurepro.objects import condition, dig

pytestmark = pytest.mark.cluster

WORKLOAD = Kind("kueue.x-k8s.io/v1beta2", "Workload")


@pytest.fixture
def run(tmp_path):
    def succeeding(*arguments):
        done = gpurepro(*arguments, env={"XDG_STATE_HOME": str(tmp_path / "state")})
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    yield succeeding
    succeeding("down", "--all")


def listed(run):
    rows = [line.split() for line in run("clusters").splitlines()]
    return {row[0]: row[1] for row in rows}


def picture(folder):
    api = Api(folder / "kubeconfig")
    try:
        return {
            "held": {
                dig(each, "metadata", "ownerReferences", 0, "name"): condition(each, "QuotaReserved").get("message")
                for each in api.list(WORKLOAD, "default")
            },
            "jobs": {each["metadata"]["name"]: dig(each, "status", "ready") for each in api.list(JOB, "default")},
            "notebook": pod_state(api.get(POD, "notebook", "default")),
        }
    finally:
        api.close()


def processes_of(folder):
    """The sandbox's supervisor, and every process of that sandbox. They are known by the log that they write."""
    log = str(folder / "supervisor.log")
    writers = [
        each
        for each in psutil.process_iter(["open_files", "cmdline"])
        if log in (file.path for file in each.info["open_files"] or ())
    ]
    [supervisor] = [each for each in writers if each.info["cmdline"][1:3] == ["-m", "gpurepro.backends.supervisor"]]
    return supervisor, [*writers, *supervisor.children(recursive=True)]


def test_a_captured_cluster_comes_up_with_the_same_symptom_and_a_dead_one_is_cleared(run, tmp_path):
    first, second = (tmp_path / "state/gpurepro/clusters" / name for name in "ab")
    run("up", "kueue/quota-in-use", "--name", "a", "--backend", "kwok")
    run("capture", "--kubeconfig", first / "kubeconfig", "--out", tmp_path / "captured")
    said = run("up", "--stack", tmp_path / "captured/stack.yaml", "--name", "b", "--backend", "kwok")

    replayed = picture(second)
    assert "insufficient unused quota for nvidia.com/gpu" in replayed["held"]["second"]
    assert "SchedulingGated" in replayed["notebook"]
    assert replayed["jobs"] == {"first": 1, "second": 0}
    assert replayed == picture(first)
    assert "1 of 3 workloads run" in said
    assert "Left out" not in said
    assert listed(run) == {"a": "running", "b": "running"}

    (supervisor, of_first), (_, of_second) = processes_of(first), processes_of(second)
    assert "kube-apiserver" in {each.name() for each in of_first}
    supervisor.kill()
    eventually(lambda: listed(run) == {"a": "dead", "b": "running"}, 60)
    run("down", "--name", "a")
    assert not alive(of_first)
    assert not first.exists()
    assert listed(run) == {"b": "running"}
    run("down", "--name", "b")
    assert not alive(of_second)
