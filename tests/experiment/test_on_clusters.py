"""Each rule fires on a real cluster, for a fault that the test plants there."""

from contextlib import contextmanager

import pytest

from gpurepro.addons import kueue
from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.experiment import Experiment, Outcome, violations
from gpurepro.kube.api import ApiError
from gpurepro.kube.waiting import Observation
from gpurepro.model import Kind
from gpurepro.model.builders import deployment
from gpurepro.model.kinds import CONFIG_MAP, DISRUPTION_BUDGET
from gpurepro.model.operations import Step
from gpurepro.objects import merged
from gpurepro.replay import OwnManifests, prepare, started
from gpurepro.stack import Stack

pytestmark = [pytest.mark.long, pytest.mark.cluster]

POLICY, BINDING = (
    Kind("admissionregistration.k8s.io/v1", f"ValidatingAdmissionPolicy{end}") for end in ("", "Binding")
)
# Kueue is left to ignore Deployments, and not to take back the quota of pods that have finished.
CONFIG = {"integrations": {"frameworks": ["batch/job"]}, "featureGates": {"ReclaimablePods": False}}


@pytest.fixture(scope="module")
def cluster():
    addons = {"kueue": {"version": "0.19.1", "config": CONFIG, "quickStart": True}}
    stack = Stack.model_validate({"kubernetes": "1.34.3", "addons": addons})
    with started(prepare(stack, KwokBackend, Artifacts(), OwnManifests())) as live:
        kueue.create_queue(live, gpus=8)
        yield live


def begun(cluster, *workloads, progress=lambda _: None):
    experiment = Experiment(cluster, workloads, progress=progress)
    experiment.begin(deploying=True)
    return experiment


def broken_after(experiment, *steps):
    assert not violations(experiment.history)
    experiment.perform([Step(*each) for each in steps])
    return {(each.rule, each.object) for each in violations(experiment.history)}


@contextmanager
def denied(cluster, group, resource, when):
    """The API server refuses those writes. A ConfigMap is refused with them, which shows when that has begun."""
    rule = {"apiGroups": [group, ""], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"]}
    check = f"object.kind == 'ConfigMap' ? object.metadata.name != 'probe' : !({when})"
    spec = {"matchConstraints": {"resourceRules": [rule | {"resources": [resource, "configmaps"]}]}}
    policy = POLICY.new("planted", spec=spec | {"validations": [{"expression": check}]})
    binding = BINDING.new("planted", spec={"policyName": "planted", "validationActions": ["Deny"]})

    def refuses():
        try:
            cluster.api.create(CONFIG_MAP.new("probe"), dry_run=True)
        except ApiError as error:
            return Observation("planted" in str(error), str(error))
        return Observation(False, "it is accepted")

    for each in (policy, binding):
        cluster.create(each)
    cluster.wait_for(refuses, "the policy to apply")
    try:
        yield
    finally:
        for each in (binding, policy):
            cluster.api.delete(each)
        cluster.wait_for(lambda: ~refuses(), "the policy to end")


def test_a_pod_that_cannot_be_replaced_breaks_recovers_and_controllers_live(cluster):
    experiment = begun(cluster, deployment("web"))
    with denied(cluster, "", "pods", "request.operation == 'CREATE' && object.metadata.name.startsWith('web-')"):
        found = broken_after(experiment, ("delete-pod", "Deployment default/web"))
    assert found == {("recovers", "Deployment default/web"), ("controllers-live", "Deployment default/web")}


def test_a_status_that_cannot_be_written_breaks_status_agrees(cluster):
    experiment = begun(cluster, deployment("stale"))
    with denied(cluster, "apps", "deployments/status", "object.metadata.name == 'stale'"):
        found = broken_after(experiment, ("unready-pod", "Deployment default/stale"))
    assert found == {("status-agrees", "Deployment default/stale")}


def test_a_finalizer_that_nothing_removes_breaks_deletion_ends(cluster):
    held = merged(deployment("held"), {"metadata": {"finalizers": ["example.test/never"]}})
    found = broken_after(begun(cluster, held), ("delete", "Deployment default/held"))
    assert found == {("deletion-ends", "Deployment default/held")}


def test_a_neighbour_that_loses_its_pod_breaks_bystanders(cluster):
    def meddle(_):
        cluster.api.delete(cluster.pods("neighbour")[0])

    experiment = begun(cluster, deployment("target"), deployment("neighbour"), progress=meddle)
    found = broken_after(experiment, ("relabel", "Deployment default/target"))
    assert found == {("bystanders", "Deployment default/neighbour")}


def test_a_queued_kind_that_is_not_managed_breaks_within_quota(cluster):
    labelled = merged(deployment("free", gpus=1), {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "team"}}})
    [found] = violations(begun(cluster, labelled).history)
    assert (found.rule, found.object, found.steps) == ("within-quota", "Deployment default/free", ())


def test_quota_that_a_finished_pod_keeps_breaks_quota_has_pods(cluster):
    pair = merged(kueue.job("pair", gpus=1), {"spec": {"parallelism": 2, "completions": 2}})
    assert broken_after(begun(cluster, pair), ("finish-pod", "Job default/pair")) == {
        ("quota-has-pods", "Job default/pair")
    }


def test_an_admission_that_cannot_be_written_breaks_no_idle_fit(cluster):
    experiment = begun(cluster, kueue.job("idle", gpus=1))
    admits = "object.metadata.name.startsWith('job-idle') && has(object.status) && has(object.status.admission)"
    experiment.perform([Step("deactivate", "Job default/idle")])
    with denied(cluster, "kueue.x-k8s.io", "workloads/status", admits):
        assert ("no-idle-fit", "Job default/idle") in broken_after(experiment, ("activate", "Job default/idle"))


def test_a_drain_that_a_budget_blocks_is_an_outcome_and_no_finding(cluster):
    budget = DISRUPTION_BUDGET.new("kept", spec={"maxUnavailable": 0, "selector": {"matchLabels": {"app": "kept"}}})
    experiment = begun(cluster, deployment("kept"), budget)
    assert not broken_after(experiment, ("drain", "Deployment default/kept"), ("uncordon", "Deployment default/kept"))
    drain, uncordon = experiment.history.acts
    assert (drain.outcome, uncordon.outcome) == (Outcome.REFUSED, Outcome.DONE)
    assert "disruption budget" in drain.detail
