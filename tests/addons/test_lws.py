"""The LWS checks and faults whose negative side no passing scenario shows."""

from types import SimpleNamespace

import pytest

from gpurepro.addons import lws
from gpurepro.addons.lws.permissions import without_create
from gpurepro.stack import default_stack, with_settings


def running_pod(uid):
    return {
        "metadata": {"uid": uid},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    }


@pytest.mark.parametrize(
    ("version", "before", "after", "holds"),
    [
        ("0.6.0", "ab", "ab", True),
        ("0.6.0", "ab", "ac", False),
        ("0.10.0", "ab", "cd", False),
        ("0.10.0", "", "", False),
        ("0.8.0", "ab", "cd", True),
    ],
)
def test_a_control_must_keep_every_pod_unless_the_release_rolls_all(version, before, after, holds):
    api = SimpleNamespace(list=lambda *_, **__: [*map(running_pod, after)])
    cluster = SimpleNamespace(api=api, stack=with_settings(default_stack(), {"lws": version}))
    assert lws.spared(cluster, "plain", [*map(running_pod, before)]).holds is holds


def test_forbidding_takes_one_verb_from_the_named_kind_alone():
    rule = {"apiGroups": ["scheduling.k8s.io"], "resources": ["podgroups", "workloads"], "verbs": ["create", "watch"]}
    assert [(part["resources"], part["verbs"]) for part in without_create(rule, ("podgroups",))] == [
        (["workloads"], ["create", "watch"]),
        (["podgroups"], ["watch"]),
    ]
    volcano = {**rule, "apiGroups": ["scheduling.volcano.sh"]}
    assert without_create(volcano, ("podgroups",)) == [volcano]
