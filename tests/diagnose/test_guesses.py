"""Only a version that a cluster gave rules a failure out."""

import json

import pytest

from diagnosing import diagnosis_of

ORPHAN = "kueue/orphan-holds-quota"
OWNERLESS = {
    "apiVersion": "kueue.x-k8s.io/v1beta2",
    "kind": "Workload",
    "metadata": {"name": "job-a-1", "namespace": "ml", "uid": "1", "labels": {"kueue.x-k8s.io/job-uid": "2"}},
    "spec": {"queueName": "team"},
    "status": {"conditions": [{"type": "QuotaReserved", "status": "True"}]},
}


def running(image, kind="Deployment", args=(), **spec):
    template = {"spec": {"containers": [{"name": "manager", "image": f"example.com/{image}", "args": args}]}}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": kind}, "spec": {"template": template, **spec}}


@pytest.fixture
def diagnosed(tmp_path):
    def diagnosis(*parts):
        texts = (each if isinstance(each, str) else json.dumps(each, indent=1) for each in parts)
        (tmp_path / "ticket").write_text("\n\n".join(texts))
        return diagnosis_of(tmp_path / "ticket")

    return diagnosis


def test_an_upgrade_that_is_asked_about_has_not_happened(diagnosed):
    [finding] = diagnosed("Would upgrading Kueue from 0.17.0 to 0.19.1 help?", OWNERLESS).findings
    assert finding.command == f"gpurepro up {ORPHAN} --set kueue=0.17.0"
    assert "against it" not in str(finding.evidence)


@pytest.mark.parametrize(
    "source",
    ["Is Kueue 0.19.1 any better?", "Staging went Kueue 0.17.0 -> 0.19.1.", running("kueue:v0.19.1-rc.1")],
    ids=["a question", "another cluster", "between releases"],
)
def test_a_guess_is_cited_against_a_finding_and_does_not_remove_it(diagnosed, source):
    diagnosis = diagnosed(source, OWNERLESS)
    [finding] = diagnosis.findings
    assert (finding.scenario.id, diagnosis.set_aside) == (ORPHAN, ())
    assert "against it, if the guessed version is right" in finding.evidence[-1].quote


def test_a_running_release_rules_it_out_unless_its_gate_is_shown_to_be_off(diagnosed):
    [aside] = diagnosed(running("kueue:v0.19.1"), OWNERLESS).set_aside
    assert "with FinishOrphanedWorkloads off" in aside.reason

    text = "kind: Configuration\nfeatureGates:\n  FinishOrphanedWorkloads: false\n"
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kueue"}, "data": {"c.yaml": text}}
    flag = "--feature-gates=FinishOrphanedWorkloads=false"
    for shown in ([running("kueue:v0.19.1"), settings], [running("kueue:v0.19.1", args=[flag])]):
        [finding] = diagnosed(*shown, OWNERLESS).findings
        assert finding.command.endswith("kueue=0.19.1 --set kueue.config.featureGates.FinishOrphanedWorkloads=false")


def test_the_release_before_an_upgrade_rules_out_only_where_objects_show_it(diagnosed):
    story = ("We upgraded LWS from 0.4.0 to 0.8.0 and the pods restarted.", running("lws:v0.8.0"))
    assert [each.scenario.id for each in diagnosed(*story).findings] == ["lws/upgrade-rolls-all"]
    shown = diagnosed(*story, running("lws:v0.4.0", "ReplicaSet", replicas=0))
    assert [each.scenario.id for each in shown.set_aside] == ["lws/upgrade-rolls-all"]
