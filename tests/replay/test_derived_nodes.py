"""Derived nodes, for every kind of workload."""

import pytest

from gpurepro.addons.jobset import job_set
from gpurepro.addons.lws import leader_worker_set
from gpurepro.addons.registry import known_kinds
from gpurepro.backends.nodes import nodes_of
from gpurepro.causes.nodes.fleet import Fleet
from gpurepro.model import Graph
from gpurepro.objects import merged
from gpurepro.replay import load_manifests, with_fitting_nodes
from gpurepro.versions import Version


def derived_pools(stack):
    return with_fitting_nodes(stack, load_manifests(stack.manifests, None)).nodes


def exclusive(workload, prefix):
    return merged(workload, {"metadata": {"annotations": {f"{prefix}/exclusive-topology": "rack"}}})


JOB_A_RACK = exclusive(job_set("train", jobs=4, pods_each=3, gpus=8), "alpha.jobset.sigs.k8s.io")


@pytest.mark.parametrize("known", known_kinds().workloads, ids=lambda known: known.kind.kind)
def test_each_kinds_sample_fits_its_derived_nodes(stack_of, known):
    sample = known.sample("a")
    nodes = [node for pool in derived_pools(stack_of([sample])) for node in nodes_of(pool, Version(1, 34, 3))]
    pod_sets = known.pod_sets(sample, Graph([sample]))
    assert pod_sets
    assert Fleet(nodes, []).can_place([(each.spec, each.count) for each in pod_sets])


@pytest.mark.parametrize(
    "workload",
    [JOB_A_RACK, exclusive(leader_worker_set("serve", groups=4, size=3), "leaderworkerset.sigs.k8s.io")],
    ids=lambda workload: workload["kind"],
)
def test_each_replica_that_wants_a_rack_gets_one_and_there_is_a_spare(stack_of, workload):
    pools = derived_pools(stack_of([workload]))
    assert [pool.count for pool in pools] == [3] * 5
    assert len({pool.labels["rack"] for pool in pools}) == 5


@pytest.mark.long
def test_a_jobset_with_a_rack_for_each_job_runs(stack_of, replayed):
    live = replayed(stack_of([JOB_A_RACK], addons={"jobset": "0.12.0"}))
    assert live.deployed.running == live.manifests.workloads
