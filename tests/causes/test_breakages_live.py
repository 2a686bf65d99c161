"""Breaks a real cluster in every way. With GPUREPRO_RECORD=1 its objects replace those that the quick tests read."""

import gzip
import json
import os
import time

import pytest

from breakages import BREAKAGES, EXPECTED, WITHOUT_KUEUE, mistakes, without_kueue
from commands import eventually
from gpurepro.addons.snapshots import snapshot_of_dump
from gpurepro.causes.explaining import explain
from gpurepro.install.base import CANARY_PREFIX
from gpurepro.model.kinds import EVENT, NAMESPACE, SERVICE_ACCOUNT
from gpurepro.objects import name_of, namespace_of
from reading import read_cluster
from saved_causes import SAVED
from teams import Team

_UNREAD_KINDS = ("CustomResourceDefinition", "Endpoints", "Secret")
_UNREAD_FIELDS = {
    *("managedFields", "resourceVersion", "selfLink", "lastProbeTime", "terminationMessagePath", "dnsPolicy"),
    *("terminationMessagePolicy", "imagePullPolicy", "enableServiceLinks", "volumeMounts", "projected", "nodeInfo"),
    *("containerID", "imageID", "podIPs", "hostIPs", "caBundle", "ca.crt", "binaryData", "daemonEndpoints"),
}


@pytest.mark.long
@pytest.mark.gpu_stack(str(SAVED / "stack.yaml"))
def test_each_breakage_gets_its_cause_in_a_live_cluster(gpu_cluster):
    cluster = gpu_cluster
    for each in BREAKAGES:
        cluster.create(NAMESPACE.new(each.namespace))
    eventually(lambda: cluster.api.find(SERVICE_ACCOUNT, "default", BREAKAGES[-1].namespace))
    going = [each.steps(Team(cluster, each.namespace)) for each in BREAKAGES]
    while awaited := [(steps, check) for steps in going if (check := next(steps, None))]:
        for steps, check in awaited:
            print("waiting for", steps.__name__)
            eventually(check)
        cluster.settle()
        going = [steps for steps, _ in awaited]
    wrong = looked_at(cluster, "broken", EXPECTED)

    without_kueue(cluster)
    assert wrong + looked_at(cluster, "kueue-down", WITHOUT_KUEUE) == []


def looked_at(cluster, name, expected):
    """Controllers and the kubelet report in their own time, and a crashing pod never comes to rest."""
    deadline = time.monotonic() + 120
    while True:
        dump = read_cluster(cluster.kubeconfig)
        if not (wrong := mistakes(explain(snapshot_of_dump(dump)), expected)) or time.monotonic() > deadline:
            break
        time.sleep(20)
    if os.environ.get("GPUREPRO_RECORD"):
        objects = [each.obj for each in dump.objects if each.kind not in _UNREAD_KINDS] + cluster.api.list(EVENT)
        namespaces = {"", "default", "kube-system", "kueue-system", *(namespace for namespace, _ in expected)}
        kept = (each for each in objects if namespace_of(each) in namespaces and CANARY_PREFIX not in name_of(each))
        lines = ",\n".join(json.dumps(slim(each)) for each in kept)
        text = f'{{"apiVersion": "v1", "kind": "List", "items": [\n{lines}\n]}}\n'
        (SAVED / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    return wrong


def slim(value):
    if isinstance(value, dict):
        return {key: slim(inner) for key, inner in value.items() if key not in _UNREAD_FIELDS}
    return list(map(slim, value)) if isinstance(value, list) else value
