"""A failure of one way of installing counts only where the add-on is installed that way."""

from types import SimpleNamespace

import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.results import Outcome
from gpurepro.results.model import ArtifactUsed
from gpurepro.runner.plan import Planner
from gpurepro.runner.request import Target
from gpurepro.scenario.catalogue import load_catalogue


class EveryRelease(Artifacts):
    def resolve(self, recipe, wanted, *, quick=False):
        return wanted

    def get(self, recipe, wanted):
        return SimpleNamespace(used=ArtifactUsed(name=recipe.name, version=str(wanted), source="go", digest=""))


def plan(**target):
    scenario = load_catalogue()["lws/helm-upgrade-deletes-crd"]
    return Planner(scenario, Target(**target), KwokBackend, EveryRelease()).plan()


def stack_file(folder, version, method):
    file = folder / f"{version}.yaml"
    helm = ", helm: {}" if method == "helm" else ""
    file.write_text(f"kubernetes: 1.34.3\naddons:\n  lws: {{version: {version}{helm}}}\n")
    return file


@pytest.mark.parametrize(("assignments", "version"), [((), "0.8.0"), (("lws=0.10.0",), "0.10.0")])
def test_the_pinned_method_outlasts_a_change_of_version(assignments, version):
    planned = plan(assignments=assignments)
    assert (planned.start.versions["lws"], planned.stack.versions["lws"]) == ("0.7.0", version)
    assert planned.start.addons["lws"].method == planned.stack.addons["lws"].method == "helm"
    assert planned.blank.expected is Outcome.REPRODUCED


@pytest.mark.parametrize("before", [None, "helm", "manifests"])
@pytest.mark.parametrize("after", ["helm", "manifests"])
def test_a_users_stacks_must_all_use_the_method(tmp_path, before, after):
    origin = before and stack_file(tmp_path, "0.6.0", before)
    row = plan(stack_file=stack_file(tmp_path, "0.10.0", after), upgrading_from=origin).blank
    if "manifests" in (before, after):
        assert (row.outcome, row.reason) == (Outcome.NOT_APPLICABLE, "it strikes only where lws is installed by helm")
    else:
        assert row.expected is Outcome.REPRODUCED
