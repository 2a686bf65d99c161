"""An add-on's pods are made by the real controller manager."""

import functools

import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.cluster import Cluster, provisioned
from gpurepro.cluster.provision import fetched, start
from gpurepro.errors import WaitTimedOut
from gpurepro.install.base import Installer
from gpurepro.install.pods import ensure_first_pod, pods_of
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import Observation
from gpurepro.model.builders import place_on_real_node, replicated
from gpurepro.model.kinds import CRD, DEPLOYMENT, REPLICA_SET, SERVICE_ACCOUNT
from gpurepro.objects import is_true, merged
from gpurepro.stack import default_stack
from gpurepro.versions import Version

pytestmark = pytest.mark.cluster

WIDGETS = CRD.new(
    "widgets.example.com",
    spec={
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
)


def deployment(name, **pod_spec):
    spec = merged(replicated(name, 1), {"template": {"spec": pod_spec}})
    place_on_real_node(spec["template"]["spec"])
    return DEPLOYMENT.new(name, "default", spec=spec)


class Tool(Installer):
    name = "tool"
    deployment = deployment("tool", serviceAccountName="tool")

    def __init__(self, brings):
        self._brings = brings

    def needs(self, spec, *, programs):
        return []

    def install(self, cluster):
        cluster.backend.define(self._brings)
        cluster.api.apply(SERVICE_ACCOUNT.new("tool", "default"))
        ensure_first_pod(cluster, cluster.api.apply(self.deployment))

    def ready(self, cluster):
        return rolled_out(cluster.api.current(self.deployment), pods_of(cluster, self.deployment))


@pytest.fixture
def cluster():
    artifacts = Artifacts()
    stack = default_stack().model_copy(update={"addons": {}})
    with provisioned(*fetched([stack], KwokBackend, artifacts), KwokBackend, artifacts) as cluster:
        yield cluster


@pytest.mark.parametrize(("brings", "starts"), [([], 1), ([WIDGETS], 2)])
def test_the_controller_manager_makes_the_pod_and_starts_again_only_for_a_new_kind(
    cluster, monkeypatch, brings, starts
):
    monkeypatch.setattr(Cluster, "addons", [Tool(brings)])
    monkeypatch.setattr(type(cluster.stack), "version", lambda stack, name: Version.parse(stack.kubernetes.version))
    restart, calls = cluster.backend.restart_controller_manager, []
    monkeypatch.setattr(cluster.backend, "restart_controller_manager", lambda: calls.append(restart()))
    start(cluster)
    [pod], [replica_set] = pods_of(cluster, Tool.deployment), cluster.api.list(REPLICA_SET, "default")
    for made in (pod, replica_set):
        assert {entry["manager"] for entry in made["metadata"]["managedFields"]} - {"kubelet", "kube-scheduler"} == {
            "kube-controller-manager"
        }
    assert len(calls) == starts


def test_a_refused_pod_is_reported_in_the_api_servers_words(cluster, monkeypatch):
    start(cluster)
    refused = cluster.create(deployment("refused", priorityClassName="no-such-class"))
    cluster.wait_for(lambda: Observation(is_true(cluster.api.current(refused), "ReplicaFailure"), ""), "the refusal")
    monkeypatch.setattr(cluster, "wait_for", functools.partial(cluster.wait_for, timeout=0))
    with pytest.raises(WaitTimedOut, match="forbidden: no PriorityClass with name no-such-class"):
        ensure_first_pod(cluster, refused)
