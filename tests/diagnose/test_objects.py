"""Objects decide, and may be of any shape."""

import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from diagnosing import diagnosis_of, found_in, tickets
from gpurepro.diagnose.output import as_json, as_text

SHORT = (
    "couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor a, 1 more needed"
)
POD_SPEC = {"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": "1"}}}]}


def thing(kind, name, *, metadata=None, **parts):
    kueue = kind in ("Workload", "LocalQueue", "ClusterQueue")
    metadata = {"name": name, "namespace": "ml", "uid": f"{kind}-{name}", **(metadata or {})}
    return {"apiVersion": "kueue.x-k8s.io/v1beta2" if kueue else "v1", "kind": kind, "metadata": metadata, **parts}


def workload(name, reserved, priority=0):
    state = {"type": "QuotaReserved", "status": str(reserved), "message": "" if reserved else SHORT}
    owners = {"ownerReferences": [{"kind": "Job", "name": name}]}
    spec = {"queueName": "team", "priority": priority}
    return thing("Workload", name, metadata=owners, spec=spec, status={"conditions": [state]})


def event(reason, message, minute, kind="Workload", name="job-a-1f2e3"):
    about = {"kind": kind, "name": name, "namespace": "ml"}
    when = f"2026-01-01T00:{minute:02}:00Z"
    return thing("Event", f"{reason}{minute}", involvedObject=about, reason=reason, message=message, lastTimestamp=when)


def queues(gpus, policy="Never"):
    def flavors(field, amount):
        return [{"name": "a", "resources": [{"name": "nvidia.com/gpu", field: amount}]}]

    spec = {
        "resourceGroups": [{"flavors": flavors("nominalQuota", gpus)}],
        "preemption": {"withinClusterQueue": policy},
    }
    return [
        thing("ClusterQueue", "gpus", spec=spec, status={"flavorsReservation": flavors("total", "1")}),
        thing("LocalQueue", "team", spec={"clusterQueue": "gpus"}),
    ]


CLUSTER = [
    thing("Node", "n", status={"allocatable": {"nvidia.com/gpu": "1"}}),
    thing("Pod", "web", spec=POD_SPEC, status={"phase": "Running"}),
]
HELD = event("Pending", SHORT, 1)
STRAY = thing("Job", "stray", spec={"template": {"spec": POD_SPEC}}, status={"active": 1})
NO_ROOM = {
    "type": "PodScheduled",
    "status": "False",
    "message": "0/1 nodes are available: 1 Insufficient nvidia.com/gpu.",
}


def pending_pod(job):
    owners = {"ownerReferences": [{"kind": "Job", "name": job}]}
    return thing("Pod", "p", metadata=owners, spec=POD_SPEC, status={"phase": "Pending", "conditions": [NO_ROOM]})


CASES = {
    "an event stands where no Workloads were collected": ([HELD], ["kueue/quota-in-use"]),
    "a later admission ends it": ([HELD, event("Admitted", "", 2)], []),
    "an earlier admission does not": ([HELD, event("Admitted", "", 0)], ["kueue/quota-in-use"]),
    "nor does that of another": ([HELD, event("Admitted", "", 2, name="job-b-1f2e3")], ["kueue/quota-in-use"]),
    "the Workload's own state ends it": ([HELD, workload("job-a-1f2e3", True)], []),
    "so does its absence among the others": ([HELD, workload("b", True)], []),
    "or that of its pod, where Workloads were not collected": ([event("Pending", SHORT, 1, name="pod-gone-1f2e3")], []),
    "low priority holds the quota": (
        [*queues(1), workload("a", True), workload("b", False, 9)],
        ["kueue/priority-does-not-preempt", "kueue/quota-in-use"],
    ),
    "the queue may preempt": (
        [*queues(1, "LowerPriority"), workload("a", True), workload("b", False, 9)],
        ["kueue/quota-in-use"],
    ),
    "an unlabelled Job goes past the quota": ([*queues(1), STRAY], ["kueue/unlabelled-job-bypasses-quota"]),
    "an unlabelled Job that is only Pending": ([*queues(1), STRAY | {"status": {"active": 1, "ready": 0}}], []),
    "an unlabelled Job would have fitted": ([*queues(2), STRAY], []),
    "an admitted Job's pod has no room": ([workload("a", True), pending_pod("a")], ["kueue/admitted-but-pending"]),
    "a pod that Kueue never saw has no room": ([workload("a", True), pending_pod("b")], []),
}


def save(folder, items):
    (folder / "objects").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1))
    return folder / "objects"


@pytest.mark.parametrize("name", CASES)
def test_the_objects_decide(tmp_path, name):
    items, expected = CASES[name]
    assert found_in(save(tmp_path, [*CLUSTER, *items])) == expected


def test_a_log_line_counts_alone_and_not_beside_the_admitted_workload(tmp_path):
    (tmp_path / "log").write_text(json.dumps({"level": "debug", "msg": SHORT}))
    assert found_in(tmp_path / "log") == ["kueue/quota-in-use"]
    assert found_in(tmp_path / "log", save(tmp_path, [workload("a", True)])) == []


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


ODD = st.sampled_from(
    [None, "", "x", "9" * 5000, -1, 1.5, True, [], [None], [[]], {}, {"a": {}}, "0001-01-01T00:00:00Z"]
)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_fields_of_any_shape_beside_any_ticket_give_an_answer_that_is_safe_to_print(tmp_path, data):
    items = copy.deepcopy(
        [*CLUSTER[: data.draw(st.integers(0, 2))], *CASES[data.draw(st.sampled_from(list(CASES)))][0]]
    )
    places = list(slots(items))
    for index in data.draw(st.lists(st.integers(0, len(places) - 1), max_size=6)):
        holder, key = places[index]
        holder[key] = data.draw(ODD)
    text = data.draw(st.sampled_from([text for _, _, text in tickets()]))
    (tmp_path / "ticket").write_text(text[: data.draw(st.integers(0, 2 * len(text)))], encoding="utf-8")
    diagnosis = diagnosis_of(save(tmp_path, items), tmp_path / "ticket")
    assert as_text(diagnosis).replace("\n", "").isprintable()
    assert all(finding["evidence"] for finding in json.loads(json.dumps(as_json(diagnosis)))["findings"])


def test_a_sync_is_named_while_argo_cd_is_in_the_middle_of_another_attempt(tmp_path):
    refusal = (
        'failed calling webhook "mresourceflavor.kb.io": no endpoints available for service "kueue-webhook-service"'
    )
    attempt = {
        "phase": "Running",
        "message": "Retrying operation. Attempt #3",
        "syncResult": {"resources": [{"status": "SyncFailed", "message": refusal}]},
    }
    application = thing("Application", "queues", status={"operationState": attempt})
    (tmp_path / "app.json").write_text(json.dumps(application | {"apiVersion": "argoproj.io/v1alpha1"}))
    assert found_in(tmp_path / "app.json") == ["argocd/sync-race"]
