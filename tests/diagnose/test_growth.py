"""Diagnosis grows in step with its input. Calls are counted, so a busy machine changes nothing."""

import cProfile
import json

import pytest

from diagnosing import CATALOGUE
from gpurepro.diagnose import diagnose
from reading import read_dump

GPU = "nvidia.com/gpu"
ONE_GPU = {"containers": [{"name": "main", "resources": {"limits": {GPU: 1}}}]}
IN_USE = f"couldn't assign flavors to pod set main: insufficient unused quota for {GPU} in flavor a, 1 more needed"


def obj(kind, name, metadata=None, **parts):
    version = "kueue.x-k8s.io/v1beta2" if kind in ("Workload", "LocalQueue", "ClusterQueue") else "v1"
    metadata = {"name": name, "namespace": "ml", "uid": f"{kind}-{name}"} | (metadata or {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **parts}


def event(number, kind, name, reason, message):
    about = {"kind": kind, "namespace": "ml", "name": name}
    return obj("Event", f"e{number}", involvedObject=about, reason=reason, message=message)


def status(kind, holds, message="", **more):
    return {"conditions": [{"type": kind, "status": str(holds), "message": message}], **more}


def tainted_pools(count, taints, tolerations):
    unschedulable = status("PodScheduled", False, "0/9 nodes: 9 node(s) had untolerated taint(s)", phase="Pending")
    queued = {"labels": {"kueue.x-k8s.io/queue-name": "team"}}
    for n in range(count):
        yield obj("Node", f"n{n}", spec={"taints": taints(n)}, status={"allocatable": {GPU: "8"}})
        yield obj("Pod", f"p{n}", queued, spec=ONE_GPU | {"tolerations": tolerations(n)}, status=unschedulable)


def a_taint_for_each_pool(count):
    return tainted_pools(count, lambda n: [{"key": f"team-{n}", "effect": "NoSchedule"}], lambda n: [])


def pods_that_tolerate_every_team_and_not_the_gpus(count):
    def taints(n):
        return [{"key": "team", "value": f"t{n}", "effect": "NoSchedule"}, {"key": GPU, "effect": "NoSchedule"}]

    return tainted_pools(count, taints, lambda n: [{"key": "team", "operator": "Exists"}, {"key": f"own-{n}"}])


def refusals_of_pods_that_are_gone(count):
    for n in range(count):
        yield obj("Pod", f"p{n}", {"uid": ""}, spec=ONE_GPU)
        yield event(n, "Pod", f"gone-{n}", "UnexpectedAdmissionError", "Allocate failed: no healthy devices present")


def a_priority_for_each_workload(count):
    yield obj("LocalQueue", "team", spec={"clusterQueue": "all"})
    yield obj("ClusterQueue", "all", {"namespace": ""})
    for n in range(count):
        yield obj("Workload", f"a{n}", spec={"queueName": "team", "priority": n}, status=status("QuotaReserved", True))
        waiting = status("QuotaReserved", False, IN_USE)
        yield obj("Workload", f"w{n}", spec={"queueName": "team", "priority": -1}, status=waiting)


def many_evictions_of_one_large_job(count):
    owned = {"ownerReferences": [{"kind": "Job", "name": "large"}]}
    for n in range(count):
        yield obj("Pod", f"p{n}", owned, status=status("Ready", True))
        yield event(n, "Job", "large", "Stopped", f"Exceeded the PodsReady timeout ml/w{n}")


def refused_statuses_of_jobs_that_are_gone(count):
    yield obj("Node", "n")
    for n in range(count):
        yield obj("Pod", f"p{n}")
        yield f'Job.batch "j{n}" is invalid: status.startTime: Required value: startTime cannot be removed'


def one_queue_name_in_every_namespace(count):
    for header, cell in (
        ("QUEUE       RESERVED IN   ADMITTED   AGE", " " * 26),
        ("CLUSTERQUEUE   PENDING WORKLOADS", ""),
    ):
        rows = (
            f"team-{n:<7}default     {'default    ' + cell + '1m' if cell else 'all            1'}"
            for n in range(count)
        )
        yield "\n".join([f"NAMESPACE   NAME        {header}", *rows])


def calls_to_diagnose(folder, parts):
    parts = list(parts)
    folder.mkdir()
    (folder / "text").write_text("\n\n".join(each for each in parts if isinstance(each, str)))
    items = [each for each in parts if isinstance(each, dict)]
    (folder / "objects").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1))
    dump = read_dump([folder])
    with cProfile.Profile() as profile:
        diagnose(dump, CATALOGUE.values())
    return sum(each.callcount for each in profile.getstats())


@pytest.mark.parametrize(
    "shape",
    [
        a_taint_for_each_pool,
        pods_that_tolerate_every_team_and_not_the_gpus,
        refusals_of_pods_that_are_gone,
        a_priority_for_each_workload,
        many_evictions_of_one_large_job,
        refused_statuses_of_jobs_that_are_gone,
        one_queue_name_in_every_namespace,
    ],
)
def test_each_further_object_costs_the_same(tmp_path, shape):
    _, small, medium, large = (calls_to_diagnose(tmp_path / str(n), shape(n)) for n in (5, 60, 120, 180))
    assert 0 < large - medium <= 1.05 * (medium - small)
