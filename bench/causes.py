"""Explaining a large cluster's stuck workloads, against only reading its dump."""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench.measuring import GPUREPRO, Figure, NoFigure, timed
from gpurepro.addons.kueue import component as kueue
from gpurepro.backends.nodes import nodes_of
from gpurepro.model import Kind, builders
from gpurepro.model.kinds import JOB, POD
from gpurepro.objects import Obj, merged, name_of
from gpurepro.stack import NodePool
from gpurepro.versions import Version

_POOLS, _NODES_A_POOL, _PODS, _STUCK = 50, 100, 20_000, 2_000
_PODS_A_JOB = 4
_THEN = "2026-01-01T00:00:00Z"
_READ_ONLY = """
import sys
from gpurepro.addons.registry import known_kinds
from gpurepro.dump import read_dump
read_dump(sys.argv[1:], kinds=known_kinds())
"""
# The GPUs that a Job of each cause asks for. Each node has one free, and each queue none.
_ASKS = {"quota-in-use": 2, "quota-too-small": 999, "fragmentation": 4, "no-capacity": 400, "node-selector": 1}


def large_cluster() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        dump = Path(scratch) / "cluster.json"
        dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(cluster())}, indent=4))
        reading = timed(sys.executable, "-c", _READ_ONLY, dump)
        explaining = timed(*GPUREPRO, "diagnose", "--json", dump)
    found = Counter(each["cause"] for each in json.loads(explaining.output)["causes"])
    if found != dict.fromkeys(_ASKS, _STUCK // len(_ASKS)):
        raise NoFigure(f"diagnose found other causes than the dump was made with: {dict(found)}")
    yield Figure("causes, reading 5,000 nodes and 20,000 pods", reading.cpu_seconds, "CPU s")
    yield Figure("causes, reading and explaining 2,000 stuck workloads", explaining.cpu_seconds, "CPU s")
    yield Figure("causes, explaining against reading", explaining.cpu_seconds / reading.cpu_seconds, "times", 2)
    yield Figure("causes, peak memory", explaining.peak_mib, "MiB", 2048)


def cluster() -> Iterator[Obj]:
    """Each stuck workload asks for an amount of CPU of its own, so that no sum can stand for another."""
    running = (_PODS - _STUCK * 3 // len(_ASKS)) // _POOLS
    for team in (f"team-{number}" for number in range(_POOLS)):
        pool = NodePool(name=team, count=_NODES_A_POOL, gpu="H100", labels={"pool": team})
        for node in nodes_of(pool, Version.parse("1.34.3")):
            yield _stored(node, status={"conditions": [_condition("Ready", True)]})
        yield from _queues(team)
        for number in range(running // _PODS_A_JOB):
            yield from _running(team, number)
        for number in range(_STUCK // _POOLS):
            yield from _stuck(team, number)


def _queues(team: str) -> Iterator[Obj]:
    quotas = [{"name": builders.GPU, "nominalQuota": 7 * _NODES_A_POOL}, {"name": "cpu", "nominalQuota": 10_000}]
    quotas[0]["borrowingLimit"] = 0
    groups = [{"coveredResources": [builders.GPU, "cpu"], "flavors": [{"name": team, "resources": quotas}]}]
    spec = {"cohortName": "all", "namespaceSelector": {}, "resourceGroups": groups}
    yield _stored(kueue.FLAVOR.new(team, spec={"nodeLabels": {"pool": team}}))
    yield _stored(kueue.CLUSTER_QUEUE.new(team, spec=spec), status={"conditions": [_condition("Active", True)]})
    yield _stored(kueue.LOCAL_QUEUE.new("q", team, spec={"clusterQueue": team}))


def _running(team: str, number: int) -> Iterator[Obj]:
    """The first Jobs take 7 GPUs of each node, and the rest only CPU."""
    gpus = 7 * (number * _PODS_A_JOB < _NODES_A_POOL)
    job = _job(team, f"running-{number}", gpus, f"{1000 + number}m", team, pods=_PODS_A_JOB)
    yield merged(job, {"status": {"active": _PODS_A_JOB, "ready": _PODS_A_JOB}})
    usage = {builders.GPU: gpus * _PODS_A_JOB, "cpu": _PODS_A_JOB}
    assigned = {"name": "main", "flavors": dict.fromkeys(usage, team), "resourceUsage": usage}
    conditions = [_condition("QuotaReserved", True), _condition("Admitted", True)]
    yield _workload(
        job, {"admission": {"clusterQueue": team, "podSetAssignments": [assigned]}, "conditions": conditions}
    )
    for index in range(_PODS_A_JOB):
        container = {"name": "main", "ready": True, "containerID": f"containerd://{team}-{number}-{index}"}
        conditions = [_condition(each, True) for each in ("Initialized", "Ready", "ContainersReady", "PodScheduled")]
        status = {"phase": "Running", "conditions": conditions, "containerStatuses": [container]}
        yield _pod(job, index, status, nodeName=f"{team}-{(number * _PODS_A_JOB + index) % _NODES_A_POOL}")


def _stuck(team: str, number: int) -> Iterator[Obj]:
    cause, gpus = list(_ASKS.items())[number % len(_ASKS)]
    cpu = f"{100 + number * _POOLS + int(team.partition('-')[2])}m"
    job = _job(team, f"stuck-{number}", gpus, cpu, f"{team}-gone" if cause == "node-selector" else team, pods=1)
    if cause.startswith("quota"):
        yield merged(job, {"spec": {"suspend": True}, "status": {"conditions": [_condition("Suspended", True)]}})
        why = "insufficient unused quota for {}, 2 more needed" if gpus == 2 else "insufficient quota for {}"
        message = "couldn't assign flavors to pod set main: " + why.format(f"{builders.GPU} in flavor {team}")
        yield _workload(job, {"conditions": [_condition("QuotaReserved", False, message)]})
    else:
        nodes, short = _POOLS * _NODES_A_POOL, _NODES_A_POOL * (cause != "node-selector")
        reasons = [f"{short} Insufficient {builders.GPU}"] * bool(short)
        reasons.append(f"{nodes - short} node(s) didn't match Pod's node affinity/selector")
        refusal = _condition("PodScheduled", False, f"0/{nodes} nodes are available: {', '.join(reasons)}.")
        yield merged(job, {"status": {"active": 1, "ready": 0}})
        yield _pod(job, 0, {"phase": "Pending", "conditions": [refusal]})


def _job(team: str, name: str, gpus: int, cpu: str, pool: str, *, pods: int) -> Obj:
    job = builders.job(name, namespace=team, gpus=gpus, resources={"cpu": cpu}, node_selector={"pool": pool})
    return _stored(job, spec={"parallelism": pods, "completions": pods})


def _workload(job: Obj, status: Obj) -> Obj:
    pod_set = {"name": "main", "count": job["spec"]["parallelism"], "template": job["spec"]["template"]}
    return _child(
        job, kueue.WORKLOAD, f"job-{name_of(job)}", spec={"queueName": "q", "podSets": [pod_set]}, status=status
    )


def _pod(job: Obj, index: int, status: Obj, **spec: str) -> Obj:
    pod = _child(job, POD, f"{name_of(job)}-{index}", spec=spec, status=status)
    return merged(job["spec"]["template"], pod)


def _child(job: Obj, kind: Kind, name: str, **parts: Obj) -> Obj:
    owner = {"apiVersion": JOB.api_version, "kind": JOB.kind, "name": name_of(job), "uid": job["metadata"]["uid"]}
    metadata = {"ownerReferences": [owner | {"controller": True}]}
    return _stored(kind.new(name, job["metadata"]["namespace"]), metadata=metadata, **parts)


def _stored(obj: Obj, **parts: Obj) -> Obj:
    uid = "-".join((obj["kind"], obj["metadata"].get("namespace", ""), name_of(obj)))
    return merged(merged(obj, parts), {"metadata": {"uid": uid, "creationTimestamp": _THEN}})


def _condition(kind: str, holds: bool, message: str = "") -> Obj:
    return {"type": kind, "status": str(holds), "message": message, "lastTransitionTime": _THEN}
