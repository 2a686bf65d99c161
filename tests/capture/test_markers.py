"""Markers in every place that can hold free text, of which none may come out."""

import json

import pytest
import yaml

from commands import gpurepro
from exported import KUEUE, deployment, exported, job, node, pod, pod_spec, workload
from gpurepro.addons.yunikorn.capture import allowed as yunikorn
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing import pods
from gpurepro.capturing.rules import Annotations, Entries, Json, Where

RULES = Rulebook()

# The first fits no field that is kept. The second is a valid label value.
FREE_TEXT = "token=MARKER 1"
IN_A_LABEL = "MARKER-2"
IMAGE = "robot:marker-3@registry.example/ml/train:1"
TASK_GROUPS = "yunikorn.apache.org/task-groups"


def planted(rule, depth=0):
    """A value with every field that the rule knows, with a marker as each one's value and as one more key."""
    if isinstance(rule, Json):
        return json.dumps(planted(rule.content, depth))
    if isinstance(rule, Where):
        return planted(rule.content, depth)
    if isinstance(rule, Annotations):
        return metadata()["annotations"]
    if isinstance(rule, list):
        return [planted(rule[0], depth + 1)]
    if isinstance(rule, Entries):
        return {"Master": planted(rule.values, depth + 1), FREE_TEXT: "1"}
    if isinstance(rule, dict) and depth < 24:
        return {key: planted(inner, depth + 1) for key, inner in rule.items()} | {FREE_TEXT: 1, "extra": IN_A_LABEL}
    return FREE_TEXT


def metadata():
    annotations = planted(RULES.annotations) | {"example.com/token": IN_A_LABEL}
    return {"labels": {"api-key": IN_A_LABEL, "name": IN_A_LABEL, "queue": FREE_TEXT}, "annotations": annotations}


def every_kind():
    template = {"metadata": metadata(), "spec": planted(pods.POD_SPEC)}
    template["spec"]["containers"][0] |= {"image": IMAGE, "env": [{"value": IN_A_LABEL}], "args": [IN_A_LABEL]}
    versions = {kind.group_kind: kind.api_version for kind in RULES.kinds.kinds}
    for (group, kind), fields in RULES.fields.items():
        obj = exported(versions[group, kind], kind, "ml", metadata=metadata(), **planted(fields))
        if "template" in obj.get("spec", {}) and group in ("apps", "batch"):
            obj["spec"]["template"] = template
        if "runtimeRef" in obj.get("spec", {}):
            obj["spec"]["runtimeRef"] |= {"name": "ml", "kind": "TrainingRuntime"}
            yield exported(obj["apiVersion"], kind, "shared", spec={"runtimeRef": {"name": "ml"}})
        yield obj | {"status": {"message": IN_A_LABEL}, "description": IN_A_LABEL}
    ephemeral = {"volumeClaimTemplate": {"spec": {"storageClassName": "ml"}}}
    volumes = [{"name": "a", "persistentVolumeClaim": {"claimName": "ml"}}, {"name": "b", "ephemeral": ephemeral}]
    claims = [{"name": "a", "resourceClaimName": "ml"}, {"name": "b", "resourceClaimTemplateName": "ml"}]
    yield pod("naming", pod_spec(volumes=volumes, resourceClaims=claims))
    attributes = {"uuid": {"string": IN_A_LABEL}, "type": {"string": FREE_TEXT}, FREE_TEXT: {"int": 1}}
    devices = [{"name": IN_A_LABEL, "attributes": attributes}, {"capacity": {FREE_TEXT: {"value": FREE_TEXT}}}]
    published = {"driver": "gpu.nvidia.com", "nodeName": FREE_TEXT, "devices": devices}
    yield exported("resource.k8s.io/v1", "ResourceSlice", "slice", spec=published)
    yield pod("odd-owner", template["spec"], owner=exported("a.io/v1", FREE_TEXT, FREE_TEXT), metadata=metadata())
    yield workload(exported("ray.io/v1", "RayJob", "tune"), (1, template["spec"]), spec={"queueName": FREE_TEXT})
    yield node(
        FREE_TEXT, "Tesla-T4", metadata=metadata(), spec={"providerID": IN_A_LABEL, "taints": [planted(pods.TAINT)]}
    )
    yield exported("v1", FREE_TEXT, "x", spec=pod_spec())
    stored = {"storedVersions": [FREE_TEXT]}
    yield exported("apiextensions.k8s.io/v1", "CustomResourceDefinition", "workloads.kueue.x-k8s.io", status=stored)
    flags = [
        f"--token={IN_A_LABEL}",
        f"--feature-gates=A1={IN_A_LABEL},{IN_A_LABEL}=true",
        f"--runtime-config={IN_A_LABEL}",
    ]
    yield pod("api", {"containers": [{"name": "kube-apiserver", "command": flags}]}, namespace="kube-system")


