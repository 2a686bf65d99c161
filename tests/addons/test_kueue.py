"""Kueue's guards for scenarios that a user's own configuration leaves nothing to show."""

import pytest

from gpurepro.addons import kueue
from gpurepro.addons.kueue.install import INSTALLER
from gpurepro.errors import NotApplicable


@pytest.mark.parametrize(
    ("frameworks", "left_alone"),
    [
        (["batch/job"], ["RayJob", "LeaderWorkerSet", "Pod"]),
        (["ray.io/raycluster", "pod"], ["RayJob", "LeaderWorkerSet"]),
        (["ray.io/rayjob", "leaderworkerset.x-k8s.io/leaderworkerset"], []),
    ],
)
def test_a_kind_that_kueue_leaves_alone_is_not_applicable(monkeypatch, frameworks, left_alone):
    monkeypatch.setattr(INSTALLER, "effective_config", lambda _: {"integrations": {"frameworks": frameworks}})
    refused = []
    for kind in ("RayJob", "LeaderWorkerSet", "Pod"):
        try:
            kueue.unless_unmanaged(None, kind)
        except NotApplicable:
            refused.append(kind)
    assert refused == left_alone
