"""A replay keeps what a capture shows to be wrong."""

import json

import pytest

from gpurepro.addons.kueue import QUEUE_LABEL
from gpurepro.addons.kueue.component import ADMISSION_CHECK, CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE
from gpurepro.addons.kueue.replay import PASSED_CHECKS
from gpurepro.addons.snapshots import snapshot_of
from gpurepro.dump import Event, Place
from gpurepro.errors import BadInput
from gpurepro.model import Graph
from gpurepro.model.builders import GPU, deployment, job, pod
from gpurepro.model.kinds import CLAIM, NODE, POD, SECRET
from gpurepro.objects import merged, name_of
from gpurepro.replay import load_manifests
from gpurepro.replay.as_captured import without_late_fields
from gpurepro.replay.reasons import last_word_on, reasons
from gpurepro.stack.captured import LATE, NODES, STATE, STATUS


def annotated(obj, annotations):
    return merged(obj, {"metadata": {"annotations": annotations}})


def with_pod_spec(workload, **fields):
    return merged(workload, {"spec": {"template": {"spec": fields}}})


def queue(name, annotations=None, **spec):
    quota = {"name": "any", "resources": [{"name": GPU, "nominalQuota": 8}]}
    spec |= {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": [GPU], "flavors": [quota]}]}
    return [
        annotated(CLUSTER_QUEUE.new(name, spec=spec), annotations),
        LOCAL_QUEUE.new(name, spec={"clusterQueue": name}),
    ]


def test_missing_is_by_kind_name_and_namespace(stack_of):
    stack = stack_of(missing=[{"kind": "Secret", "name": "a", "namespace": "x"}, {"kind": "secret", "name": "b"}])
    asked = [SECRET.new("a", "x"), SECRET.new("a", "y"), CLAIM.new("a", "x"), SECRET.new("b", "y")]
    assert list(map(stack.lacks, asked)) == [True, False, False, True]


def test_late_fields_are_left_out_of_a_copy():
    [stopped, plain] = queue("q", {LATE: "spec.stopPolicy, spec.no.such,metadata.name"}, stopPolicy="Hold")
    assert without_late_fields(stopped) == merged(stopped, {"spec": {"stopPolicy": None}}) != stopped
    assert without_late_fields(plain) is plain


@pytest.mark.parametrize(("key", "value"), [(STATE, "wating"), (STATUS, "{"), (STATUS, "3")])
def test_a_mistyped_annotation_is_bad_input(stack_of, key, value):
    with pytest.raises(BadInput, match=f"Job default/a: {key}: expected"):
        load_manifests(stack_of([annotated(job("a"), {key: value})]).manifests, None)


def test_a_reason_is_never_that_of_a_workload_with_a_like_name():
    train, other = (merged(job(name), {"metadata": {"uid": f"uid-{name}"}}) for name in ("train", "train-2"))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "train-2", "uid": "uid-train-2"}
    waiting = merged(pod("train-2-abcde", scheduler="volcano"), {"metadata": {"ownerReferences": [owner]}})
    events = [
        Event(kind, "Any", f"of {uid}", Place("events"), kind="Job", namespace="default", name=name, uid=uid)
        for kind, name, uid in [
            ("Normal", "train", "uid-train"),
            ("Warning", "train-2", "uid-train-2"),
            ("Warning", "train", "an-earlier-train"),
        ]
    ]
    snapshot = snapshot_of(Graph([train, other, waiting]), events)
    assert last_word_on(train, snapshot) == "of uid-train"
    assert last_word_on(other, snapshot).startswith("pod train-2-abcde is")


@pytest.mark.long
def test_what_ran_runs_where_it_did_and_what_waited_waits(stack_of, replayed):
    active = {
        "type": "Active",
        "status": "True",
        "reason": "Active",
        "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}

    def mounting(name):
        return with_pod_spec(deployment(name), volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": name}}])

    def on(pool, name, **options):
        return deployment(name, gpus=1, node_selector={"gpurepro.io/pool": pool}, **options)

    def queued(name, to):
        return job(name, gpus=1, labels={QUEUE_LABEL: to}, node_selector={"gpurepro.io/pool": "open"})

    surroundings = [
        FLAVOR.new("any"),
        annotated(
            ADMISSION_CHECK.new("budget", spec={"controllerName": "example.com/budget"}),
            {STATUS: json.dumps({"conditions": [active]})},
        ),
        *queue("checked", admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]}),
        *queue("stopped", {LATE: "spec.stopPolicy"}, stopPolicy="Hold"),
        annotated(CLAIM.new("unbound", spec=claim), {STATE: "waiting"}),
        CLAIM.new("no-class", spec=claim | {"storageClassName": "fast"}),
    ]
    ran = [
        annotated(on("cordoned", "before-the-cordon"), {NODES: "cordoned-0"}),
        annotated(on("tainted", "before-the-taint"), {NODES: "tainted-0"}),
        annotated(on("many", "placed", replicas=2), {NODES: "many-7"}),
        annotated(queued("passed", "checked"), {PASSED_CHECKS: "budget"}),
        queued("before-the-stop", "stopped"),
        with_pod_spec(mounting("supplied"), priorityClassName="unknown"),
    ]
    waited = [
        on("cordoned", "after-the-cordon"),
        on("tainted", "after-the-taint"),
        queued("not-passed", "checked"),
        queued("after-the-stop", "stopped"),
        with_pod_spec(deployment("no-priority"), priorityClassName="high"),
        *map(mounting, ("unbound", "no-class", "no-claim")),
    ]
    pools = [
        {"name": "open"},
        {"name": "many", "count": 10},
        {"name": "cordoned", "cordoned": True},
        {"name": "tainted", "taints": [{"key": "repair"}]},
    ]
    missing = {"PriorityClass": "high", "StorageClass": "fast", "PersistentVolumeClaim": "no-claim"}
    stack = stack_of(
        [*surroundings, *(annotated(each, {STATE: "waiting"}) for each in waited), *ran],
        addons={"kueue": {"version": "0.19.1", "quickStart": True}},
        nodes=[{"gpu": "A100", **pool} for pool in pools],
        missing=[{"kind": kind, "name": name} for kind, name in missing.items()],
    )
    live = replayed(stack)
    assert live.left_out() == []
    assert list(map(name_of, live.deployed.running)) == list(map(name_of, ran))
    causes = [reason.partition(":")[0] for reason in reasons(live.cluster, waited)]
    assert causes == [*["node-taint"] * 2, "admission-check", "queue-stopped", "missing-reference", *["volume"] * 3]
    api = live.cluster.api
    assert {each["spec"]["nodeName"] for each in api.list(POD, labels="app=placed")} == {"many-7"}
    assert api.get(NODE, "cordoned-0")["spec"]["unschedulable"]
