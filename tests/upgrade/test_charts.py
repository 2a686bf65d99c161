"""What is read from the releases' own charts and manifests, with no cluster."""

import pytest
import yaml

from gpurepro.addons.registry import installer_of
from gpurepro.artifacts import Artifacts
from gpurepro.install.helm import chart_definitions
from gpurepro.results.folder import CAPTURED_STACK, ResultsFolder
from gpurepro.stack import Stack
from gpurepro.upgrade.change.settings import moved_with_release, values_ignored

pytestmark = pytest.mark.cluster  # they need its artifacts


def stack(**addons):
    return Stack.model_validate({"kubernetes": "1.34.3", "addons": addons})


def test_each_file_of_a_charts_crds_is_read():
    chart = installer_of("lws").chart_for(stack(lws="0.10.0").addons["lws"], artifacts := Artifacts())
    kinds = [crd["spec"]["names"]["kind"] for crd in chart_definitions(artifacts, chart)]
    assert (len(kinds), "LeaderWorkerSet" in kinds) == (3, True)


def test_only_values_that_set_nothing_are_named():
    values = {"replicaCount": 1, "replicas": 2, "image": {"manger": {}}, "resources": {"limits": {"example.com/x": 1}}}
    [action] = values_ignored(stack(lws={"version": "0.10.0", "helm": {"values": values}}), Artifacts())
    assert yaml.safe_load(action.patch) == {"replicas": None, "image": {"manger": None}}


def test_a_captured_value_moves_with_the_release_unless_it_was_chosen(tmp_path):
    folder = ResultsFolder.begin(tmp_path / "capture", (CAPTURED_STACK,))
    folder.write(CAPTURED_STACK, "")
    file = folder.write("kueue-config.yaml", "kind: Configuration\nclientConnection: {qps: 50, burst: 77}\n")
    before, after = (stack(kueue={"version": each, "configFile": str(file)}) for each in ("0.17.0", "0.19.1"))
    moved, _ = moved_with_release(before, after, Artifacts(), tmp_path)
    assert yaml.safe_load(moved.addons["kueue"].config_file.read_text())["clientConnection"] == {
        "qps": 300,
        "burst": 77,
    }
