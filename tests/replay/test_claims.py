import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.cluster import provisioned
from gpurepro.cluster.provision import fetched, start
from gpurepro.model.builders import pod
from gpurepro.model.kinds import CLAIM
from gpurepro.replay.settling import settle
from gpurepro.stack import default_stack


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
