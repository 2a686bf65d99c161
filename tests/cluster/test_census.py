from gpurepro.backends.base import Tally
from gpurepro.model.builders import pod
from gpurepro.model.kinds import CRD, Kind
from gpurepro.objects import merged, name_of
from simulated import SimulatedCluster


def pods_in(cluster):
    return [name_of(obj) for obj in cluster.census().objects if obj["kind"] == "Pod"]


def counting_lists(cluster):
    listed, cached = [], cluster.api.cached
    cluster.api.cached = lambda kind, **options: listed.append(kind.kind) or cached(kind, **options)
    return listed


def test_only_a_kind_that_etcd_holds_otherwise_is_listed_again():
    cluster, tallies = SimulatedCluster(), {}
    cluster.backend.etcd_tallies = lambda _: tallies
    cluster.census()
    listed = counting_lists(cluster)
    tallies["pods"] = Tally(1, int(cluster.api.store(pod("new"))["metadata"]["resourceVersion"]))
    assert pods_in(cluster) == pods_in(cluster) == ["new"]
    assert listed == ["Pod"]


def test_a_list_from_a_lagging_cache_is_not_kept():
    cluster = SimulatedCluster()
    cluster.backend.etcd_tallies = lambda _: {"pods": Tally(1, 2)}
    assert pods_in(cluster) == []
    cluster.api.store(pod("late"))
    assert pods_in(cluster) == ["late"]


def test_every_kind_is_listed_where_etcd_is_out_of_reach():
    cluster = SimulatedCluster()
    cluster.census()
    cluster.api.store(pod("new"))
    assert pods_in(cluster) == ["new"]


def test_whole_crds_are_read_again_only_when_one_has_changed():
    cluster = SimulatedCluster()
    crd = cluster.define(Kind("example.com/v1", "Widget"))
    cluster.api.store(Kind("example.com/v1", "Widget").new("one"))
    assert cluster.census().objects[-1]["apiVersion"] == "example.com/v1"
    listed = counting_lists(cluster)
    cluster.census()
    assert listed.count(CRD.kind) == 1  # their metadata
    changes = {"metadata": {"generation": 2}, "spec": {"versions": [{"name": "v2", "storage": True}]}}
    cluster.api.store(merged(crd, changes))
    assert cluster.census().objects[-1]["apiVersion"] == "example.com/v2"
