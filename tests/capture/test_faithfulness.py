"""What holds a workload up is still there in its capture, and nothing that did not."""

import json

import pytest

from exported import GPU, KUEUE, QUEUED, exported, job, node, pod, pod_spec, workload
from gpurepro.objects import dig
from gpurepro.stack.captured import LATE, NODES, STATE, STATUS

H100 = "NVIDIA-H100-80GB-HBM3"
DRA = "resource.k8s.io/v1"
ACTIVE = {"conditions": [{"type": "Active", "status": "True"}]}
CLAIMING = pod_spec(0, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "two"}])
MOUNTING = pod_spec(
    volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "e", "emptyDir": {}}]
)


def noted(obj, annotation):
    return dig(obj, "metadata", "annotations", annotation)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("PriorityClass", pod_spec(priorityClassName="data")),
        ("RuntimeClass", pod_spec(runtimeClassName="data")),
        ("ServiceAccount", pod_spec(serviceAccountName="data")),
        ("PersistentVolumeClaim", MOUNTING),
    ],
)
def test_a_reference_is_missing_only_if_its_kind_was_listed_and_its_work_waits(capture, kind, spec):
    waiting, running = job("train", spec, ready=0), job("train", spec)
    assert capture(waiting, listed=[kind]).missing == {f"{kind} data"}
    assert capture(waiting).missing == set()
    gone = capture(running, listed=[kind])
    assert gone.missing == set()
    assert any("it is gone" in reason for reason in gone.assumed.values())


def test_a_refusal_that_names_a_class_makes_it_missing_as_a_guess(capture):
    train = job("train", pod_spec(runtimeClassName="nvidia"), ready=0)
    about = {"kind": "Job", "namespace": "ml", "name": "train"}
    message = 'Error creating: pods "train-" is forbidden: pod rejected: RuntimeClass "nvidia" not found'
    event = exported("v1", "Event", "e", involvedObject=about, type="Warning", reason="FailedCreate", message=message)
    captured = capture(train, event)
    assert captured.missing == {"RuntimeClass nvidia"}
    assert "a guess" in captured.assumed["RuntimeClass nvidia"]


def test_a_class_that_a_pod_was_given_existed(capture):
    captured = capture(pod("p", pod_spec(priorityClassName="high", priority=70), "Pending"), listed=["PriorityClass"])
    assert (captured.missing, captured.written["PriorityClass high"]["value"]) == (set(), 70)


def checked_queue(name, check, **fields):
    spec = {"admissionChecksStrategy": {"admissionChecks": [{"name": check}]}}
    return exported(KUEUE, "ClusterQueue", name, spec=spec, **fields)


def test_a_check_is_active_if_it_was_and_is_never_left_to_kueues_own_controllers(capture):
    written = capture(
        exported(KUEUE, "AdmissionCheck", "own", spec={"controllerName": "kueue.x-k8s.io/multikueue"}, status=ACTIVE),
        exported(KUEUE, "AdmissionCheck", "idle", spec={"controllerName": "example.com/idle"}),
        checked_queue("working", "unshown", status=ACTIVE),
        checked_queue("broken", "lacking"),
    ).written
    checks = {
        name.split()[1]: (
            obj["spec"]["controllerName"],
            dig(json.loads(noted(obj, STATUS) or "{}"), "conditions", 0, "status"),
        )
        for name, obj in written.items()
        if obj["kind"] == "AdmissionCheck"
    }
    assert checks == {
        "own": ("gpurepro.io/stand-in", "True"),
        "unshown": ("gpurepro.io/stand-in", "True"),
        "idle": ("example.com/idle", None),
    }
    assert written["ClusterQueue working"]["spec"] == checked_queue("working", "unshown")["spec"]


def test_work_keeps_the_checks_that_it_had_passed(capture):
    train = job("train", ready=0, labels=QUEUED)
    record = workload(train, admitted="01")
    record["status"]["admissionChecks"] = [{"name": "a", "state": "Ready"}, {"name": "b", "state": "Pending"}]
    assert noted(capture(train, record).written["Job train"], "gpurepro.io/passed-checks") == "a"


