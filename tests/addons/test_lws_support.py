"""The releases of Kubernetes that LWS runs on, and those that upstream supports."""

from types import SimpleNamespace

import pytest

from gpurepro.addons.lws.install import INSTALLER
from gpurepro.stack import default_stack, with_settings
from gpurepro.versions import Version


@pytest.mark.parametrize(("version", "needed"), [("0.9.0", ""), ("0.10.0", ">=1.30"), ("0.12.0", ">=1.30")])
def test_later_releases_keep_the_floor(version, needed):
    assert INSTALLER.kubernetes_range(Version.parse(version)) == needed


@pytest.mark.parametrize(
    ("lws", "kubernetes", "warned"),
    [("0.11.0", "1.33.7", True), ("0.11.0", "1.34.0", False), ("0.10.0", "1.31.4", False)],
)
def test_a_rehearsal_says_what_upstream_does_not_support(lws, kubernetes, warned):
    cluster = SimpleNamespace(stack=with_settings(default_stack(), {"lws": lws, "kubernetes": kubernetes}))
    assert ["not supported upstream" in each for each in INSTALLER.warnings(cluster)] == [True] * warned
