"""Each operator, without Kueue, by each way of installing it: its work runs, and rest is proved from its metrics."""

import pytest

from gpurepro.addons.registry import components, installer_of
from gpurepro.addons.training_operator import FRAMEWORKS
from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.model import Graph
from gpurepro.objects import describe, name_of
from gpurepro.replay import OwnManifests, prepare, replay
from gpurepro.stack import Stack

pytestmark = pytest.mark.long

CHART_WITH_A_RUNTIME = {"values": {"runtimes": {"torchDistributed": {"enabled": True}}}}


def samples_of(stack):
    absent = {
        each.kind
        for each in FRAMEWORKS
        if "training-operator" in stack.addons and not stack.version("training-operator").within(each.releases)
    }
    types = [each for name in stack.addons for each in components()[name].workloads if each.kind not in absent]
    return [(each, each.sample(each.kind.kind.lower())) for each in types]


@pytest.mark.parametrize(
    ("kubernetes", "addons"),
    [
        ("1.29.4", {"jobset": "0.10.1", "kuberay": "1.7.0", "training-operator": "1.9.3"}),
        ("1.34.3", {"jobset": "0.8.0", "kuberay": "1.4.0", "training-operator": "1.8.1"}),
        (
            "1.33.4",
            {
                "jobset": {"version": "0.12.0", "helm": {}},
                "trainer": {"version": "2.2.1", "namespace": "training", "helm": CHART_WITH_A_RUNTIME},
            },
        ),
    ],
    ids=["oldest-kubernetes", "older-releases", "charts"],
)
def test_every_kind_runs_with_the_pods_that_its_type_foretells(kubernetes, addons):
    stack = Stack.model_validate({"kubernetes": kubernetes, "addons": addons})
    samples = samples_of(stack)
    with replay(prepare(stack, KwokBackend, Artifacts(), OwnManifests([obj for _, obj in samples]))) as replayed:
        cluster = replayed.cluster
        assert list(map(describe, replayed.deployed.running)) == [describe(obj) for _, obj in samples]
        graph = Graph(cluster.census().objects)
        for known, obj in samples:
            live = graph.find(known.kind, name_of(obj), "default")
            assert len(graph.pods(live)) == len(cluster.pods(name_of(obj))) == known.pod_count(live, graph), known.kind
        assert cluster.backlog().unread == []
        assert [name for name in addons if not installer_of(name).ready(cluster)] == []
