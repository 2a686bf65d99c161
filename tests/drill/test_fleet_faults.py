"""Drills meet sick GPUs under the real kubelet, and an admission check that the autoscaler's stand-in answers."""

import json
from types import SimpleNamespace

import pytest
import yaml

from commands import gpurepro
from gpurepro.addons import kueue
from gpurepro.addons.kueue import provisioning
from gpurepro.experiment import read_history
from gpurepro.experiment.history import PodState
from gpurepro.model.builders import deployment
from gpurepro.stack import default_stack

pytestmark = [pytest.mark.long, pytest.mark.cluster]


def drilled(tmp_path, stack, objects, only):
    """The drill's result, and by each step's name, the pods that were ready after it."""
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump_all(objects))
    (tmp_path / "stack.yaml").write_text(yaml.safe_dump({"kubernetes": "1.34.3", "manifests": "mine.yaml"} | stack))
    done = gpurepro("drill", "stack.yaml", "--only", only, "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    [file] = (tmp_path / "out").glob("evidence/drill/*/history-a.json")
    moments = [moment for each in read_history(file.read_text()).rounds for moment in each.moments if moment.acts]
    views = [(moment.acts[0].step.operation, *moment.snapshot.workloads.values()) for moment in moments]
    return json.loads((tmp_path / "out/drill.json").read_text()), views


def test_a_pod_keeps_a_sick_gpu_and_its_replacement_waits_for_the_plugin(tmp_path):
    node = {"gpus": 2, "numaNodes": 1, "topologyManagerPolicy": "single-numa-node"}
    objects = [deployment("serving", gpus=2, real_node=True)]
    drill, views = drilled(tmp_path, {"realNode": node}, objects, "fail-gpu,stop-device-plugin,delete-pod")
    ready = [(step, view.count(PodState.READY)) for step, view in views]
    meets_it = [("delete-pod", 0), ("restart-device-plugin", 1)]
    assert ready == [("delete-pod", 1), ("fail-gpu", 1), *meets_it, ("stop-device-plugin", 1), *meets_it]
    assert any("runs under the real kubelet" in each for each in drill["notes"])


def test_work_behind_a_provisioning_check_runs_and_comes_back_after_a_retry(tmp_path):
    objects = []
    cluster = SimpleNamespace(stack=default_stack(), create=objects.append)
    provisioning.create_check(cluster)
    queue = kueue.cluster_queue(cluster, admissionChecksStrategy=provisioning.WITH_CHECK)
    objects += [kueue.flavor(cluster), queue, kueue.local_queue(cluster), kueue.job("training", gpus=1)]
    stack = {"addons": {"kueue": {"version": "0.19.1", "autoscaler": True}}}
    drill, [(step, view)] = drilled(tmp_path, stack, objects, "retry-check")
    assert (step, view.count(PodState.READY), drill["operations"]) == ("retry-check", 1, {"retry-check": 1})
    assert f"Modelled: {provisioning.GRANTING_AUTOSCALER}" in drill["notes"]
