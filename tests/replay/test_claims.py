import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.cluster import provisioned
from gpurepro.cluster.provision import fetched, start
from gpurepro.model.builders import pod
from gpurepro.model.kinds import CLAIM, POD
from gpurepro.replay.settling import settle
from gpurepro.replay.storage import bind_claims
from gpurepro.stack import default_stack
from simulated import SimulatedCluster

UNBOUND = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found"


@pytest.mark.parametrize(
    ("message", "second_phase", "touched"),
    [(UNBOUND, "Bound", ["weights"]), (UNBOUND, "Lost", []), ("0/3 nodes are available: 3 Insufficient", "Bound", [])],
)
def test_a_scheduler_that_has_missed_a_binding_is_told_again(message, second_phase, touched):
    cluster = SimulatedCluster()
    for name, phase in (("weights", "Bound"), ("train-scratch", second_phase)):
        cluster.api.store(CLAIM.new(name, "default", status={"phase": phase}))
    volumes = [{"name": "a", "persistentVolumeClaim": {"claimName": "weights"}}, {"name": "scratch", "ephemeral": {}}]
    status = {"conditions": [{"type": "PodScheduled", "status": "False", "message": message}]}
    cluster.api.store(POD.new("train", "default", spec={"volumes": volumes}, status=status))
    bind_claims(cluster)
    assert [write.obj["metadata"]["name"] for write in cluster.api.writes] == touched


@pytest.mark.cluster
def test_a_workload_is_not_given_up_while_its_claim_waits_for_the_binders_next_round():
    """Just after the start, that round is further away than `settle` waits."""
    artifacts = Artifacts()
    [stack] = fetched([default_stack().model_copy(update={"addons": {}})], KwokBackend, artifacts)
    with provisioned(stack, KwokBackend, artifacts) as cluster:
        start(cluster)
        pods = []
        for name, volume in (("any", {}), ("named", {"volumeName": "weights"})):
            spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **volume}
            cluster.create(CLAIM.new(name, spec=spec))
            user = pod(name)
            user["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
            pods.append(cluster.create(user))
        cluster.settle()
        assert settle(cluster, pods) == pods
