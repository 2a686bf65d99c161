"""Healthy workloads that look stuck, and manifests or parts that look like proof."""

from dataclasses import replace

import pytest

from gpurepro.causes.words import Cause, Confidence
from gpurepro.diagnose.cause_forms import grouped
from gpurepro.objects import merged
from saved_causes import as_live, causes_in, changed, part, saved

LONG_AGO = "2020-01-01T00:00:00Z"
AS_WRITTEN = {"metadata": {"uid": None}, "status": None}


def with_copy(dump, kind, name, changes):
    """With one more object, made from the first of that kind whose name begins so."""
    found = next(each for each in dump.objects if each.kind == kind and each.name.startswith(name))
    return replace(dump, objects=(*dump.objects, replace(found, obj=merged(found.obj, changes))))


@pytest.mark.parametrize(
    ("state", "cause"), [({"terminated": {"exitCode": 0}}, None), ({"running": {}}, Cause.CONTAINER_FAILS)]
)
def test_a_container_that_has_done_its_work_does_not_fail(state, cause):
    status = {
        "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": LONG_AGO}],
        "containerStatuses": [
            {"name": "fetch", "ready": False, "state": state},
            {"name": "main", "ready": True, "state": {"running": {}}},
        ],
    }
    found = causes_in(changed(part("policy"), "Pod", "plain", {"status": status})).get(("policy", "plain"))
    assert (found and found.cause) == cause


@pytest.mark.parametrize("is_old", [True, False])
def test_a_pod_that_failed_long_ago_is_not_why_another_is_starting(is_old):
    evicted = {
        "metadata": {"name": "evicted", "uid": "evicted"} | ({"creationTimestamp": LONG_AGO} if is_old else {}),
        "status": {"phase": "Failed", "reason": "Evicted", "conditions": None, "containerStatuses": None},
    }
    starting = {"status": {"phase": "Pending", "conditions": None, "containerStatuses": None}}
    dump = with_copy(changed(part("lost-node"), "Pod", "neighbour", starting), "Pod", "neighbour", evicted)
    found = causes_in(dump).get(("lost-node", "neighbour"))
    assert (found and found.cause) == (None if is_old else Cause.EVICTED)


def test_a_cordoned_node_is_not_surely_empty_where_other_namespaces_are_left_out():
    dump = with_copy(part("room"), "Node", "room-0", {"metadata": {"name": "room-2"}, "spec": {"unschedulable": True}})
    assert causes_in(as_live(dump))["room", "five"].cause is Cause.NODE_TAINT
    found = causes_in(dump)["room", "five"]
    assert found.cause is not Cause.NODE_TAINT
    assert found.confidence < Confidence.CERTAIN


def test_a_controller_s_manifest_does_not_show_that_it_is_down():
    dump = changed(part("quota", "kueue-system", without=["Pod"]), "Deployment", "kueue", AS_WRITTEN)
    dump = changed(dump, "Deployment", "kueue", {"status": {}})
    assert causes_in(dump)["quota", "second"].cause is Cause.QUOTA_IN_USE


@pytest.mark.parametrize("status", [{"conditions": None}, {"phase": "Failed", "reason": "Evicted", "conditions": None}])
def test_one_pod_of_a_controller_does_not_show_that_it_is_down(status):
    dump = changed(part("quota", "kueue-system", without=["Deployment"]), "Pod", "kueue", {"status": status})
    assert causes_in(dump)["quota", "second"].cause is Cause.QUOTA_IN_USE


def test_another_pod_of_a_controller_may_be_ready():
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    dump = changed(part("quota", "kueue-system", without=["Deployment"]), "Pod", "kueue", unready)
    for each, confidence in ((dump, Confidence.LIKELY), (as_live(dump), Confidence.CERTAIN)):
        found = causes_in(each)["quota", "second"]
        assert (found.cause, found.confidence) == (Cause.CONTROLLER_DOWN, confidence)