def every_add_on():
    for component in RULES.kinds.components:
        name = component.name
        if not (own := RULES.by_name[name].controller) or not (component.images and component.install):
            continue
        group = KUEUE if name == "kueue" else f"{name}.x-k8s.io/v1alpha1"
        config = planted(own.configuration or {}) | {"apiVersion": f"config.{group}", "kind": "Configuration"}
        data = {"controller_manager_config.yaml": f"# {IN_A_LABEL}\n{yaml.safe_dump(config)}", "other": IN_A_LABEL}
        yield exported("v1", "ConfigMap", name, data=data)
        yield deployment(f"{name}-controller-manager", pod_spec(0, f"u:marker@r.example/{name}:{IN_A_LABEL}"))
        release = {
            "chart": {"spec": {"chart": component.traces.chart or name}},
            "values": planted(own.helm_values or {}),
        }
        yield exported("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=release)
    queues = f"# {IN_A_LABEL}\n{yaml.safe_dump(planted(yunikorn.QUEUES))}"
    data = planted(yunikorn.SETTINGS) | {"queues.yaml": queues, "service.placeholderImage": IMAGE}
    yield exported("v1", "ConfigMap", "yunikorn-configs", data=data | {"service.clusterId": IN_A_LABEL})
    yield deployment("yunikorn-scheduler", pod_spec(0, "apache/yunikorn:scheduler-1.5.2"))


def test_no_marker_reaches_the_folder_or_the_terminal(tmp_path):
    (tmp_path / "dump.json").write_text(
        json.dumps({"kind": "List", "items": [*every_kind(), *every_add_on()]}, indent=1)
    )
    (tmp_path / "mail.txt").write_text(f"Our password is {IN_A_LABEL}, on Kubernetes 1.31 with {IN_A_LABEL}.")
    (tmp_path / "broken.yaml").write_text(f"apiVersion: v1\nkind: Pod\nspec:\n  a: *{IN_A_LABEL}\n  b: [{IN_A_LABEL}\n")
    done = gpurepro("capture", ".", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    written = {file.name: file.read_text() for file in (tmp_path / "out").iterdir()}
    for name, text in (written | {"output": done.stdout + done.stderr}).items():
        assert [line for line in text.splitlines() if "marker" in line.lower()] == [], name
    replayed = {obj["kind"] for name in ("queues.yaml", "workloads.yaml") for obj in yaml.safe_load_all(written[name])}
    assert replayed == {kind for _, kind in RULES.fields} - {"PersistentVolume"}
    addons = yaml.safe_load(written["stack.yaml"])["addons"]
    assert addons["yunikorn"]["config"]["service.placeholderImage"] == "registry.example/ml/train:1"
    assert "partitions" in addons["yunikorn"]["config"]["queues.yaml"]
    assert "waitForPodsReady" in addons["kueue"]["helm"]["values"]["managerConfig"]["controllerManagerConfigYaml"]
    assert "Guessed from ./mail.txt:1: kubernetes 1.31\n" in done.stdout


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("registry.example:5000/a_b/c:1.0", "registry.example:5000/a_b/c:1.0"),
        (f"u:p@r.example/a@sha256:{'0' * 64}", f"r.example/a@sha256:{'0' * 64}"),
        ("https://u:p/w@rd@r.example/a", "r.example/a"),
        ("r.example/a?token=x", "unknown"),
    ],
)
def test_an_image_is_its_reference_alone(given, kept):
    assert pods.image(given) == kept


def test_a_label_stays_only_if_something_selects_it_or_an_add_on_reads_it(capture):
    apart = {"labelSelector": {"matchExpressions": [{"key": "tier", "operator": "Exists"}]}, "topologyKey": "rack"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    labels = {"tier": "a", "app": "other", "cost-centre": "7", "queue": "q", "kueue.x-k8s.io/queue-name": "team"}
    captured = capture(
        job("train", pod_spec(affinity=affinity), labels=labels),
        deployment("serve", pod_spec()),
        exported(KUEUE, "ClusterQueue", "team", spec={"namespaceSelector": {"matchLabels": {"team": "ml"}}}),
        exported("v1", "Namespace", "ml", labels={"team": "ml", "owner": "finance"}),
        node("a", labels={"rack": "1", "spec": "x"}),
    )
    assert captured.of_kind("Job")["train"]["metadata"]["labels"] == {"tier": "a", "kueue.x-k8s.io/queue-name": "team"}
    assert captured.of_kind("Deployment")["serve"]["spec"]["template"]["metadata"]["labels"] == {"app": "serve"}
    assert captured.of_kind("Namespace")["ml"]["metadata"]["labels"] == {"team": "ml"}
    assert captured.stack.nodes[0].labels == {"rack": "1"}


def test_yunikorn_keeps_what_it_schedules_by(capture):
    group = {"name": "w", "minMember": 2, "minResource": {"cpu": "1"}, "nodeSelector": {"rack": "1"}}
    noted = json.dumps([group | {"labels": {"key": IN_A_LABEL}, "annotations": {"key": IN_A_LABEL}}])
    root = {"name": "root", "submitacl": "ann,bo admins", "properties": {"application.sort.policy": "fifo"}}
    root |= {"queues": [{"name": "a", "resources": {"max": {"nvidia.com/gpu": 8}}}]}
    queues = {
        "partitions": [{"name": "default", "queues": [root], "placementrules": [{"name": "tag", "value": "namespace"}]}]
    }
    data = {
        "service.policyGroup": "ours",
        "ours.yaml": yaml.safe_dump(queues).replace("fifo", f"fifo\n      key: {IN_A_LABEL}"),
    }
    captured = capture(
        pod("p", labels={"queue": "root.a"}, metadata={"annotations": {TASK_GROUPS: noted}}),
        deployment("yunikorn-scheduler", pod_spec(0, "apache/yunikorn:scheduler-1.5.2")),
        exported("v1", "ConfigMap", "yunikorn-configs", data=data),
        node("a", labels={"rack": "1"}),
    )
    kept = captured.of_kind("Pod")["p"]["metadata"]
    assert (json.loads(kept["annotations"][TASK_GROUPS]), kept["labels"]) == ([group], {"queue": "root.a"})
    assert yaml.safe_load(captured.stack.addons["yunikorn"].config["queues.yaml"]) == queues
    assert captured.stack.nodes[0].labels == {"rack": "1"}
    assert list(captured.assumed) == ["kubernetes 1.34.3"]