def test_work_that_runs_has_passed_its_queues_checks_though_the_dump_lacks_its_workload(capture):
    queues = (
        checked_queue("team", "budget", status=ACTIVE),
        exported(KUEUE, "LocalQueue", "team", spec={"clusterQueue": "team"}),
    )
    written = capture(*queues, job("runs", labels=QUEUED), job("waits", ready=0, labels=QUEUED)).written
    assert [noted(written[f"Job {name}"], "gpurepro.io/passed-checks") for name in ("runs", "waits")] == [
        "budget",
        None,
    ]


def test_a_hold_and_a_lowered_quota_come_after_the_work_that_ran(capture):
    def quota(name, used):
        return exported("v1", "ResourceQuota", name, spec={"hard": {"pods": "2"}}, status={"used": {"pods": used}})

    queues = (
        exported(KUEUE, "ClusterQueue", each.lower(), spec={"stopPolicy": each}) for each in ("Hold", "HoldAndDrain")
    )
    written = capture(job("train"), quota("full", "2"), quota("lowered", "3"), *queues).written
    late = {name: noted(obj, LATE) for name, obj in written.items() if noted(obj, LATE)}
    assert late == {"ResourceQuota lowered": "spec.hard", "ClusterQueue hold": "spec.stopPolicy"}


def claim(phase, annotations=None, **spec):
    spec = {"storageClassName": "fast", **spec}
    return exported(
        "v1", "PersistentVolumeClaim", "data", spec=spec, status={"phase": phase}, metadata={"annotations": annotations}
    )


@pytest.mark.parametrize(
    ("given", "mode", "state"),
    [
        (claim("Bound"), "Immediate", None),
        (claim("Pending"), "Immediate", "waiting"),
        (claim("Pending"), "WaitForFirstConsumer", None),
        (claim("Pending", {"volume.kubernetes.io/selected-node": "a"}), "WaitForFirstConsumer", "waiting"),
    ],
)
def test_a_claim_stays_unbound_unless_it_only_waited_for_its_pod(capture, given, mode, state):
    storage = exported("storage.k8s.io/v1", "StorageClass", "fast", provisioner="a.example", volumeBindingMode=mode)
    written = capture(job("train", MOUNTING, ready=0), given, storage).written
    assert noted(written["PersistentVolumeClaim data"], STATE) == state
    assert written["Job train"]["spec"]["template"]["spec"]["volumes"] == MOUNTING["volumes"][:1]


def test_a_claim_that_was_bound_does_not_come_to_wait_for_a_class_that_never_was(capture):
    captured = capture(job("train", MOUNTING), claim("Bound", volumeName="by-hand"), listed=["StorageClass"])
    assert (captured.missing, captured.written["PersistentVolumeClaim data"]["spec"]) == (set(), {})


def test_a_volume_stays_tied_to_its_nodes_and_loses_its_source(capture):
    tie = {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}]}
    }
    volume = exported("v1", "PersistentVolume", "disk", spec={"nodeAffinity": tie, "nfs": {"server": "hunter2"}})
    captured = capture(
        job("train", MOUNTING), claim("Bound", volumeName="disk"), volume, node("a", labels={"zone": "b"})
    )
    assert captured.written["PersistentVolume disk"]["spec"]["nodeAffinity"] == tie
    assert captured.written["PersistentVolumeClaim data"]["spec"]["volumeName"] == "disk"
    assert (captured.stack.nodes[0].labels, "hunter2" in captured.text) == ({"zone": "b"}, False)


def test_a_budget_stays_with_the_labels_that_it_selects(capture):
    spec = {"minAvailable": "50%", "selector": {"matchLabels": {"tier": "a"}}}
    written = capture(
        pod("p", labels={"tier": "a"}), exported("policy/v1", "PodDisruptionBudget", "b", spec=spec)
    ).written
    assert (written["PodDisruptionBudget b"]["spec"], written["Pod p"]["metadata"]["labels"]) == (spec, {"tier": "a"})


