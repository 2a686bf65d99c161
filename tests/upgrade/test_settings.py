"""Settings: those that the harness's edits would hide, and what Kueue makes of a change."""

import pytest
import yaml

from gpurepro.addons.kueue.upgrade import HOOKS
from gpurepro.addons.registry import installer_of
from gpurepro.backends.nodes import nodes_of
from gpurepro.install.upgrade_hooks import Settings
from gpurepro.model import Graph, Kind
from gpurepro.model.builders import deployment, job
from gpurepro.objects import merged
from gpurepro.stack import NodePool, Stack
from gpurepro.stack.assumed import STANDS_FOR
from gpurepro.upgrade.change.controllers import hidden_by_edits
from gpurepro.versions import Version

QUEUED = {"kueue.x-k8s.io/queue-name": "team"}
NODES = nodes_of(NodePool(name="system", labels={"pool": "system"}), Version(1, 34, 3))


def controller(replicas=1, container=(), **pod):
    manager = {"name": "manager", "image": "registry.k8s.io/lws/lws:v1", **dict(container)}
    return merged(
        deployment("lws", replicas=replicas), {"spec": {"template": {"spec": {"containers": [manager], **pod}}}}
    )


@pytest.mark.parametrize(
    ("before", "after", "nodes", "listed"),
    [
        (controller(), controller(3), None, []),
        (controller(), controller(0), None, ["stuck"]),
        (controller(nodeSelector={"pool": "system"}), controller(nodeSelector={"pool": "sytsem"}), NODES, ["stuck"]),
        (controller(), controller(nodeSelector={"pool": "system"}), NODES, []),
        (controller(), controller(nodeSelector={"pool": "system"}), None, ["untested"]),
        (controller(), controller(container={"resources": {"requests": {"cpu": "500"}}}), NODES, ["stuck"]),
        (controller(), controller(container={"resources": {"requests": {"cpu": "500"}}}), None, ["untested"]),
        (controller(), controller(container={"resources": {"requests": {"cpu": "4"}}}), None, []),
        (controller(), controller(container={"resources": {"limits": {"memory": "512m"}}}), None, ["stuck"]),
        (controller(), controller(container={"image": "mirror:5000/lws:v1"}), None, ["untested"]),
    ],
)
def test_a_setting_is_judged_before_it_is_edited(before, after, nodes, listed):
    assert [each.listed for each in hidden_by_edits(installer_of("lws"), before, after, nodes)] == listed


def side(*frameworks, written=(), config=(), **effective):
    stack = Stack.model_validate(
        {"kubernetes": "1.34", "addons": {"kueue": {"version": "0.19.1", "config": dict(config)}}}
    )
    own = [{"nested": {"integrations": {"frameworks": list(written)}}}] if written else []
    return Settings(stack, {"integrations": {"frameworks": ["batch/job", *frameworks]}, **effective}, own)


TORCH = "kubeflow.org/pytorchjob"
PYTORCH_JOB = Kind("kubeflow.org/v1", "PyTorchJob").new("train", "a", QUEUED)
STAND_IN = merged(job("x", labels=QUEUED), {"metadata": {"annotations": {STANDS_FOR: "PyTorchJob train"}}})


@pytest.mark.parametrize(
    ("before", "after", "manifests", "harmed"),
    [
        (side(TORCH), side(), [PYTORCH_JOB], ["PyTorchJob a/train"]),
        (side(TORCH), side(), [STAND_IN], ["Job default/x"]),
        (side(TORCH), side(), [job("x", labels=QUEUED)], []),
        (side(TORCH), side(written=[TORCH]), [], [TORCH]),
        (side(TORCH, written=[TORCH]), side(), [], [TORCH]),
        (side(TORCH, written=[TORCH]), side(written=["batch/job"]), [], []),
        (side("deployment"), side(), [deployment("unqueued")], []),
    ],
)
def test_a_kind_that_kueue_lets_go_is_harm_to_those_who_use_it(before, after, manifests, harmed):
    assert [each.what for each in HOOKS.consequences(before, after, Graph(manifests), Graph()).harm] == harmed


def test_a_new_wait_for_pods_names_the_queued_work_and_has_a_setting_to_paste():
    manifests, wait = Graph([job("queued", labels=QUEUED), job("free")]), {"waitForPodsReady": {"timeout": "30m0s"}}
    [action] = HOOKS.consequences(side(), side(**wait), manifests, Graph()).actions
    assert (action.workloads, [*yaml.safe_load(action.patch)]) == (["Job default/queued"], ["waitForPodsReady"])
    turned_off = side(config={"featureGates": {"DisableWaitForPodsReady": True}}, **wait)
    assert HOOKS.consequences(side(), turned_off, manifests, Graph()).actions == []
