"""`capture --shrink`."""

import json

import pytest

from commands import gpurepro
from exported import GPU, KUEUE, QUEUED, deployment, exported, job, node, pod, pod_spec, workload
from gpurepro.causes.records import Subject
from gpurepro.errors import BadInput
from gpurepro.objects import merged

H100 = "NVIDIA-H100-80GB-HBM3"
WHOLE = ["Node", "Pod", "ResourceQuota", "LimitRange", "Workload", "ClusterQueue", "LocalQueue", "ResourceFlavor"]
TRAIN = Subject("Job", "ml", "train")


def running(name, gpus, on, **options):
    owner = job(name, pod_spec(gpus), **options)
    return owner, pod(f"{name}-x", pod_spec(gpus, nodeName=on), owner=owner, namespace=owner["metadata"]["namespace"])


def pending(spec):
    owner = job("train", spec, ready=0)
    return owner, pod("train-x", spec, "Pending", owner=owner)


def fleet(count, gpus_taken):
    return [each for at in range(count) for each in (node(f"n{at}", H100), *running(f"j{at}", gpus_taken, f"n{at}"))]


def size(captured):
    return sorted(each["kind"] for each in captured.objects), sum(pool.count for pool in captured.stack.nodes)


@pytest.mark.parametrize(("taken", "nodes"), [(6, 2), (7, 4)])
def test_fragmentation_keeps_as_many_nodes_as_have_enough_in_all(capture, taken, nodes):
    captured = capture(*fleet(12, taken), *pending(pod_spec(4)), listed=WHOLE, shrink_to=TRAIN)
    assert size(captured) == (["Job"] * (nodes + 1), nodes)
    assert "needs for its cause, fragmentation" in captured.text
    assert "the rest of the cluster" in captured.assumed


def test_a_holder_of_many_nodes_keeps_only_the_pods_on_those_that_stay(capture):
    serve = merged(deployment("serve", pod_spec(8)), {"spec": {"replicas": 9}, "status": {"readyReplicas": 9}})
    full = [
        each
        for at in range(9)
        for each in (node(f"n{at}", H100), pod(f"s{at}", pod_spec(8, nodeName=f"n{at}"), owner=serve))
    ]
    captured = capture(serve, *full, *pending(pod_spec(4)), listed=WHOLE, shrink_to=Subject("po", "ml", "train-x"))
    assert size(captured) == (["Deployment", "Job"], 1)
    assert captured.written["Deployment serve"]["spec"]["replicas"] == 1


def test_one_node_stays_and_is_one_that_suits(capture):
    machines = node("a", H100, labels={"pool": "ours"}), node("b", H100), node("c")
    stuck = job("train", pod_spec(nodeSelector={"pool": "ours"}, runtimeClassName="nvidia"), ready=0)
    captured = capture(*machines, stuck, listed=[*WHOLE, "RuntimeClass"], shrink_to=TRAIN)
    assert [(pool.count, pool.labels) for pool in captured.stack.nodes] == [(1, {"pool": "ours"})]
    assert captured.missing == {"RuntimeClass nvidia"}


def test_a_quotas_total_and_a_refusal_do_not_stand_for_the_work_that_uses_it(capture):
    def quota(name, key, most):
        return exported("v1", "ResourceQuota", name, spec={"hard": {key: most}}, status={"used": {key: "4"}})

    refusal = f'pods "train-x" is forbidden: exceeded quota: gpus, requested: requests.{GPU}=3, used: requests.{GPU}=4'
    stuck = job(
        "train",
        pod_spec(3),
        ready=0,
        status={"conditions": [{"type": "ReplicaFailure", "status": "True", "message": refusal}]},
    )
    defaults = exported(
        "v1", "LimitRange", "defaults", spec={"limits": [{"type": "Container", "default": {"cpu": "1"}}]}
    )
    quotas = quota("gpus", f"requests.{GPU}", "4"), quota("pods", "pods", "100")
    captured = capture(*fleet(4, 1), *quotas, defaults, stuck, listed=WHOLE, shrink_to=TRAIN)
    assert size(captured) == (["Job", "Job", "Job", "LimitRange", "ResourceQuota"], 2)


def test_a_holder_of_quota_brings_its_own_queue_and_namespace(capture):
    def queue(name):
        flavors = [{"name": "gpu", "resources": [{"name": GPU, "nominalQuota": 2}]}]
        spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}]}
        return exported(KUEUE, "ClusterQueue", name, spec=spec)

    holder, its_pod = running("holder", 2, "n0", labels=QUEUED, namespace="lab")
    held = merged(workload(holder, (1, pod_spec(2)), admitted="01"), {"metadata": {"namespace": "lab"}})
    assigned = {"name": "set0", "flavors": {GPU: "gpu"}, "resourceUsage": {GPU: "2"}, "count": 1}
    held["status"]["admission"] = {"clusterQueue": "shared", "podSetAssignments": [assigned]}
    stuck = job("train", ready=0, labels=QUEUED, spec={"suspend": True})
    spaces = ("ml", "lab", "idle")
    captured = capture(
        *(exported("v1", "Namespace", each) for each in spaces),
        *(exported(KUEUE, "LocalQueue", "team", namespace=each, spec={"clusterQueue": "shared"}) for each in spaces),
        *(exported(KUEUE, "ResourceFlavor", "gpu"), queue("shared"), queue("other")),
        *(*fleet(3, 1), holder, its_pod, held, stuck, workload(stuck)),
        listed=WHOLE,
        shrink_to=TRAIN,
    )
    kinds = ["ClusterQueue", "Job", "Job", "LocalQueue", "LocalQueue", "Namespace", "Namespace", "ResourceFlavor"]
    assert size(captured) == (kinds, 1)


@pytest.mark.parametrize(
    ("subject", "complaint"),
    [
        (Subject("Job", "ml", "j0"), "Job ml/j0 has no cause to keep"),
        (Subject("Job", "ml", "trian"), "did you mean 'Job/ml/train'"),
        (Subject("Pod", "kube-system", "dns"), "is not captured"),
        (Subject("Pod", "ml", "pull"), "no replay would have: image-pull"),
    ],
)
def test_a_workload_without_a_cause_that_a_capture_can_keep_is_refused(capture, subject, complaint):
    waiting = {"name": "main", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
    pulling = merged(pod("pull", pod_spec(nodeName="n0"), "Pending"), {"status": {"containerStatuses": [waiting]}})
    objects = *fleet(1, 6), *pending(pod_spec(4)), pulling, pod("dns", pod_spec(0), namespace="kube-system")
    with pytest.raises(BadInput, match=complaint):
        capture(*objects, listed=WHOLE, shrink_to=subject)
    assert "Pod ml/pull loses its cause, image-pull" in capture(*objects).text


@pytest.mark.parametrize(
    ("typed", "code"), [("jobs.batch/ml/train", 0), (" Job ml/train", 0), ("ml/train", 2), ("", 2)]
)
def test_the_workload_may_be_typed_as_kubectl_or_diagnose_has_it(tmp_path, typed, code):
    objects = [*fleet(3, 6), *pending(pod_spec(4))]
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": objects}, indent=1))
    done = gpurepro("capture", "dump.json", "--shrink", typed, "--out", "out", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "out").exists()) == (code, code == 0), done.stderr
    assert "KIND/NAMESPACE/NAME" in done.stderr if code else "nodes: 2;" in done.stdout
