import json

import pytest
import yaml

from gpurepro.backends.nodes import nodes_of
from gpurepro.cluster.redaction import redacted
from gpurepro.errors import BadInput
from gpurepro.model.builders import deployment, job, pod
from gpurepro.objects import merged
from gpurepro.replay import load_manifests, with_fitting_nodes
from gpurepro.stack import NodePool, default_stack
from gpurepro.versions import Version

A, B = job("a", gpus=1), deployment("b")
TWO = yaml.safe_dump_all([A, B])
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def load(tmp_path, content, name="m.yaml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_manifests([tmp_path], None)


@pytest.mark.parametrize(
    "saved",
    [
        TWO,
        "---\n# nothing\n---\n" + TWO + "---\n",
        *(f"# équipe\n{TWO}".replace("\n", "\r\n").encode(encoding) for encoding in ENCODINGS),
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [A, B]}),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [A, B]}, indent="\t"),
        json.dumps([A, B]),
    ],
    ids=["documents", "empty-documents", *ENCODINGS, "list", "json-with-tabs", "json-array"],
)
def test_manifests_read_the_same_however_they_are_kept(tmp_path, saved):
    assert load(tmp_path, saved).objects == [A, B]


def test_an_object_given_twice_is_refused_only_if_the_two_differ(tmp_path):
    assert load(tmp_path, yaml.safe_dump_all([A, B, B])).objects == [A, B]
    with pytest.raises(BadInput, match=r"z.yaml: line 1: Job default/a is given twice, .* from .*m.yaml: line 1"):
        load(tmp_path, yaml.safe_dump(job("a", gpus=2)), "z.yaml")


def test_a_generated_name_never_takes_a_given_one(tmp_path):
    unnamed = A | {"metadata": {"generateName": "a-", "namespace": "default"}}
    own = load(tmp_path, json.dumps([unnamed, job("a-0"), unnamed]))
    assert len({each["metadata"]["name"] for each in own.objects}) == 3


