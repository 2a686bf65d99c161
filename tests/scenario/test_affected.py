"""An affected range reads the feature gates of its own component, wherever a stack sets them."""

import pytest
import yaml

from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.stack import Stack

GATE = "FinishOrphanedWorkloads"
NO_DRA = {f"KueueDRAIntegration{part}": False for part in ("", "ExtendedResource", "PartitionableDevices")}


def has_the_bug(kueue, kubernetes="1.34.3"):
    stack = Stack.model_validate({"kubernetes": kubernetes, "addons": {"kueue": kueue}})
    return any(each.covers(stack) for each in load_catalogue()["kueue/orphan-holds-quota"].affected)


@pytest.mark.parametrize(
    ("version", "by_default", "when_on"),
    [
        ("0.16.8", True, True),
        ("0.16.9", True, False),
        ("0.17.3", True, True),
        ("0.17.4", True, False),
        ("0.18.0", False, False),
    ],
)
def test_the_fix_is_behind_its_gate(version, by_default, when_on):
    assert has_the_bug(version) is by_default
    assert has_the_bug({"version": version, "config": {"featureGates": {GATE: True}}}) is when_on
    assert has_the_bug({"version": version, "config": {"featureGates": {GATE: False}}})


@pytest.mark.parametrize(
    ("version", "by_default", "when_off"),
    [
        ("0.17.7", True, True),
        ("0.17.8", True, False),
        ("0.18.3", True, True),
        ("0.18.4", True, False),
        ("0.19.0", False, False),
    ],
)
def test_a_range_may_have_a_part_for_each_series(version, by_default, when_off):
    affected = load_catalogue()["kueue/tas-not-ready-evicts-running-job"].affected
    off = {"version": version, "config": {"featureGates": {"TASReplaceNodeDueToNotReadyOverFixedTime": False}}}
    stacks = (Stack.model_validate({"kubernetes": "1.34.3", "addons": {"kueue": each}}) for each in (version, off))
    assert [any(each.covers(stack) for each in affected) for stack in stacks] == [by_default, when_off]


@pytest.mark.parametrize(
    ("scenario", "gates", "struck"),
    [
        ("kueue/tas-not-ready-evicts-running-job", {"TASReplaceNodeDueToNotReadyOverFixedTime": True}, True),
        ("dra/claims-bypass-quota", {}, False),
        ("dra/claims-bypass-quota", NO_DRA, False),
        ("dra/claims-bypass-quota", {"KueueDRARejectWorkloadsWhenDRADisabled": False}, False),
        ("dra/claims-bypass-quota", NO_DRA | {"KueueDRARejectWorkloadsWhenDRADisabled": False}, True),
    ],
)
def test_gates_bring_a_bug_back_to_a_fixed_release(scenario, gates, struck):
    kueue = {"version": "0.19.1", "config": {"featureGates": gates}}
    stack = Stack.model_validate({"kubernetes": "1.34.3", "addons": {"kueue": kueue}})
    assert any(each.covers(stack) for each in load_catalogue()[scenario].affected) is struck


def test_a_gate_of_kubernetes_is_not_kueues():
    assert has_the_bug("0.17.8", {"version": "1.34.3", "featureGates": {GATE: True}})


@pytest.mark.parametrize("on", [True, False])
@pytest.mark.parametrize("place", ["configFile", "chart's list", "chart's configuration", "flag", "flag and value"])
def test_a_gate_is_read_wherever_it_is_set(tmp_path, place, on):
    configuration = yaml.safe_dump({"kind": "Configuration", "featureGates": {GATE: on}})
    (tmp_path / "config.yaml").write_text(configuration)
    gates = f"Other=true,{GATE}={str(on).lower()}"
    container = {
        "name": "manager",
        "args": [f"--feature-gates={gates}"] if place == "flag" else ["--feature-gates", gates],
    }
    controller = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "kueue"}}
    (tmp_path / "own.yaml").write_text(
        yaml.safe_dump(controller | {"spec": {"template": {"spec": {"containers": [container]}}}})
    )
    settings = {
        "configFile": {"configFile": tmp_path / "config.yaml"},
        "chart's list": {"helm": {"values": {"controllerManager": {"featureGates": [{"name": GATE, "enabled": on}]}}}},
        "chart's configuration": {
            "helm": {"values": {"managerConfig": {"controllerManagerConfigYaml": configuration}}}
        },
    }.get(place, {"manifests": tmp_path / "own.yaml"})
    assert has_the_bug({"version": "0.17.8", **settings}) is not on
    assert has_the_bug({"version": "0.19.1", **settings}) is not on
