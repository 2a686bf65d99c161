"""What the one installer makes of a component's data, with no cluster."""

import re
from dataclasses import replace
from unittest.mock import Mock

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from commands import gpurepro
from gpurepro.artifacts import Artifacts
from gpurepro.errors import BadInput
from gpurepro.install.base import Requirement
from gpurepro.install.controller import Controller
from gpurepro.install.edits import Edits
from gpurepro.install.gates import configured
from gpurepro.install.layout import Layout, flag_values
from gpurepro.install.order import in_order
from gpurepro.install.post_renderer import post_render
from gpurepro.install.project import Project
from gpurepro.install.releases import moved
from gpurepro.model import Component
from gpurepro.model.kinds import CONFIG_MAP, CRD, DEPLOYMENT, NAMESPACE
from gpurepro.stack import AddonSpec, Stack

PROJECT = Project(github="example/widgets", module="example.com/widgets")
LAYOUT = Layout(deployment="widget-operator", containers=("operator",), config_key="widgets.yaml")


def operator(name="widgets", **data):
    declared = type("Widgets", (Controller,), {"project": PROJECT, "layout": LAYOUT} | data)
    return declared(Component(name=name, images=(f"registry.example/{name}",), namespace="widgets"))


def deployment(name, container, **fields):
    return DEPLOYMENT.new(name, spec={"template": {"spec": {"containers": [{"name": container, **fields}]}}})


def stack(kubernetes="1.34.3", **addons):
    return Stack.model_validate({"kubernetes": kubernetes, "addons": addons})


def test_only_the_controller_and_its_own_configuration_are_edited():
    others = [deployment("console", "operator"), CONFIG_MAP.new("other", data={"other.yaml": "a: 1"})]
    own = [deployment("my-widget-operator", "operator"), CONFIG_MAP.new("own", data={"widgets.yaml": "a: 1"})]
    *left, controller, config = Edits("image", None, {"b": 2}, LAYOUT).applied_to([*others, *own])
    assert left == others
    assert LAYOUT.container(controller)["image"] == "image"
    assert yaml.safe_load(config["data"]["widgets.yaml"]) == {"a": 1, "b": 2}


@pytest.mark.parametrize("method", ["upgrade", "restart"])
def test_an_unchanged_deployment_is_rolled_so_that_its_old_pod_serves_until_the_new_one_can(method):
    running = DEPLOYMENT.new("widget-operator") | {"metadata": {"uid": "same", "generation": 4}}
    unchanged = {name: Mock(return_value=running) for name in ("deployment", "definitions", "_deploy")}
    cluster = Mock()
    getattr(operator(**unchanged), method)(cluster)
    stamped = {"spec": {"template": {"metadata": {"annotations": {"gpurepro.io/restart": "4"}}}}}
    cluster.api.patch.assert_called_once_with(running, stamped)
    cluster.api.delete.assert_not_called()


def test_a_chart_gets_the_same_edits_and_a_flag_only_where_it_has_one():
    given = deployment("any", "operator", args=["--proxy", "true"], env=[{"name": "A", "value": "theirs"}])
    edits = Edits("image", layout=LAYOUT, env={"A": "ours"}, flags={"proxy": "false", "newer": "1"})
    container = LAYOUT.container(yaml.safe_load(post_render(yaml.safe_dump(given), edits)))
    assert (container["args"], container["env"]) == (
        ["--proxy", "true", "--proxy=false"],
        [{"name": "A", "value": "ours"}],
    )


@pytest.mark.parametrize("words", [["--watch=a"], ["-watch=a"], ["--watch", "a"], ["--watched=b", "-watch", "a"]])
def test_a_flag_is_read_as_go_reads_it(words):
    assert flag_values({"command": ["/manager"], "args": words}, "watch") == ["a"]


def test_a_move_renames_the_namespace_wherever_it_is_meant_and_nowhere_else():
    def objects(namespace):
        schema = {"properties": {"namespace": {"default": "default"}}}
        selector = {"matchExpressions": [{"values": ["kube-system", namespace]}]}
        return [
            NAMESPACE.new(namespace),
            CONFIG_MAP.new("default", namespace, {"part-of": "default"}),
            CRD.new("any", spec={"versions": [{"schema": schema}], "service": {"namespace": namespace}}),
            CRD.new("hook", webhooks=[{"namespaceSelector": selector}], subjects=[{"namespace": "kube-system"}]),
        ]

    assert moved(objects("default"), "default", "ours") == objects("ours")


