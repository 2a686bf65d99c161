"""How often a difference has to come again. The clusters are stood in for."""

from types import SimpleNamespace

import pytest

from gpurepro.drill import earning
from gpurepro.experiment import Difference
from gpurepro.model import Key
from gpurepro.scenario import job
from gpurepro.stack import default_stack

SUSPECT = Difference("Job default/first", "admission", "waits", "admitted")


def is_earned(monkeypatch, workloads, pairs_that_differ):
    """It shows only beside all the workloads, and only on that many pairs of clusters."""
    jobs = [job(name, gpus=1) for name in ("first", "second")[:workloads]]
    side = SimpleNamespace(stack=default_stack(), manifests=SimpleNamespace(objects=jobs, workloads=jobs))
    keys, left = frozenset(map(Key.of, jobs)), [SUSPECT] * pairs_that_differ
    monkeypatch.setattr(earning.Earner, "_try", lambda self, side, case, *_, **__: SimpleNamespace(last=case))
    monkeypatch.setattr(earning, "differences_at", lambda case, _: [left.pop()] if case.keys == keys and left else [])
    earner = earning.Earner({"a": side, "b": side}, None, "", None, print)
    return any(earner.difference(SUSPECT, keys))


@pytest.mark.parametrize(("workloads", "needed"), [(1, 3), (2, 6)])
def test_workloads_that_may_race_have_to_repeat_themselves_more_often(monkeypatch, workloads, needed):
    assert is_earned(monkeypatch, workloads, needed)
    assert not is_earned(monkeypatch, workloads, needed - 1)
