"""Each component's workloads are captured as themselves, a third party's too."""

import copy

import pytest

from exported import GPU, QUEUED, deployment, exported, job, pod, pod_spec, workload
from gpurepro.addons import registry
from gpurepro.addons.trainer.builders import train_job, training_runtime
from gpurepro.model import EACH, Component, Graph, Kind, KnownKinds, PodSet, State, WorkloadType
from gpurepro.objects import dig, merged

SECRET = "hunter2-hunter2"
SPOT = {"key": "spot", "operator": "Exists"}
TYPES = {
    each.kind.kind: (component, each)
    for component in registry.components().values()
    if component.install
    for each in component.workloads
}


def live(obj, **fields):
    return merged(merged(obj, {"metadata": {"namespace": "ml", "uid": "1", "labels": QUEUED}}), fields)


def shapes(known, obj):
    return [
        (
            each.name,
            each.count,
            each.spec.get("nodeSelector") or {},
            each.spec.get("tolerations"),
            dig(each.spec, "containers", 0, "resources", "limits", default={}),
        )
        for each in known.pod_sets(obj, Graph())
    ]


@pytest.mark.parametrize("kind", sorted(TYPES.keys() - {"TrainJob"}))
def test_admitted_work_is_as_it_was_submitted_with_its_add_on_and_without_its_values(capture, kind):
    component, known = TYPES[kind]
    submitted = live(known.sample("train"))
    admitted = copy.deepcopy(submitted)
    record = workload(
        submitted, *((each.count, each.spec) for each in known.pod_sets(submitted, Graph())), admitted="01"
    )
    for each, asked in zip(known.pod_sets(admitted, Graph()), record["spec"]["podSets"], strict=True):
        asked["name"] = each.name
        each.spec.update(nodeSelector={"flavor": "spot"}, tolerations=[*each.spec["tolerations"], SPOT])
        each.spec["schedulingGates"] = [{"name": "kueue.x-k8s.io/topology"}]
        each.spec["containers"][0]["env"] = [{"name": "TOKEN", "value": SECRET}]
    captured = capture(admitted, record, pod("train-0", owner=admitted))
    [replayed] = captured.written.values()
    assert (replayed["kind"], replayed["metadata"]["labels"]) == (kind, QUEUED)
    assert shapes(known, replayed) == shapes(known, submitted)
    assert component.name in captured.stack.addons
    assert f"{kind} ml/train" not in captured.assumed
    assert not any(each in captured.text for each in (SECRET, "schedulingGates"))


def test_what_an_operator_made_is_left_to_it(capture):
    ray_job = live(
        TYPES["RayJob"][1].sample("tune"), spec={"entrypoint": f"run --key {SECRET}", "runtimeEnvYAML": SECRET}
    )
    cluster = exported("ray.io/v1", "RayCluster", "tune-x", owner=ray_job, spec=ray_job["spec"]["rayClusterSpec"])
    operator = deployment("operator", pod_spec(0, "quay.io/kuberay/operator:v1.5.1"), namespace="ray")
    captured = capture(ray_job, cluster, job("tune", owner=ray_job), pod("head", owner=cluster), operator)
    assert list(captured.written) == ["RayJob tune"]
    assert (captured.stack.addons["kuberay"].version, captured.stack.addons["kuberay"].namespace) == ("v1.5.1", "ray")
    assert SECRET not in captured.text


def test_a_train_job_brings_its_runtime_and_job_set_and_loses_kueues_patch(capture):
    used, unused = (training_runtime(name, namespace="ml", gpus=2) for name in ("torch", "other"))
    patches = [{"manager": "example.com/mine"}, {"manager": "kueue.x-k8s.io/manager"}]
    fields = {"runtimePatches": patches, "suspend": True, "initializer": {"model": {"storageUri": SECRET}}}
    train = live(train_job("bert", runtime=used), spec=fields)
    captured = capture(train, used, unused, workload(train))
    assert list(captured.written) == ["TrainingRuntime torch", "TrainJob bert"]
    assert captured.written["TrainJob bert"]["spec"] == train_job("bert", runtime=used)["spec"] | {
        "runtimePatches": patches[:1]
    }
    [pods] = TYPES["TrainJob"][1].pod_sets(train, Graph(captured.objects))
    assert pods.spec["containers"][0]["resources"]["limits"] == {GPU: 2}
    assert {"trainer", "jobset"} <= captured.stack.addons.keys()


