import json

import pytest
import yaml

from gpurepro.dump import read_dump
from gpurepro.model import Component, Kind, KnownKinds, Shape, Traces


def saved(kind, name, namespace=None, version="v1", **metadata):
    metadata |= {"name": name, "uid": f"{kind}-{name}"} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata}


def listing(*items, kind="List", **metadata):
    return {"apiVersion": "v1", "items": list(items), "kind": kind, "metadata": metadata}


NODE, HERE, THERE = saved("Node", "n"), saved("Pod", "a", "one"), saved("Pod", "b", "two")
SELECTED = [saved(kind, "x", each, labels={"app": "x"}) for kind, each in (("Pod", "one"), ("Service", "two"))]


@pytest.mark.parametrize("write", [yaml.safe_dump, lambda value: json.dumps(value, indent=4)])
@pytest.mark.parametrize(
    ("value", "whole"),
    [
        (listing(NODE, HERE, THERE), {"Node", "Pod"}),
        (listing(NODE, kind="NodeList"), {"Node"}),
        (listing(NODE, kind="NodeList", **{"continue": "more"}), set()),
        (listing(HERE, kind="PodList"), set()),
        (listing(NODE), set()),
        (listing(NODE, HERE), set()),
        (listing(HERE, THERE), set()),
        (listing(*SELECTED), set()),
        (listing(HERE, THERE, {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "written"}}), set()),
        (listing(HERE, THERE, saved("Job", "j", "one", "other.example/v1")), {"Pod"}),
    ],
)
def test_a_list_is_whole_only_if_nothing_can_have_narrowed_it(read, write, value, whole):
    assert read(write(value)).listed == whole


@pytest.mark.parametrize("write", [yaml.safe_dump, lambda value: json.dumps(value, indent=4)])
@pytest.mark.parametrize("kind_first", [False, True])
def test_a_list_that_is_cut_is_not_whole(read, write, kind_first):
    text = write(listing(NODE, HERE, THERE, saved("Pod", "last", "two")))
    if kind_first:
        text = text.replace("items:", "kind: List\nitems:").replace('"items":', '"kind": "List",\n    "items":')
    assert not read(text[: text.index("last")]).listed


def test_what_is_not_here_is_lacking_only_if_its_kind_is_whole(read):
    dump = read(yaml.safe_dump(listing(NODE, HERE, THERE)))
    asked = [("Pod", "one", "a"), ("Pod", "one", "b"), ("Node", "one", "n"), ("Service", "one", "a")]
    assert [dump.lacks(*each) for each in asked] == [False, True, False, False]


def test_a_third_party_s_component_is_known_by_what_it_declares(tmp_path):
    kind = Kind("sweeps.example/v1", "Sweep", "sw")
    traces = Traces(called="sweeper", shapes=(Shape(kind, ("spec.trials",)),))
    sweeper = Component(name="sweeper", images=("example.com/sweeper/operator",), kinds=(kind,), traces=traces)
    ticket = tmp_path / "ticket"
    ticket.write_text(
        "$ kubectl get sw\nNAME   STATE   AGE\nlr     Idle    3m\n\nspec:\n  trials: 3\n\n"
        "It runs mirror.example/sweeper/operator:v2.1.0 beside other/operator:v9.9.9\n"
    )
    dump = read_dump([ticket], kinds=KnownKinds([sweeper]))
    assert (len(dump.rows("Sweep")), len(dump.of_kind("Sweep"))) == (1, 1)
    assert str(dump.versions["sweeper"].version) == "2.1.0"
    assert not read_dump([ticket]).versions
