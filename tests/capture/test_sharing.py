"""A capture holds no secret, and survives any dump."""

import copy
import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commands import gpurepro
from exported import KUEUE, QUEUED, deployment, exported, job, node, pod, pod_spec, workload

SECRET = "hunter2-hunter2"


def leaky_spec():
    spec = pod_spec(volumes=[{"name": "v", "csi": {"volumeAttributes": {"key": SECRET}}}], fieldOfTheFuture=SECRET)
    spec["containers"][0] |= {
        "env": [{"name": "TOKEN", "value": SECRET}],
        "command": [SECRET],
        "args": [SECRET],
        "readinessProbe": {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": SECRET}]}},
        "lifecycle": {"postStart": {"exec": {"command": [SECRET]}}},
    }
    return spec | {"initContainers": spec["containers"]}


def test_no_secret_reaches_the_folder(capture):
    noted = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET, "example.com/url": SECRET}}
    template = {"metadata": noted, "spec": leaky_spec()}
    group = {"leaderWorkerTemplate": {"leaderTemplate": template, "workerTemplate": template}}
    config = f"# {SECRET}\napiVersion: config.{KUEUE}\nkind: Configuration\nmultiKueue: {{exec: {SECRET}}}\n"
    captured = capture(
        job("train", spec={"template": template}, metadata=noted, status={"message": SECRET}),
        pod("notebook", leaky_spec(), metadata=noted),
        deployment("serve", leaky_spec()),
        exported("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "vllm", spec=group),
        workload(exported("ray.io/v1", "RayJob", "tune"), (1, leaky_spec())),
        exported(KUEUE, "ClusterQueue", "team", metadata=noted),
        exported("v1", "Namespace", "ml", metadata=noted),
        exported("v1", "Secret", "token", type="Opaque", stringData={"token": SECRET}),
        exported("v1", "ConfigMap", "app", data={"token": SECRET}),
        exported("v1", "ConfigMap", "kueue-manager-config", data={"controller_manager_config.yaml": config}),
        exported("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "m", webhooks=[{"name": SECRET}]),
        node("a", metadata=noted),
        f"With the password {SECRET} we run LWS 0.7.0.",
    )
    assert len(captured.objects) == 7
    assert captured.stack.addons["kueue"].config_file
    assert SECRET not in captured.text
    assert "1 ConfigMap, 1 MutatingWebhookConfiguration, 1 Secret" in captured.text


def test_odd_names_reach_neither_the_terminal_nor_a_path(tmp_path):
    odd = "../x\x1b]0;title\x07\nschema: 2"
    objects = [job(odd), pod("p", owner=exported("a.io/v1", odd, odd)), exported("v1", odd, "x")]
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": objects}, indent=1))
    done = gpurepro("capture", "dump.json", "--out", "my capture", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "stands in for" in done.stdout
    assert not {"\x1b", "\x07"} & set(done.stdout)
    assert "\nschema" not in done.stdout
    assert shlex.split(done.stdout.splitlines()[-1])[-2:] == ["--stack", "my capture/stack.yaml"]
    written = {str(file.relative_to(tmp_path)) for file in tmp_path.rglob("[!.]*.*")} - {"dump.json"}
    assert written == {f"my capture/{name}" for name in ("stack.yaml", "workloads.yaml", "README.txt")}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["hello.txt"], "hello.txt: nothing to capture"), ([], "either"), (["hello.txt", "--kubeconfig", "k"], "either")],
)
def test_bad_input_writes_nothing(tmp_path, arguments, complaint):
    (tmp_path / "hello.txt").write_text("Hello, it does not work.")
    done = gpurepro("capture", *arguments, "--out", "out", cwd=tmp_path)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "out").exists()


def _sound_objects():
    train = job("train", pod_spec(nodeSelector={"a": "b"}, tolerations=[{"key": "k"}]), labels=QUEUED)
    group = {"replicas": 1, "leaderWorkerTemplate": {"size": 2, "workerTemplate": {"spec": pod_spec()}}}
    return [
        train,
        workload(train, admitted="01"),
        pod("train-x", owner=train),
        workload(exported("ray.io/v1", "RayJob", "tune"), (1, pod_spec(0, cpu="1")), (2, pod_spec(8))),
        deployment("serve", pod_spec()),
        exported("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "vllm", spec=group),
        node("a", "Tesla-T4", spec={"taints": [{"key": "k", "value": "v", "effect": "NoSchedule"}]}),
    ]


def _places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from _places(inner)


SPOILS = [None, "***HIDDEN***", "", -1, 1.5, True, [], ["x"], [{}], {}, {"x": 1}, "a\n# b: \x1b"]


@settings(max_examples=150)
@given(st.randoms(use_true_random=False))
def test_a_spoiled_dump_still_gives_a_folder_that_loads(capture, random):
    objects = json.loads(json.dumps(_sound_objects()))
    for parent, key in random.sample(list(_places(objects)), 12):
        parent[key] = copy.deepcopy(random.choice(SPOILS))
    assert capture(node("sound"), *(each for each in objects if isinstance(each, dict))).stack.nodes
