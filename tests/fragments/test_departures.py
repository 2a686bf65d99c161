"""Events outlive their workload."""

import json

import pytest

from diagnosing import diagnosis_of

REFUSAL = (
    'Error creating: pods "serve-f4c898b49-4fg2p" is forbidden: exceeded quota: pod-limit, '
    "requested: count/pods=1, used: count/pods=20, limited: count/pods=20"
)


def whole(kind, name, version="v1", **fields):
    metadata = {"name": name, "uid": name} | ({} if kind == "Node" else {"namespace": "ml"})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def event(kind, name, reason, second, message=""):
    about = {"kind": kind, "namespace": "ml", "name": name}
    when = f"2025-01-01T00:00:{second}Z"
    return whole("Event", reason, involvedObject=about, reason=reason, message=message, lastTimestamp=when)


def stopped(second):
    return event("Pod", "serve-f4c898b49-k7p2w", "Killing", second)


def deployment(name):
    return whole("Deployment", name, "apps/v1", spec={"replicas": 0})


@pytest.mark.parametrize(
    ("more", "stands"),
    [
        ([], True),
        ([stopped(20)], True),
        ([stopped(40)], False),
        ([stopped(40), whole("Pod", "serve-f4c898b49-tz9hx", status={"phase": "Running"})], True),
        ([deployment("other")], False),
        ([deployment("serve")], True),
    ],
)
def test_a_refusal_is_no_cause_once_a_survey_shows_its_workload_gone(tmp_path, more, stands):
    items = [
        whole("Node", "gpu-0"),
        whole("Pod", "other", status={"phase": "Succeeded"}),
        event("Deployment", "serve", "ScalingReplicaSet", 10),
        event("ReplicaSet", "serve-f4c898b49", "FailedCreate", 30, REFUSAL),
        *more,
    ]
    (file := tmp_path / "all.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    assert ("namespace-quota" in [each.cause for each in diagnosis_of(file).causes]) == stands