def test_nodes_are_named_as_the_replay_will_have_them(capture):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["second"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    captured = capture(
        node("first", H100), node("second", H100), pod("p", pod_spec(nodeName="second", affinity=affinity))
    )
    assert noted(captured.written["Pod p"], NODES) == "h100-1"
    assert json.dumps(captured.written["Pod p"]["spec"]["affinity"]) == json.dumps(affinity).replace("second", "h100-1")


def test_no_node_comes_by_a_label_that_is_selected_and_that_it_lacked(capture):
    by_name, by_model = (
        {key: value} for key, value in (("kubernetes.io/hostname", "h100-0"), (f"{GPU}.present", "true"))
    )
    [pool] = capture(node("a", H100), job("train", pod_spec(nodeSelector=by_name))).stack.nodes
    assert (pool.name, pool.gpu) == ("h100-p2", "H100")
    [pool] = capture(node("a", H100), job("train", pod_spec(nodeSelector=by_model))).stack.nodes
    assert (pool.gpu, pool.resources[GPU]) == (None, "8")


def test_what_system_pods_took_is_gone_only_if_a_pod_waits_for_a_node(capture):
    machine = node("a"), pod("agent", pod_spec(0, cpu="690m", nodeName="a"), namespace="kube-system")
    for mine, cpu in ((pod("p", pod_spec(nodeName="a")), "95690m"), (pod("p", phase="Pending"), "95000m")):
        assert capture(*machine, mine).stack.nodes[0].resources["cpu"] == cpu


def template(expression="device.attributes['gpu.nvidia.com'].rack == 'r 1'"):
    asked = {"deviceClassName": "gpu.nvidia.com", "count": 2, "selectors": [{"cel": {"expression": expression}}]}
    return exported(
        DRA, "ResourceClaimTemplate", "two", spec={"spec": {"devices": {"requests": [{"name": "g", "exactly": asked}]}}}
    )


def slice_of(name, count, generation=2, wrap=lambda fields: fields):
    def device(index):
        attributes = {"type": {"string": "gpu"}, "rack": {"string": "r 1"}, "uuid": {"string": f"GPU-{name}-{index}"}}
        return {"name": f"gpu-{index}", **wrap({"attributes": attributes, "capacity": {"memory": {"value": "80Gi"}}})}

    pool = {"name": name, "generation": generation}
    spec = {"driver": "gpu.nvidia.com", "nodeName": name, "pool": pool, "devices": list(map(device, range(count)))}
    return exported(DRA, "ResourceSlice", f"{name}-{generation}", spec=spec)


def test_slices_become_a_pools_devices_with_the_attributes_that_are_asked_about(capture):
    slices = slice_of("a", 8), slice_of("a", 3, generation=1), slice_of("b", 8, wrap=lambda fields: {"basic": fields})
    gpus = exported(DRA, "DeviceClass", "gpu.nvidia.com", spec={"config": [{"opaque": {"parameters": "hunter2"}}]})
    captured = capture(node("a"), node("b"), *slices, gpus, template(), job("train", CLAIMING))
    [pool] = captured.stack.nodes
    [devices] = pool.devices
    assert (pool.count, devices.count, set(devices.attributes), devices.capacity) == (
        2,
        8,
        {"type", "rack"},
        {"memory": "80Gi"},
    )
    assert captured.written["ResourceClaimTemplate two"]["spec"] == template()["spec"]
    assert captured.written["DeviceClass gpu.nvidia.com"]["spec"] == {}
    assert list(captured.assumed) == ["kubernetes 1.34.3"]


def test_without_slices_work_runs_without_its_devices_and_that_is_assumed(capture):
    captured = capture(node("a"), template(), job("train", CLAIMING))
    assert list(captured.written) == ["Job train"]
    assert "without its devices" in captured.assumed["ResourceClaimTemplate ml/two"]


@pytest.mark.parametrize(
    "expression", ["device.driver == 'a' // hunter2", "device.driver == 'u:hunter2@host'", "hunter2"]
)
def test_a_selector_of_devices_holds_no_free_text(capture, expression):
    captured = capture(node("a"), slice_of("a", 1), template(expression), job("train", CLAIMING))
    assert "hunter2" not in captured.text
    assert "was dropped" in captured.assumed["ResourceClaimTemplate ml/two"]
