"""A pod that runs under a failed PyTorchJob is one that it kept, or one that was made in place of those it lost."""

import json

import pytest

from diagnosing import diagnosis_of

FAILURE = {
    "type": "Failed",
    "status": "True",
    "lastTransitionTime": "2026-01-01T12:00:00Z",
    "message": "Job training has failed because it has reached the specified backoff limit",
}
JOB = {
    "apiVersion": "kubeflow.org/v1",
    "kind": "PyTorchJob",
    "metadata": {"name": "training", "namespace": "ml", "uid": "1"},
    "status": {"conditions": [FAILURE]},
}
NODE = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "gpu-0", "uid": "2"}}


@pytest.mark.parametrize(
    ("made", "known"),
    [("11:00:00", "kubeflow/failed-job-keeps-gpus"), ("12:00:00", "kubeflow/clean-pod-policy-ignored")],
)
def test_its_age_tells_which(tmp_path, made, known):
    owner = {"apiVersion": JOB["apiVersion"], "kind": JOB["kind"], "name": "training", "uid": "1", "controller": True}
    metadata = {"name": "training-master-0", "namespace": "ml", "uid": "3", "ownerReferences": [owner]}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"creationTimestamp": f"2026-01-01T{made}Z"},
        "status": {"phase": "Running"},
    }
    (tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [NODE, JOB, pod]}))
    assert [each.scenario.id for each in diagnosis_of(tmp_path / "dump.json").findings] == [known]
