"""What the steps make of a cluster that gives no answer."""

from types import SimpleNamespace

import pytest

from gpurepro.kube.api import ApiError
from gpurepro.model import Graph
from gpurepro.model.builders import job
from gpurepro.stack import Stack
from gpurepro.upgrade.history import History
from gpurepro.upgrade.steps.applying import refusals
from gpurepro.upgrade.steps.settings import compare_settings, settings_of

WEBHOOK = 'Internal error occurred: failed calling webhook "a": failed to call webhook: Post "https://a?timeout=10s": '


@pytest.mark.parametrize(
    ("status", "message", "listed"),
    [
        (500, WEBHOOK + "context deadline exceeded", "untested"),
        (500, WEBHOOK + "net/http: TLS handshake timeout", "untested"),
        (500, "etcdserver: request timed out", "untested"),
        (429, "Too many requests", "untested"),
        (500, WEBHOOK + 'service "a" not found', "rejected"),
        (500, "failed to create typed patch object: .spec.a: field not declared in schema", "rejected"),
        (422, 'Invalid value: "timed out"', "rejected"),
    ],
)
def test_slowness_is_no_refusal(status, message, listed):
    [found] = refusals([(job("train"), ApiError(status, message))], set(), "TO", "manifests")
    assert found.listed == listed


def silent(name, version):
    addon = SimpleNamespace(name=name, effective_config=lambda _: None, warnings=lambda _: [])
    return SimpleNamespace(
        addons=[addon], stack=Stack.model_validate({"kubernetes": "1.34.3", "addons": {name: version}})
    )


@pytest.mark.parametrize(
    ("name", "versions", "listed"),
    [
        ("kueue", ("0.17.0", "0.19.1"), ["untested"]),
        ("kueue", ("0.19.1", "0.19.1"), []),
        ("lws", ("0.7.0", "0.8.0"), []),
    ],
)
def test_settings_that_could_be_harm_and_were_not_read_are_untested(name, versions, listed):
    before, after = (silent(name, version) for version in versions)
    stage = SimpleNamespace(cluster=after, history=History())
    compare_settings(stage, settings_of(before), Graph(), Graph())
    assert [each.listed for each in stage.history.noted] == listed