def test_an_admission_check_s_manifest_does_not_show_that_it_is_inactive():
    checked = {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": "budget"}]}}}
    dump = changed(changed(part("quota"), "AdmissionCheck", "", AS_WRITTEN), "ClusterQueue", "", AS_WRITTEN | checked)
    assert causes_in(dump)["quota", "second"].cause is Cause.QUOTA_IN_USE


def test_a_namespace_s_manifest_does_not_show_all_its_labels():
    selective = {"spec": {"namespaceSelector": {"matchLabels": {"given": "elsewhere"}}}}
    dump = changed(changed(part("quota"), "Namespace", "quota", AS_WRITTEN), "ClusterQueue", "", selective)
    assert causes_in(dump)["quota", "second"].cause is Cause.QUOTA_IN_USE


def test_a_limit_range_s_manifest_has_the_defaults_that_the_api_server_would_give_it():
    least = {"spec": {"limits": [{"type": "Container", "min": {"memory": "1Mi"}}]}}
    dump = changed(part("limit-range", without=["Event"]), "LimitRange", "", AS_WRITTEN | least)
    assert ("limit-range", "large") not in causes_in(dump)


def test_workloads_that_wait_for_different_nodes_of_a_large_fleet_are_told_apart():
    node, pod = (next(each for each in saved().objects if each.name.startswith(name)) for name in ("room-0", "five-"))
    dump = replace(saved(), objects=(node, pod), events=())
    for at in range(62):
        dump = with_copy(dump, "Node", "room-0", {"metadata": {"name": f"n{at:02}", "labels": {"pool": f"p{at}"}}})
    for at in (0, 61):
        asks = {"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": "9"}}}]}
        metadata = {"name": f"on-{at}", "ownerReferences": None}
        dump = with_copy(
            dump, "Pod", "five", {"metadata": metadata, "spec": asks | {"nodeSelector": {"pool": f"p{at}"}}}
        )
    found = causes_in(as_live(dump))
    assert len(grouped([found["room", "on-0"], found["room", "on-61"]])) == 2


@pytest.mark.parametrize(
    ("namespace", "workload", "left_out", "cause"),
    [
        ("volumes", "tied", ("PersistentVolumeClaim", "tied"), Cause.VOLUME),
        ("volumes", "unbound", ("PersistentVolumeClaim", "unbound"), Cause.VOLUME),
        ("devices", "second", ("DeviceClass", "gpu.nvidia.com"), Cause.DEVICE_CLAIM),
    ],
)
def test_a_message_of_the_same_cause_does_not_confirm_that_what_was_left_out_is_absent(
    namespace, workload, left_out, cause
):
    found = causes_in(part(namespace, without=[left_out]))[namespace, workload]
    assert (found.cause, found.confidence) == (cause, Confidence.LIKELY)
    assert "does not exist" not in found.summary


def test_a_queue_that_lacks_a_topology_does_not_confirm_that_its_flavor_is_absent():
    queue = next(
        each for each in saved().objects if (each.kind, each.name) == ("ClusterQueue", "queue-settings-topology")
    )
    flavor = queue.obj["spec"]["resourceGroups"][0]["flavors"][0]["name"]
    found = causes_in(part("queue-settings", without=[("ResourceFlavor", flavor)]))["queue-settings", "topology"]
    assert found.cause is Cause.QUEUE_INACTIVE
    assert f"{flavor}, which does not exist" not in found.summary


@pytest.mark.parametrize("workload", [("volumes", "absent"), ("devices", "classless"), ("queue-settings", "flavor")])
def test_a_message_that_names_what_is_absent_confirms_it(workload):
    found = causes_in(part(workload[0]))[workload]
    assert found.confidence is Confidence.CERTAIN
    assert "which does not exist" in found.summary


def test_a_group_with_a_pod_left_out_is_not_surely_short_of_pods():
    pods = [each.name for each in saved().objects if each.kind == "Pod" and each.name.startswith("crowded")]
    found = [causes_in(part("gangs", without=[("Pod", name)]))["gangs", "crowded"] for name in pods]
    assert [each.confidence for each in found] == [Confidence.LIKELY] * 3
