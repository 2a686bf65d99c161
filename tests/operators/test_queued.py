"""One cluster with Kueue, LWS and every operator: each kind is queued, and a capture replays it as itself."""

import json
import re
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import yaml

from commands import gpurepro
from gpurepro.addons import jobset, kuberay, kueue, trainer, training_operator
from gpurepro.addons.kueue.builders import QUEUE_LABEL
from gpurepro.addons.kueue.component import WORKLOAD
from gpurepro.addons.registry import known_kinds
from gpurepro.kube.api import Api
from gpurepro.kube.status import is_running
from gpurepro.model import Graph
from gpurepro.model.kinds import JOB, POD
from gpurepro.objects import condition, merged, name_of
from gpurepro.stack import default_stack

pytestmark = pytest.mark.long

# By Kueue's integration: a builder of a workload of two GPUs, and how many pods that has.
KINDS = {
    "jobset.x-k8s.io/jobset": (lambda name: jobset.job_set(name, gpus=1), 2),
    "ray.io/raycluster": (lambda name: kuberay.ray_cluster(name, workers=2, gpus=1), 3),
    "ray.io/rayjob": (lambda name: kuberay.ray_job(name, workers=2, gpus=1), 4),
    "ray.io/rayservice": (lambda name: kuberay.ray_service(name, workers=2, gpus=1), 3),
    "kubeflow.org/pytorchjob": (lambda name: training_operator.pytorch_job(name, gpus=1), 2),
    "trainer.kubeflow.org/trainjob": (lambda name: trainer.train_job(name, nodes=2, gpus=1), 2),
}
ADDONS = {
    "kueue": {"version": "0.19.1", "config": {"integrations": {"frameworks": ["batch/job", *KINDS]}}},
    "lws": "0.10.0",
    "jobset": "0.12.0",
    "kuberay": "1.7.0",
    "training-operator": "1.9.3",
    "trainer": "2.2.1",
}
EXPECTED = {
    name: seen
    for integration, (build, pods) in KINDS.items()
    for queue, kind in [(integration.partition("/")[2], build("any")["kind"])]
    for name, seen in {
        f"{queue}-first": (kind, "running", pods, False),
        f"{queue}-second": (kind, "waiting", 0, True),
    }.items()
}


def manifests():
    """A queue for each kind, with room for one of its two workloads."""
    cluster = SimpleNamespace(stack=default_stack())
    objects = [kueue.flavor(cluster, tolerate_gpus=True)]
    for integration, (build, _) in KINDS.items():
        queue = integration.partition("/")[2]
        objects += [kueue.cluster_queue(cluster, queue, gpus=2), kueue.local_queue(cluster, queue, cluster_queue=queue)]
        queued = {"metadata": {"labels": {QUEUE_LABEL: queue}}}
        objects += [merged(build(f"{queue}-{place}"), queued) for place in ("first", "second")]
    return {"apiVersion": "v1", "kind": "List", "items": objects}


@contextmanager
def up(stack, name):
    try:
        done = gpurepro("up", "--stack", stack, "--name", name, "--backend", "kwok")
        assert done.returncode == 0, done.stdout + done.stderr
        yield SimpleNamespace(said=done.stdout, kubeconfig=Path(re.search(r"KUBECONFIG=(\S+)", done.stdout)[1]))
    finally:
        gpurepro("down", "--name", name)


def seen_on(kubeconfig):
    """By name: its kind, its state, its running pods, and whether Kueue says that it lacks quota."""
    api, kinds = Api(kubeconfig), known_kinds()
    queued = [each.kind for each in kinds.workloads if each.kind.kind in {seen[0] for seen in EXPECTED.values()}]
    graph = Graph(obj for kind in (POD, JOB, WORKLOAD, *queued) for obj in api.list(kind, "default"))
    return {
        name_of(obj): (
            obj["kind"],
            kinds.state_of(obj).value,
            sum(map(is_running, graph.pods(obj))),
            any(
                "insufficient unused quota" in condition(each, "QuotaReserved").get("message", "")
                for each in graph.children(obj)
            ),
        )
        for obj in kinds.workloads_in(graph)
    }


def memory_mib(kubeconfig):
    """Of the sandbox, whose processes are those that write to its log, and their descendants."""
    log = str(kubeconfig.with_name("supervisor.log"))
    roots = [
        each
        for each in psutil.process_iter(["cmdline"])
        if "gpurepro.backends.supervisor" in (each.info["cmdline"] or ())
        and any(file.path == log for file in each.open_files())
    ]
    processes = {each for root in roots for each in (root, *root.children(recursive=True))}
    assert sum(each.name() == "manager" for each in processes) == len(ADDONS)
    return sum(each.memory_full_info().pss for each in processes) / 2**20


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queued")
    (folder / "work.json").write_text(json.dumps(manifests()))
    stack = {"kubernetes": "1.34.3", "addons": ADDONS, "nodes": [{"name": "gpu", "count": 2, "gpu": "H100"}]}
    (folder / "stack.yaml").write_text(yaml.safe_dump(stack | {"manifests": "work.json"}))
    with up(folder / "stack.yaml", "test-operators") as cluster:
        memory, seen = memory_mib(cluster.kubeconfig), seen_on(cluster.kubeconfig)
        captured = gpurepro("capture", "--kubeconfig", cluster.kubeconfig, "--out", folder / "captured")
    print(f"memory: {memory:.0f} MiB")
    return SimpleNamespace(said=cluster.said, memory=memory, seen=seen, captured=captured, folder=folder)


def test_one_of_each_kind_runs_and_a_second_waits_for_quota(original):
    assert original.seen == EXPECTED
    assert "6 of 12 workloads run" in original.said
    assert "Modelled: Ray's dashboard" in original.said


def test_the_cluster_is_under_2_gib(original):
    assert original.memory < 2048


def test_a_capture_replays_both_as_themselves(original):
    assert original.captured.returncode == 0, original.captured.stderr
    with up(original.folder / "captured" / "stack.yaml", "test-operators-copy") as copy:
        assert seen_on(copy.kubeconfig) == EXPECTED
