"""Each kind of workload is followed to its pods, and what is particular to some."""

import pytest

from exported import exported, node, pod, pod_spec
from gpurepro.addons.registry import known_kinds
from gpurepro.addons.snapshots import snapshot_of
from gpurepro.causes.explaining import explain
from gpurepro.model import Graph
from gpurepro.objects import merged


@pytest.mark.parametrize("known", known_kinds().workloads, ids=lambda each: each.kind.kind)
def test_a_pending_pod_is_told_of_by_the_workload_that_its_owner_wrote(known):
    owner = merged(
        known.sample("sample"), {"metadata": {"namespace": "ml", "uid": "u"}, "status": {"phase": "Pending"}}
    )
    refused = {"conditions": [{"type": "PodScheduled", "status": "False"}]}
    pending = merged(pod("p", pod_spec(9), "Pending", owner=owner), {"status": refused})
    if known.kind.kind == "Pod":
        owner = pending = merged(pending, {"metadata": {"name": "sample", "ownerReferences": None}})
    [found] = explain(snapshot_of(Graph([owner, pending, node("a", "H100")])))
    assert (str(found.subject), found.cause) == (f"{known.kind.kind} ml/sample", "no-capacity")


def test_a_train_job_whose_runtime_is_gone():
    known = next(each for each in known_kinds().workloads if each.kind.kind == "TrainJob")
    graph = Graph([merged(known.sample("tune"), {"metadata": {"uid": "u"}})])
    [found] = explain(snapshot_of(graph))
    assert (found.cause, found.where.kind) == ("missing-reference", "ClusterTrainingRuntime")
    assert explain(snapshot_of(graph, listed=set())) == []


@pytest.mark.parametrize(("suspend", "causes"), [(True, ["controller-down"]), (False, [])])
def test_a_resumed_workload_whose_child_was_left_suspended(suspend, causes):
    samples = {each.kind.kind: each.sample for each in known_kinds().workloads}
    service = merged(samples["RayService"]("serve"), {"metadata": {"namespace": "ml", "uid": "u"}})
    spec = samples["RayCluster"]("serve")["spec"] | {"suspend": suspend}
    cluster = exported("ray.io/v1", "RayCluster", "serve-x", owner=service, spec=spec)
    assert [each.cause for each in explain(snapshot_of(Graph([service, cluster])))] == causes
