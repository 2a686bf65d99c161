"""Every name that a released scenario may use is still there, and takes the calls that it took."""

import ast
import inspect
import pkgutil
from pathlib import Path

import pytest

from gpurepro.scenario import absent, occurred, seen
from gpurepro.scenario.catalogue import load_catalogue

HERE = Path(__file__).parent


def released():
    for section in (HERE / "api.txt").read_text().split("\n[")[1:]:
        holder, _, names = section.partition("]\n")
        yield from ((holder, line) for line in names.splitlines() if line)


def calls(signature):
    """The shortest call, and the longest by position and by keyword. Each argument is its parameter's name."""
    parameters = ast.parse(f"def {signature}: ...").body[0].args
    positional = [each.arg for each in parameters.args]
    keywords = {each.arg: each.arg for each in parameters.kwonlyargs}
    needed = {name: name for name, default in zip(keywords, parameters.kw_defaults, strict=True) if not default}
    yield positional[: len(positional) - len(parameters.defaults)], needed
    yield positional + [parameters.vararg.arg] * 2 if parameters.vararg else positional, keywords
    yield [], {name: name for name in positional} | keywords


@pytest.mark.parametrize(("holder", "line"), list(released()))
def test_a_released_name_takes_the_calls_that_it_took(holder, line):
    owner, name = pkgutil.resolve_name(holder), line.partition("(")[0]
    member = getattr(owner, name)
    assert name in getattr(owner, "__all__", [name])
    if "(" not in line:
        return
    signature = inspect.signature(member)
    instance = ["self"] if inspect.isclass(owner) else []
    for positional, keywords in calls(line):
        bound = signature.bind(*instance, *positional, **keywords).arguments
        assert all(bound[each] == each for each in bound if isinstance(bound[each], str)), "the order has changed"


@pytest.mark.parametrize(
    ("module", "builder"),
    [
        *(("scenario", name) for name in ("job", "deployment", "pod")),
        *(("addons.kueue", name) for name in ("job", "pod")),
        ("addons.lws", "leader_worker_set"),
    ],
)
def test_a_builder_gives_a_plain_dictionary_with_what_its_pods_ask_for(module, builder):
    built = pkgutil.resolve_name(f"gpurepro.{module}:{builder}")("training", gpus=8, node_selector={"pool": "h100"})
    assert (type(built), built["metadata"]["name"]) == (dict, "training")
    assert "'nodeSelector': {'pool': 'h100'}" in str(built)
    assert "nvidia.com/gpu" in str(built)


def test_observations_combine():
    there, happened, missing = seen("there"), occurred("happened"), absent("missing")
    combined = (there & happened, there & missing, missing | happened, ~missing, ~there)
    assert [each.holds for each in combined] == [True, False, True, True, False]
    assert "missing" in (there & missing).text


def test_a_scenario_with_every_attribute_and_decorator_loads():
    scenario = load_catalogue([HERE / "files/own_scenario.py"])["ours/everything"]
    assert (scenario.title(), scenario.category()) == ("A Job waits after an upgrade", "bug")
    assert [(each.name, each.works) for each in scenario.remedies()] == [
        ("Restart the kubelet", True),
        ("Upgrade first", True),
        ("Label the Job", False),
    ]


def test_a_scenario_has_its_cluster_target_and_note():
    scenario = load_catalogue([HERE / "files/own_scenario.py"])["ours/everything"]
    notes = []
    instance = scenario("the cluster", "the target", notes.append)
    instance.note("a line")
    assert (instance.cluster, instance.target, notes) == ("the cluster", "the target", ["a line"])
