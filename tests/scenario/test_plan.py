"""Which versions a scenario runs on, and what is expected there."""

import pytest

from gpurepro.artifacts import Artifact, Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.errors import Exit, Unavailable
from gpurepro.runner.plan import Planner
from gpurepro.runner.request import Request, Target
from gpurepro.scenario.catalogue import load_catalogue

CATALOGUE = load_catalogue()


class Shelf(Artifacts):
    """Has every release but those that it is told to lack."""

    def __init__(self, *lacking):
        super().__init__()
        self.lacking = lacking

    def resolve(self, recipe, wanted, quick=False):
        return wanted if wanted.patch is not None else type(wanted)(wanted.major, wanted.minor, 3)

    def get(self, recipe, version):
        if (what := f"{recipe.name} {version}") in self.lacking:
            raise Unavailable(f"{what} is unavailable (no source)", [what])
        return Artifact(recipe.name, version, "test", "sha256:0", None)


class WithoutCapabilities(KwokBackend):
    capabilities = frozenset()


def plan(identity, *sets, lacking=(), backend=KwokBackend, **target):
    return Planner(CATALOGUE[identity], Target(assignments=sets, **target), backend, Shelf(*lacking)).plan()


def stack_file(tmp_path, text, name="stack.yaml"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_pins_apply_by_default_and_only_needed_addons_start():
    found = plan("lws/statefulset-loop")
    assert found.blank.versions == {"kubernetes": "1.30.3", "lws": "0.10.0"}
    assert (found.blank.expected, len(found.trials)) == ("reproduced", 3)


def test_set_drops_the_components_pinned_gates_and_records_what_was_asked():
    found = plan("lws/statefulset-loop", "kubernetes=v1.30")
    assert (found.blank.requested["kubernetes"], found.blank.versions["kubernetes"]) == ("v1.30", "1.30.3")
    assert (found.stack.kubernetes.feature_gates, found.blank.expected, found.trials) == ({}, "not-affected", [None])


def test_a_remedy_may_not_change_a_version_that_the_user_fixed():
    found = plan("kueue/orphan-holds-quota", "kueue=0.17.8")
    assert (found.blank.expected, found.trials) == ("reproduced", [None])
    assert "which you fixed" in found.blank.remedies[0].detail


def test_a_wrong_remedy_is_skipped_with_the_cures_that_would_follow_it():
    found = plan("lws/statefulset-loop", "kubernetes=1.25.3", "lws=0.5.0")
    assert (found.blank.expected, found.trials) == ("reproduced", [None])


def test_a_stack_file_takes_no_pins_but_keeps_the_set_up(tmp_path):
    file = stack_file(tmp_path, "kubernetes: 1.33.4\naddons: {kueue: {version: 0.14.0, namespace: batch}}")
    assert plan("lws/name-too-long", stack_file=file).blank.outcome == "not-applicable"
    kueue = plan("kueue/slow-image-pull", stack_file=file).stack.addons["kueue"]
    assert (kueue.version, kueue.namespace, kueue.config["waitForPodsReady"]["enable"]) == ("0.14.0", "batch", True)


@pytest.mark.parametrize(
    ("version", "gates", "outcome"),
    [
        ("0.17.0", "[]", "reproduced"),
        ("0.17.0", "[{name: PartialAdmission, enabled: false}]", "not-applicable"),
        ("0.17.0", "[{name: DynamicResourceAllocation, enabled: true}]", "reproduced"),
        ("0.19.1", "[{name: PartialAdmission, enabled: false}]", "not-affected"),
    ],
)
def test_a_set_up_puts_no_gates_beside_those_of_a_flag(tmp_path, version, gates, outcome):
    kueue = f"{{version: {version}, helm: {{values: {{controllerManager: {{featureGates: {gates}}}}}}}}}"
    file = stack_file(tmp_path, f"kubernetes: 1.34.3\naddons: {{kueue: {kueue}}}")
    found = plan("dra/constraint-refused", stack_file=file)
    assert (found.blank.expected or found.blank.outcome) == outcome
    assert ("featureGates" in found.stack.addons["kueue"].config) is (gates == "[]")


def test_an_upgrade_failure_counts_in_a_rehearsal_only_from_an_affected_version(tmp_path):
    to = stack_file(tmp_path, "kubernetes: 1.34.3\naddons: {lws: 0.8.0}")
    early = stack_file(tmp_path, "kubernetes: 1.34.3\naddons: {lws: 0.5.1}", "early.yaml")
    late = stack_file(tmp_path, "kubernetes: 1.34.3\naddons: {lws: 0.7.0}", "late.yaml")
    assert plan("lws/upgrade-rolls-subgroups", stack_file=to, upgrading_from=early).start.versions["lws"] == "0.5.1"
    assert plan("lws/upgrade-rolls-subgroups", stack_file=to, upgrading_from=late).blank.outcome == "not-applicable"


@pytest.mark.parametrize(("lws", "applicable"), [("0.10.0", False), ("0.8.0", True)])
def test_a_release_that_kubernetes_would_refuse_is_not_applicable(lws, applicable):
    row = plan("lws/name-too-long", "kubernetes=1.29.4", f"lws={lws}").blank
    assert (row.outcome != "not-applicable") == applicable


def test_a_backend_that_lacks_a_capability_says_so():
    row = plan("kueue/webhook-down", backend=WithoutCapabilities).blank
    assert (row.outcome, row.lacks_capability, row.expected) == ("not-applicable", True, None)


@pytest.mark.parametrize(
    ("identity", "sets", "lacking", "strict", "code"),
    [
        ("kueue/orphan-holds-quota", (), ["kueue 0.17.0"], False, Exit.OK),
        ("kueue/orphan-holds-quota", (), ["kueue 0.17.0"], True, Exit.NO_ANSWER),
        ("kueue/orphan-holds-quota", ("kueue=0.17.0",), ["kueue 0.17.0"], False, Exit.NO_ANSWER),
        ("kueue/orphan-holds-quota", (), ["etcd 3.6.17"], False, Exit.NO_ANSWER),
        ("kueue/quota-in-use", (), ["kueue 0.19.1"], False, Exit.NO_ANSWER),
        ("kueue/orphan-holds-quota", ("kubernetes=1.99.0",), ["kueue 0.17.0", "kubernetes 1.99.0"], False, 3),
    ],
)
def test_only_a_pin_may_be_missing_quietly(identity, sets, lacking, strict, code):
    row = plan(identity, *sets, lacking=lacking).blank
    beside = row.model_copy(update={"id": "a/green", "outcome": "reproduced", "expected": "reproduced"})
    assert row.outcome == "unavailable"
    assert Request(strict=strict).run_of([row, beside]).exit_code == code