def test_a_runtime_that_the_dump_lacks_is_stood_in_for(capture):
    captured = capture(live(train_job("bert", runtime=training_runtime("torch"))))
    assert "TrainingRuntime torch" in captured.written
    assert "one stands in" in captured.assumed["TrainingRuntime ml/torch"]


def test_a_namesake_of_another_project_is_not_taken_for_the_operators(capture):
    theirs = live(TYPES["MPIJob"][1].sample("mpi"), apiVersion="kubeflow.org/v2beta1")
    captured = capture(theirs, pod("mpi-0", owner=theirs))
    assert (list(captured.written), "training-operator" in captured.stack.addons) == (["Job mpi"], False)


def test_work_of_a_release_that_cannot_be_installed_is_stood_in_for(capture):
    cluster = live(TYPES["RayCluster"][1].sample("old"))
    captured = capture(cluster, pod("old-0", owner=cluster), deployment("op", pod_spec(0, "kuberay/operator:v1.0.0")))
    assert (list(captured.written), "kuberay" in captured.stack.addons) == (["Job old"], False)
    assert "installs only" in captured.assumed["kuberay, at v1.0.0"]


def test_flags_that_change_what_a_controller_does_are_assumed(capture):
    def flags(*args):
        spec = pod_spec(0, "quay.io/kuberay/operator:v1.5.1")
        spec["containers"][0]["args"] = list(args)
        return capture(deployment("operator", spec)).assumed.get("kuberay's flags")

    assert flags("--batch-scheduler=volcano", "--log-level=2") == "it runs without them: --batch-scheduler"
    assert flags("--enable-batch-scheduler=false", "--watch-namespace=") is None


@pytest.fixture
def third_party(monkeypatch):
    """A component with a workload type, and no `capture`."""

    def pod_sets(sweep, _):
        roles = enumerate(sweep["spec"]["roles"])
        return [PodSet.at(sweep, ("spec", "roles", index, "pods"), role["count"]) for index, role in roles]

    known = WorkloadType(
        kind=Kind("example.com/v1", "Sweep"),
        pod_sets=pod_sets,
        state=lambda _: State.RUNNING,
        sample=dict,
        suspend=("spec", "policy", "paused"),
        counts=(("spec", "roles", EACH, "count"),),
    )
    # It borrows the name and installer of one of ours.
    component = Component(name="jobset", workloads=(known,), install=registry.components()["jobset"].install)
    monkeypatch.setattr(registry, "components", lambda: {component.name: component})
    monkeypatch.setattr(registry, "known_kinds", lambda: KnownKinds([component]))


@pytest.mark.usefixtures("third_party")
def test_a_third_partys_kind_keeps_its_shape_and_no_text_but_names(capture):
    leaky = pod_spec(2)
    leaky["containers"][0]["args"] = [SECRET]
    roles = [{"name": name, "count": 5000, "gang": True, "token": SECRET, "pods": {"spec": leaky}} for name in "ab"]
    spec = {"roles": roles, "policy": {"paused": True, "retries": 3, "pin": 482913}, "store": {"name": SECRET}}
    captured = capture(exported("example.com/v1", "Sweep", "s", spec=spec))
    pods = {"metadata": {}, "spec": pod_spec(2)}
    assert captured.written["Sweep s"]["spec"] == {
        "roles": [{"name": name, "count": 5000, "gang": True, "pods": pods} for name in "ab"],
        "policy": {"paused": True, "retries": 3},
    }
    assert "was dropped" in captured.assumed["Sweep ml/s"]
