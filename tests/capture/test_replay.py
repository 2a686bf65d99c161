"""From one running cluster to a second that shows the same failure."""

import json

import psutil
import pytest
import yaml

from commands import alive, eventually, gpurepro
from gpurepro.addons.snapshots import snapshot_of_dump
from gpurepro.capture import capture_dump, dump_of_cluster
from gpurepro.causes.explaining import explain
from gpurepro.causes.records import Subject
from gpurepro.kube.api import Api
from gpurepro.kube.status import pod_state
from gpurepro.model import builders
from gpurepro.model.builders import GPU
from gpurepro.model.kinds import JOB, POD, Kind
from gpurepro.objects import condition, dig, merged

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


def stuck_platform():
    """Each that runs keeps one from running, in a way that a careless replay would cure."""

    def job(name, gpus, queue=None, state=None, **annotations):
        made = builders.job(name, gpus=gpus, labels={"kueue.x-k8s.io/queue-name": queue} if queue else {})
        noted = {"captured-state": state or "running", **annotations}
        return merged(made, {"metadata": {"annotations": {f"gpurepro.io/{key}": each for key, each in noted.items()}}})

    def kueue(kind, name, namespace=None, annotations=None, **spec):
        made = Kind(WORKLOAD.api_version, kind).new(name, namespace, spec=spec)
        return merged(made, {"metadata": {"annotations": annotations}})

    active = {
        "type": "Active",
        "status": "True",
        "reason": "A",
        "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }
    status = {"gpurepro.io/captured-status": json.dumps({"conditions": [active]})}
    quota = {"coveredResources": [GPU], "flavors": [{"name": "gpu", "resources": [{"name": GPU, "nominalQuota": 2}]}]}
    checks = {"admissionChecks": [{"name": "budget"}]}
    return [
        kueue("ResourceFlavor", "gpu"),
        kueue("AdmissionCheck", "budget", annotations=status, controllerName="example.com/budget"),
        kueue("ClusterQueue", "team", namespaceSelector={}, resourceGroups=[quota], admissionChecksStrategy=checks),
        kueue("LocalQueue", "team", "default", clusterQueue="team"),
        builders.deployment("spread", replicas=3, gpus=5),
        job("passed", 1, "team", **{"passed-checks": "budget"}),
        job("unchecked", 1, "team", "admitted"),
        job("over", 2, "team", "waiting"),
        job("wide", 4, state="waiting"),
    ]


@pytest.mark.long
def test_causes_are_the_same_in_a_replay_and_in_a_shrunk_one(run, tmp_path):
    def causes_in(stack):
        run("up", "--stack", stack, "--name", stack.parent.name, "--backend", "kwok")
        dump = dump_of_cluster(tmp_path / "state/gpurepro/clusters" / stack.parent.name / "kubeconfig")
        run("down", "--name", stack.parent.name)
        return dump, {each.subject.name: each.cause for each in explain(snapshot_of_dump(dump))}

    (first := tmp_path / "first").mkdir()
    (first / "all.yaml").write_text(yaml.safe_dump_all(stuck_platform()))
    nodes = [{"name": "gpu", "count": 3, "gpu": "A100"}]
    stack = {"kubernetes": "1.34.3", "addons": {"kueue": "0.19.1"}, "nodes": nodes, "manifests": "all.yaml"}
    (first / "stack.yaml").write_text(yaml.safe_dump(stack))

    dump, causes = causes_in(first / "stack.yaml")
    assert causes == {"unchecked": "admission-check", "over": "quota-in-use", "wide": "fragmentation"}
    assert causes_in(capture_dump(dump, tmp_path / "whole").stack)[1] == causes
    shrunk = capture_dump(dump, tmp_path / "shrunk", shrink_to=Subject("Job", "default", "wide"))
    assert (len(shrunk.mirror.workloads), len(shrunk.mirror.node_names)) == (2, 2)
    assert causes_in(shrunk.stack)[1] == {"wide": "fragmentation"}
