"""Inputs that tempt a program to compare everything with everything: 500 nodes and 2,000 pods, and ten times that."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.measuring import GPUREPRO, Figure, NoFigure, timed
from gpurepro.model.builders import GPU
from gpurepro.objects import Obj

_NODES = 500
_PODS_A_NODE = 4
_SPEC = {"containers": [{"name": "main", "image": "registry.example/train:1", "resources": {"limits": {GPU: "1"}}}]}


def tenfold() -> Iterator[Figure]:
    yield from _figures(
        "diagnose, a taint for every ten nodes", _pending_behind_taints, "kueue/gpu-taint-not-tolerated"
    )
    yield from _figures("diagnose, refused pods that are gone", _refusals_of_gone_pods, "gpu-node/reboot-before-plugin")
    yield from _figures("capture, workloads of one name", _workloads_of_one_name, "workloads: {pods}")


def _figures(name: str, objects: Callable[[int], Iterator[Obj]], expected: str) -> Iterator[Figure]:
    command, seconds = name.partition(",")[0], []
    for nodes in (_NODES, 10 * _NODES):
        with tempfile.TemporaryDirectory() as scratch:
            dump = Path(scratch, "dump.json")
            dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects(nodes))}, indent=4))
            out = ("--out", f"{scratch}/out") if command == "capture" else ()
            done = timed(*GPUREPRO, command, dump, *out, accept=(0, 1))
        if expected.format(pods=nodes * _PODS_A_NODE) not in done.output:
            raise NoFigure(f"{name}: a wrong answer gives no figure:\n{done.output[-3000:]}")
        seconds.append(done.cpu_seconds)
        yield Figure(f"{name}, {nodes:,} nodes", done.cpu_seconds, "CPU s")
    yield Figure(f"{name}, 10x against 1x", seconds[1] / seconds[0], "times", 12)


def _object(kind: str, name: str, metadata: Obj, **parts: object) -> Obj:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "uid": f"{kind}-{name}", **metadata}, **parts}


def _nodes(count: int, taints: Callable[[int], list[Obj]] = lambda _: []) -> Iterator[Obj]:
    for n in range(count):
        status = {"allocatable": {"cpu": "96", GPU: "8"}, "conditions": [{"type": "Ready", "status": "True"}]}
        yield _object("Node", f"gpu-{n}", {}, spec={"taints": taints(n)}, status=status)


def _pending_behind_taints(nodes: int) -> Iterator[Obj]:
    yield from _nodes(nodes, lambda n: [{"key": "team", "value": f"team-{n // 10}", "effect": "NoSchedule"}])
    message = f"0/{nodes} nodes are available: {nodes} node(s) had untolerated taint(s)."
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    for n in range(nodes * _PODS_A_NODE):
        metadata = {"namespace": "ml", "labels": {"kueue.x-k8s.io/queue-name": "team"}}
        spec = _SPEC | {"tolerations": [{"key": "team", "value": f"other-{n}"}]}
        yield _object("Pod", f"work-{n}", metadata, spec=spec, status={"phase": "Pending", "conditions": [refusal]})


def _refusals_of_gone_pods(nodes: int) -> Iterator[Obj]:
    """As `kubectl get pods,events` shows them. With nodes it would be a survey, where these events are over."""
    message = f"Allocate failed due to no healthy devices present; cannot allocate unhealthy devices {GPU}"
    for n in range(nodes * _PODS_A_NODE):
        yield _object("Pod", f"work-{n}", {"namespace": "ml"}, spec=_SPEC, status={"phase": "Running"})
        about = {"kind": "Pod", "namespace": "ml", "name": f"gone-{n}"}
        refusal = {"involvedObject": about, "reason": "UnexpectedAdmissionError", "message": message}
        yield _object("Event", f"gone-{n}.1", {"namespace": "ml"}, **refusal)


def _workloads_of_one_name(nodes: int) -> Iterator[Obj]:
    """Each gets a stand-in Job, and their names differ only past the length that a Job's name can have."""
    yield from _nodes(nodes)
    for n in range(nodes * _PODS_A_NODE):
        name = f"{'hyperparameter-sweep-' * 3}{n}"
        owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": name, "uid": name, "controller": True}
        metadata = {"namespace": "ml", "ownerReferences": [owner]}
        spec = _SPEC | {"nodeName": f"gpu-{n // _PODS_A_NODE}"}
        yield _object("Pod", f"{name}-0", metadata, spec=spec, status={"phase": "Running"})