def test_an_exported_job_loses_what_its_cluster_added(tmp_path):
    exported = json.loads(json.dumps(A)) | {"status": {"active": 1}}
    exported["metadata"] |= {"uid": "1", "resourceVersion": "2", "managedFields": [{}]}
    exported["spec"]["selector"] = {"matchLabels": {"batch.kubernetes.io/controller-uid": "1"}}
    exported["spec"]["template"]["metadata"]["labels"] |= {"batch.kubernetes.io/controller-uid": "1", "job-name": "a"}
    assert load(tmp_path, json.dumps(exported), "m.json").objects == [A]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: b\n c: d\n", "m.yaml: line 2"),
        ("replicaCount: 2\n", "m.yaml: line 1: not a Kubernetes object"),
        (yaml.safe_dump(deployment("b", replicas="two")), "m.yaml: line 1: Deployment default/b is malformed"),
        (yaml.safe_dump(A).replace("  namespace:", "  namepsace:"), "did you mean 'namespace'"),
        ("# nothing\n", "holds no Kubernetes object"),
    ],
)
def test_a_bad_manifest_is_named(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        load(tmp_path, text)


def test_a_pod_whose_owner_is_missing_cannot_pass_for_tested(tmp_path):
    owned = pod("p")
    owned["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "a", "controller": True}]
    assert [each.what for each in load(tmp_path, json.dumps([owned])).left_out] == ["Pod default/p"]
    beside_its_owner = load(tmp_path, json.dumps([owned, A]))
    assert (beside_its_owner.objects, beside_its_owner.left_out) == ([A], [])
    owned["metadata"]["namespace"] = "elsewhere"
    assert [each.what for each in load(tmp_path, json.dumps([owned, A])).left_out] == ["Pod elsewhere/p"]


def test_derived_nodes_fit_the_requests_and_selectors(tmp_path):
    asks = {"vpc.amazonaws.com/efa": 32, "memory": "1Ti"}
    own = load(tmp_path, yaml.safe_dump(deployment("b", replicas=2, gpus=8, resources=asks, node_selector={"x": "p5"})))
    [pool] = with_fitting_nodes(default_stack(), own).nodes
    node = nodes_of(pool, Version(1, 34, 3))[0]
    assert node["metadata"]["labels"]["x"] == "p5"
    offered = {name: int(node["status"]["allocatable"][name]) for name in (*asks, "nvidia.com/gpu")}
    assert (offered["vpc.amazonaws.com/efa"], offered["nvidia.com/gpu"]) == (96, 24)
    assert offered["memory"] > 3 << 40


def counted(kind, api_version="apps/v1", name="many", **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


@pytest.mark.parametrize(
    "objects",
    [
        [counted("Job", "batch/v1", parallelism=10**6, completions=10**6)],
        [counted("CronJob", "batch/v1", jobTemplate={"spec": {"parallelism": 10**6}})],
        [counted("StatefulSet", replicas=50_001)],
        [counted("ReplicationController", "v1", replicas=50_001)],
        [counted("HorizontalPodAutoscaler", "autoscaling/v2", minReplicas=50_001)],
        [counted("LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", replicas=300, leaderWorkerTemplate={"size": 300})],
        [counted("Deployment", name=f"many-{number}", replicas=1000) for number in range(51)],
        [counted("Deployment", replicas=10**6), counted("Deployment", name="less", replicas=-(10**6))],
    ],
    ids=lambda objects: objects[0]["kind"],
)
def test_pods_past_the_limit_are_refused(tmp_path, objects):
    with pytest.raises(BadInput, match=r"more than the limit of 50,000 in all; \w+ many"):
        load(tmp_path, json.dumps(objects))


def test_pods_up_to_the_limit_are_taken(tmp_path):
    objects = [counted("Deployment", replicas=49_998), counted("Job", "batch/v1", parallelism=10**6, completions=2)]
    assert with_fitting_nodes(default_stack(), load(tmp_path, json.dumps(objects))).nodes is not None


def test_a_daemonset_counts_once_for_each_node_that_it_may_run_on(tmp_path):
    stack = default_stack().model_copy(update={"nodes": (NodePool(name="a", count=5000, labels={"pool": "a"}),)})

    def daemons(pool):
        template = {"spec": {"nodeSelector": {"pool": pool}}}
        return load(tmp_path, json.dumps([counted("DaemonSet", name=f"d{n}", template=template) for n in range(11)]))

    assert with_fitting_nodes(stack, daemons("b")) == stack
    with pytest.raises(BadInput, match="55,000 pods"):
        with_fitting_nodes(stack, daemons("a"))


@pytest.mark.parametrize("amount", ["1e999999999", "Infinity", "NaN", "-8"])
def test_an_absurd_request_is_left_for_the_cluster_to_judge(tmp_path, amount):
    own = load(tmp_path, json.dumps(deployment("b", resources={"memory": amount})))
    assert len(with_fitting_nodes(default_stack(), own).nodes) == 1


def test_resources_of_the_wrong_shape_name_their_workload(tmp_path):
    spec = {"containers": [{"resources": {"limits": ["nvidia.com/gpu: 1"]}}]}
    own = load(tmp_path, json.dumps(counted("Deployment", template={"spec": spec})))
    with pytest.raises(BadInput, match="Deployment many is malformed"):
        with_fitting_nodes(default_stack(), own)


def test_a_secrets_value_is_hidden_in_either_spelling(tmp_path):
    own = load(tmp_path, "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: aHVudGVyMjI=}}")
    token = "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJzeXN0ZW0ifQ.c2ln"
    assert redacted(f"hunter22 aHVudGVyMjI= {token}", own.secrets) == "[redacted] [redacted] [redacted]"


def test_only_a_workload_that_selects_the_real_node_may_run_there(tmp_path):
    tolerant = merged(B, {"spec": {"template": {"spec": {"tolerations": [{"operator": "Exists"}]}}}})
    loaded = load(tmp_path, yaml.safe_dump_all([tolerant, job("a", real_node=True)])).objects
    assert ["affinity" in each["spec"]["template"]["spec"] for each in loaded] == [True, False]


def test_derived_nodes_hold_what_a_pod_asks_for_as_a_whole(tmp_path):
    large = merged(pod("large"), {"spec": {"resources": {"requests": {"cpu": "200"}}}})
    [pool] = with_fitting_nodes(default_stack(), load(tmp_path, json.dumps(large))).nodes
    assert int(pool.resources["cpu"]) >= 200
