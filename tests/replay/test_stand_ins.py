import pytest

from gpurepro.model import Kind
from gpurepro.model.builders import job
from gpurepro.replay.inert import is_inert
from gpurepro.replay.supplies import stand_ins_for


@pytest.mark.parametrize("managed", [{}, {"queued": "yes"}])
def test_a_namespace_gets_the_labels_that_its_queue_and_the_settings_select(stack_of, managed):
    def queues(team, selector):
        yield Kind("kueue.x-k8s.io/v1beta1", "ClusterQueue").new(team, spec={"namespaceSelector": selector})
        yield Kind("kueue.x-k8s.io/v1beta2", "LocalQueue").new("q", team, spec={"clusterQueue": team})

    rules = [{"key": "tier", "operator": "In", "values": ["gold"]}, {"key": "old", "operator": "DoesNotExist"}]
    objects = [*queues("a", {"matchLabels": {"team": "a"}}), *queues("b", {"matchExpressions": rules}), job("plain")]
    stack = stack_of(
        addons={"kueue": {"version": "0.19.1", "config": {"managedJobsNamespaceSelector": {"matchLabels": managed}}}}
    )
    made = {
        o["metadata"]["name"]: o["metadata"].get("labels")
        for o in stand_ins_for(objects, stack, None)
        if o["kind"] == "Namespace"
    }
    assert made == {"a": {"team": "a"} | managed, "b": {"tier": "gold"} | managed, "default": None}


@pytest.mark.parametrize(
    ("api_version", "kind", "inert"),
    [
        ("monitoring.coreos.com/v1", "PodMonitor", True),
        ("gateway.networking.k8s.io/v1", "HTTPRoute", True),
        ("monitoring.coreos.com/v1", "Prometheus", False),
        ("keda.sh/v1alpha1", "ScaledObject", False),
        ("example.com/v1", "ServiceMonitor", False),
    ],
)
def test_only_kinds_that_neither_make_nor_move_pods_are_inert(api_version, kind, inert):
    assert is_inert(Kind(api_version, kind).new("x")) is inert
