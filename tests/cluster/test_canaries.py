"""What shows that controllers have caught up. The test plays each controller."""

from types import SimpleNamespace

from gpurepro.cluster.canaries import catching_up
from gpurepro.install.base import Canary
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import POD, REPLICA_SET, Kind
from gpurepro.objects import name_of
from simulated import SimulatedCluster

WORKLOAD = Kind("kueue.x-k8s.io/v1beta2", "Workload")


def test_each_controller_and_then_the_garbage_collector_has_to_deal_with_each_kind():
    cluster, admitted = SimulatedCluster(), []
    api = cluster.api
    addon = SimpleNamespace(
        canary=lambda _, name: Canary([WORKLOAD.new(name)], lambda: Observation(bool(admitted), "not admitted"))
    )
    with catching_up(cluster, [addon]) as caught_up:
        assert caught_up().text == "the controller manager has not made the canary's pod"
        [replica_set], [workload] = api.list(REPLICA_SET), api.list(WORKLOAD)
        name = name_of(replica_set)
        api.store(POD.new(name, "kube-system", {"app": name}))
        assert caught_up().text == "the scheduler has not seen the canary's pod"
        api.store(POD.new(name, status={"conditions": [{"type": "PodScheduled", "status": "False"}]}))
        assert caught_up().text == "not admitted"
        admitted.append(workload)

        assert not caught_up()
        [owner] = workload["metadata"]["ownerReferences"]
        assert (owner["kind"], owner["name"]) not in api.stored
        del api.stored["ReplicaSet", name]
        assert not (left := caught_up())
        assert left.text.startswith("the garbage collector has not removed the canary Workload")
        del api.stored["Workload", name]
        assert caught_up()
