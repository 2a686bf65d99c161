"""`diagnose --prove`, end to end."""

import json

import pytest

from commands import gpurepro
from gpurepro.addons.kueue import QUEUE_LABEL
from gpurepro.addons.kueue.component import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE
from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.causes.selectors import labels_of
from gpurepro.model.builders import GPU, REAL_NODE_LABEL, deployment, job, pod
from gpurepro.model.kinds import CLAIM, NODE, RESOURCE_CLAIM_TEMPLATE, RESOURCE_QUOTA
from gpurepro.objects import merged
from gpurepro.replay import OwnManifests, prepare, replay
from gpurepro.stack import Stack
from gpurepro.stack.captured import STATE


def proofs(done):
    assert done.returncode == 0, done.stderr
    return {each["name"]: (each["cause"], each["proved"], each["proof"]) for each in json.loads(done.stdout)["causes"]}


def test_a_pasted_error_starts_no_cluster(tmp_path):
    (tmp_path / "ticket.txt").write_text("0/3 nodes are available: 3 node(s) had untolerated taint {gpu: true}.\n")
    done = gpurepro("diagnose", "ticket.txt", "--prove", "--json", cwd=tmp_path)
    [(cause, proved, proof)] = proofs(done).values()
    assert (cause, proved) == ("node-taint", None)
    assert "does not hold its manifest" in proof
    assert "Backend" not in done.stderr


def test_a_cause_stands_when_no_copy_can_be_made(tmp_path):
    resources = {"cpu": "8", "pods": "110"}
    status = {"allocatable": resources, "nodeInfo": {"kubeletVersion": "v1.34.3"}}
    node = NODE.new(
        "a", spec={"unschedulable": True}, status=status | {"conditions": [{"type": "Ready", "status": "True"}]}
    )
    unscheduled = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    waiting = pod("p") | {"status": {"phase": "Pending", "conditions": [unscheduled]}}
    (tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [node, waiting]}))
    empty = {"GPUREPRO_CACHE": str(tmp_path / "cache")}
    done = gpurepro("diagnose", "dump.json", "--prove", "--offline", "--json", cwd=tmp_path, env=empty)
    cause, proved, proof = proofs(done)["p"]
    assert (cause, proved) == ("node-taint", None)
    assert "no copy could be made" in proof


@pytest.mark.long
def test_each_fix_is_proved_by_itself_and_the_cluster_is_left_alone(tmp_path):
    def on(pool, gpus):
        return {"gpus": gpus, "node_selector": {"pool": pool}}

    def later(obj):
        return merged(obj, {"metadata": {"annotations": {STATE: "waiting"}}})

    quota = {"name": "any", "resources": [{"name": GPU, "nominalQuota": 8}]}
    groups = [{"coveredResources": [GPU], "flavors": [quota]}]
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
        "storageClassName": "fast",
    }
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "weights"}}]
    objects = [
        FLAVOR.new("any"),
        CLUSTER_QUEUE.new("team", spec={"namespaceSelector": {}, "resourceGroups": groups}),
        LOCAL_QUEUE.new("team", spec={"clusterQueue": "team"}),
        RESOURCE_QUOTA.new("none", "later", spec={"hard": {f"requests.{GPU}": "0"}}),
        CLAIM.new("weights", spec=claim),
        job("holder", labels={QUEUE_LABEL: "team"}, **on("open", 8)),
        later(job("behind", labels={QUEUE_LABEL: "team"}, **on("open", 8))),
        deployment("cordoned", **on("closed", 1)),
        merged(deployment("mounting"), {"spec": {"template": {"spec": {"volumes": volumes}}}}),
        # Its own fix is not enough. With that of `cordoned` left in place, it would seem to be.
        job("twice-stuck", namespace="later", **on("closed", 1)),
    ]
    pools = [{"name": "open", "count": 2}, {"name": "closed", "cordoned": True}]
    stack = {
        "kubernetes": "1.34.3",
        "addons": {"kueue": {"version": "0.19.1", "quickStart": True}},
        "nodes": [pool | {"gpu": "A100", "labels": {"pool": pool["name"]}} for pool in pools],
        "missing": [{"kind": "StorageClass", "name": "fast"}],
    }
    with replay(prepare(Stack.model_validate(stack), KwokBackend, Artifacts(), OwnManifests(objects))) as live:
        before = live.cluster.census()
        done = gpurepro("diagnose", "--kubeconfig", str(live.cluster.kubeconfig), "--prove", "--json", cwd=tmp_path)
        changed = live.cluster.census().changed_since(before, {})
    found = proofs(done)
    assert {name: each[:2] for name, each in found.items()} == {
        "behind": ("quota-in-use", True),
        "cordoned": ("node-taint", True),
        "mounting": ("volume", True),
        "twice-stuck": ("namespace-quota", False),
    }
    assert "node-taint" in found["twice-stuck"][2]
    assert done.stderr.index("default/cordoned") < done.stderr.index("later/twice-stuck")
    assert [each for each in changed if REAL_NODE_LABEL.keys().isdisjoint(labels_of(each))] == []  # its kubelet reports


@pytest.mark.long
def test_a_claim_for_too_many_devices_is_proved_with_fewer(tmp_path):
    request = {"name": "gpu", "exactly": {"deviceClassName": "gpu.nvidia.com", "count": 9}}
    template = RESOURCE_CLAIM_TEMPLATE.new("nine", spec={"spec": {"devices": {"requests": [request]}}})
    claims = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "nine"}]}
    train = merged(job("train"), {"spec": {"template": {"spec": claims}}})
    objects = [template, train, job("zero", node_selector={"pool": "none"})]
    stack = Stack.model_validate({"kubernetes": "1.34.3", "nodes": [{"name": "h100", "gpu": "H100", "dra": True}]})
    with replay(prepare(stack, KwokBackend, Artifacts(), OwnManifests(objects))) as live:
        done = gpurepro("diagnose", "--kubeconfig", live.cluster.kubeconfig, "--prove", "--json", cwd=tmp_path)
    assert {name: each[:2] for name, each in proofs(done).items()} == {
        "train": ("device-claim", True),
        "zero": ("node-selector", True),
    }
    assert "made again" not in done.stderr