def test_the_keys_that_it_takes_follow_from_its_data():
    assert operator(layout=replace(LAYOUT, config_key="")).settings == {"namespace", "manifests", "quickStart"}
    assert operator(project=replace(PROJECT, chart="chart")).settings >= {"helm", "config", "configFile"}


@settings(derandomize=True, max_examples=40)
@given(st.permutations("abcde"), st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4))), st.sets(st.integers(0, 4)))
def test_each_is_installed_after_what_it_requires(names, pairs, guards):
    requires = {name: [names[b] for a, b in pairs if a == at and b < a] for at, name in enumerate(names)}
    installers = [
        operator(name, requires=[Requirement(each, "", "") for each in requires[name]], guards_workloads=at in guards)
        for at, name in enumerate(names)
    ]
    order = [each.name for each in in_order(installers)]
    assert sorted(order) == sorted(names)
    assert all(order.index(earlier) < order.index(name) for name in names for earlier in requires[name])
    assert [each.name for each in in_order(reversed(installers))] == order


def test_one_that_guards_workloads_comes_last_and_a_circle_is_named():
    assert [each.name for each in in_order([operator("a", guards_workloads=True), operator("b")])] == ["b", "a"]
    with pytest.raises(BadInput, match=r"require each other: (a, b|b, a)$"):
        in_order(operator(name, requires=[Requirement(other, "", "")]) for name, other in ("ab", "ba"))


@pytest.mark.parametrize(
    ("addons", "conflicts"),
    [
        ({"widgets": "1.9.0"}, []),
        ({"widgets": "2.0.0", "gears": "3.1.0"}, []),
        ({"widgets": "2.0.0"}, ["widgets 2.0.0 needs gears >=3, since they turn it, and the stack has none"]),
        (
            {"widgets": "2.0.0", "gears": "2.9"},
            ["widgets 2.0.0 needs gears >=3, since they turn it, and the stack has 2.9"],
        ),
        ({"widgets": "0.9.0"}, ["gpurepro installs widgets >=1, and the stack has 0.9.0"]),
    ],
)
def test_releases_that_cannot_work_together_are_named_with_the_cause(addons, conflicts):
    requires = [Requirement("gears", ">=3", because="they turn it", when=">=2")]
    widgets = operator(requires=requires, project=replace(PROJECT, releases=">=1"))
    assert list(widgets.conflicts(stack(**addons), Artifacts())) == conflicts


@pytest.mark.parametrize("command", [["up", "--stack"], ["run", "--stack"], ["upgrade", "stack.yaml"]])
def test_a_kubernetes_that_is_too_old_is_bad_input_before_anything_is_fetched(command, tmp_path):
    (tmp_path / "stack.yaml").write_text("kubernetes: 1.29.4\naddons: {lws: 0.10.0}\n")
    done = gpurepro(*command, "stack.yaml", "--offline", cwd=tmp_path)
    assert (done.returncode, "lws 0.10.0 needs Kubernetes >=1.30" in done.stderr) == (2, True), done.stderr


def test_a_tag_that_names_a_commit_is_known_by_its_release(tmp_path):
    images = {"1.0.0": "registry.example/widgets:aaa", "1.1.0": "registry.example/widgets:bbb"}
    widgets = operator(project=replace(PROJECT, release_images=images))
    (file := tmp_path / "own.yaml").write_text(yaml.safe_dump(deployment("any", "operator", image=images["1.1.0"])))
    widgets.check_release(AddonSpec(version="1.1.0", manifests=file), Artifacts())
    with pytest.raises(BadInput, match=re.escape("names the image tag bbb, but widgets's version is 1.0.0")):
        widgets.check_release(AddonSpec(version="1.0.0", manifests=file), Artifacts())


@pytest.mark.parametrize(
    ("spec", "found"),
    [
        ({}, None),
        ({"config": {"a": {"b": [1]}}}, [1]),
        ({"helm": {"values": {"text": "kind: Configuration\na:\n  b: [2]\n"}}}, [2]),
        ({"helm": {"values": {"text": "a:\n  b: [2]\n"}}, "config": {"a": {"b": []}}}, []),
    ],
)
def test_a_setting_is_found_wherever_the_stack_gives_it(spec, found):
    assert configured(AddonSpec.model_validate({"version": "1.0", **spec}), Artifacts(), "a", "b") == found
