"""What lets many clusters share a few cores."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from gpurepro.cluster import provisioned
from gpurepro.cluster.provision import fetched, start
from gpurepro.programs import run
from gpurepro.runner import workers
from gpurepro.stack import default_stack


@pytest.mark.parametrize(("cores", "free_gib", "expected"), [(2, 23, 12), (4, 14, 9), (64, 256, 16), (2, 1, 1)])
def test_workers_go_by_cores_and_memory(monkeypatch, cores, free_gib, expected):
    monkeypatch.setattr(workers, "usable_cores", lambda: cores)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free_gib << 30))
    assert workers.default_workers() == expected


@pytest.mark.cluster
def test_the_probe_leaves_bytecode_for_the_runtime_that_each_cluster_starts(usable, tmp_path):
    usable("kwok")
    probe = "from gpurepro import artifacts, backends; backends.kwok.KwokBackend.probe(artifacts.Artifacts())"
    env = {"PYTHONPYCACHEPREFIX": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    run([sys.executable, "-c", f"import gpurepro.backends.kwok; {probe}"], env=env)

    compiled = {f"{file.parent.name}.{file.name.partition('.')[0]}" for file in tmp_path.rglob("*.pyc")}
    assert {"supervisor.cri", "pyroute2.__init__", "grpc._server"} <= compiled


@pytest.mark.cluster
def test_a_crowded_cluster_is_batch_work_and_only_its_storage_gives_up_threads(usable, artifacts):
    backend, own_policy = usable("kwok"), os.sched_getscheduler(0)
    [stack] = fetched([default_stack().model_copy(update={"addons": {}})], backend, artifacts)
    with provisioned(stack, backend, artifacts) as cluster:
        cluster.backend.crowded = True
        start(cluster, real_node=True)
        running = {each.name(): each for each in psutil.Process().children(recursive=True)}
        components = {name: each for name, each in running.items() if name.startswith(("etcd", "kube", "kwok"))}

        assert len(components) == 6
        assert {os.sched_getscheduler(each.pid) for each in components.values()} == {os.SCHED_BATCH}
        assert os.sched_getscheduler(0) == own_policy
        assert {name for name, each in components.items() if "GOMAXPROCS" in each.environ()} == {
            "etcd",
            "kube-apiserver",
        }
        slack = {Path(f"/proc/{each.pid}/timerslack_ns").read_text() for each in components.values()}
        assert slack == {"20000000\n"}
        assert " /var/lib/etcd ramfs " in Path(f"/proc/{components['etcd'].pid}/mounts").read_text()
