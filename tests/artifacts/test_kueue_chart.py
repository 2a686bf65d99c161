"""Each release of Kueue's chart is found under the name that its Makefile gave it."""

import pytest

from gpurepro.addons.kueue.install import INSTALLER
from gpurepro.artifacts import Artifacts
from gpurepro.versions import Version


@pytest.mark.parametrize(
    ("version", "asset"),
    [
        ("0.9.5", "kueue-chart-v0.9.5.tgz"),
        ("0.11.6", "kueue-chart-v0.11.6.tgz"),
        ("0.11.7", "kueue-0.11.7.tgz"),
        ("0.12.0", "kueue-chart-v0.12.0.tgz"),
        ("0.12.2", "kueue-chart-v0.12.2.tgz"),
        ("0.12.3", "kueue-0.12.3.tgz"),
    ],
)
def test_the_chart_is_downloaded_with_no_go(files, version, asset):
    files.put(f"https://github.com/kubernetes-sigs/kueue/releases/download/v{version}/{asset}", b"chart")
    assert INSTALLER.chart_path(Version.parse(version), Artifacts()).read_bytes() == b"chart"
    assert len(files.seen) == 1
