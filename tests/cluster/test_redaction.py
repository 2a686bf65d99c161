"""No value of a user's reaches evidence or a message, unless its field is listed as harmless."""

import base64
import json
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpurepro.artifacts import Artifacts
from gpurepro.cluster.evidence import save_evidence
from gpurepro.cluster.redaction import (
    redacted,
    secret_values,
    secrets_hidden,
    shown_objects,
    shown_setting,
    stack_secrets,
)
from gpurepro.errors import CommandFailed
from gpurepro.model.kinds import CRD
from gpurepro.results.folder import ResultsFolder
from gpurepro.stack import Stack

TEMPLATE = """
metadata:
  labels: {app: gateway, billing: LEAK-label, kueue.x-k8s.io/queue-name: main}
  annotations: {kueue.x-k8s.io/token: LEAK-annotation, yunikorn.apache.org/task-groups: '[{"a": {"b": "LEAK-json"}}]'}
spec:
  nodeSelector: {pool: a100}
  tolerations: [{key: dedicated, value: research}]
  futureField: {name: LEAK-future}
  volumes:
  - {name: a, csi: {driver: s3, volumeAttributes: {name: LEAK-attribute}}}
  - {name: b, flexVolume: {options: {password: LEAK-option}}}
  containers:
  - name: main
    image: robot:LEAK-image@registry.example.com/gateway:1@sha256:abc
    command: [sh, -c, "curl -u LEAK-command\\nexec serve --with LEAK-line"]
    args: [--key=LEAK-arg]
    env: [{name: TOKEN, value: LEAK-env}, {name: PIN, value: 482913}, {name: SHORT, value: Zq7}]
    resources: {limits: {nvidia.com/gpu: 1}}
    readinessProbe: {httpGet: {path: "/?key=LEAK-path", httpHeaders: [{name: X, value: Bearer LEAK-header}]}}
    lifecycle: {preStop: {exec: {command: [LEAK-hook]}}}
"""
CONFIGURATION = """apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
# LEAK-comment
integrations: {frameworks: [batch/job]}
waitForPodsReady: {timeout: 5m}
multiKueue: {origin: LEAK-origin}
"""


def new(api_version, kind, name, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}, **body}


def manifests():
    template = yaml.safe_load(TEMPLATE)
    selector = {"matchLabels": {"app": "gateway"}}
    return [
        new("apps/v1", "Deployment", "serve", spec={"replicas": 2, "selector": selector, "template": template}),
        new("kueue.x-k8s.io/v1beta2", "Workload", "job-a", spec={"podSets": [{"count": 1, "template": template}]}),
        new("ray.io/v1", "RayJob", "ray", spec={"name": "LEAK-custom", "groups": [{"template": template}]}),
        new("a.example/v1", "Store", "store", spec={"resources": {"selector": "LEAK-section"}, "LEAK-key": {}}),
        new("v1", "ConfigMap", "own", data={"token": "LEAK-map", "k.yaml": CONFIGURATION}, binaryData={"b": "LEAK-b"}),
        new("v1", "Secret", "login", stringData={"a": "LEAK-plain"}, data={"b": base64.b64encode(b"LEAK-64").decode()}),
    ]


def has_leak(text):
    return any(each in text for each in ("LEAK", "482913", "Zq7"))


class Api:
    def __init__(self, objects):
        self.objects = objects

    def request(self, *_, **__):
        return '{"gitVersion": "v1.34.3"}'

    def list(self, kind):
        if kind != CRD:
            return [obj for obj in self.objects if obj["kind"] == kind.kind]
        custom = [(obj["kind"], *obj["apiVersion"].split("/")) for obj in self.objects if "." in obj["apiVersion"]]
        return [
            new(CRD.api_version, CRD.kind, group, spec={"group": group, "names": {"kind": kind}, "versions": [version]})
            for kind, group, name in custom
            for version in [{"name": name, "served": True, "storage": True}]
        ]


def evidence_of(tmp_path, objects, *, log="", attachments=None, addons=None):
    cluster = SimpleNamespace(
        api=(api := Api(objects)),
        backend=SimpleNamespace(api=api, logs=lambda: {"kueue": log}),
        stack=Stack.model_validate({"kubernetes": "1.34.3", "addons": addons or {}}),
        artifacts=Artifacts(offline=True),
        attachments=attachments or {},
        secrets=set(),
    )
    save_evidence(cluster, ResultsFolder.begin(tmp_path), "e")
    return {path.name: path.read_text() for path in (tmp_path / "e").rglob("*") if path.is_file()}


def test_evidence_keeps_the_workloads_and_none_of_their_values(tmp_path):
    everything = json.dumps([each for each in manifests() if each["kind"] not in ("Store", "ConfigMap")])
    event = new("v1", "Event", "e", type="Warning", message="cannot use LEAK-env, or LEAK-64 and LEAK-custom")
    attachments = {"error.txt": "LEAK-arg, LEAK-header, LEAK-image", "git/a.yaml": yaml.safe_dump_all(manifests())}

    files = evidence_of(tmp_path, [*manifests(), event], log=json.dumps({"obj": everything}), attachments=attachments)

    assert [name for name, text in files.items() if has_leak(text)] == []
    assert json.loads(files["events.json"])["items"][0]["message"].startswith("cannot use [redacted], or")
    deployment = json.loads(files["objects.json"])["items"][0]["spec"]
    labels, spec = deployment["template"]["metadata"]["labels"], deployment["template"]["spec"]
    assert labels == {"app": "gateway", "billing": "[redacted]", "kueue.x-k8s.io/queue-name": "main"}
    assert (deployment["replicas"], spec["nodeSelector"]) == (2, {"pool": "a100"})
    assert spec["tolerations"] == [{"key": "dedicated", "value": "research"}]
    assert spec["containers"] == [
        {
            "name": "main",
            "image": "registry.example.com/gateway:1@sha256:abc",
            "env": [{"name": "TOKEN"}, {"name": "PIN"}, {"name": "SHORT"}],
            "resources": {"limits": {"nvidia.com/gpu": 1}},
        }
    ]


def test_a_configuration_keeps_the_settings_that_diagnose_reads():
    kept = yaml.safe_load(shown_objects(manifests())[4]["data"]["k.yaml"])
    assert kept == yaml.safe_load(CONFIGURATION) | {"multiKueue": {"origin": "[redacted]"}}


def test_a_status_loses_what_it_copied_from_the_spec():
    copies = {"containerStatuses": [{"image": "a:LEAK@host/x"}], "podSetUpdates": [{"annotations": {"a": "LEAK"}}]}
    [pod] = shown_objects([new("v1", "Pod", "p", status={"phase": "Running", **copies})])
    assert (pod["status"]["phase"], has_leak(json.dumps(pod))) == ("Running", False)


def test_a_selected_key_shows_other_values_only_on_nodes():
    others = [new("v1", kind, "n") for kind in ("Node", "Pod")]
    for each in others:
        each["metadata"]["labels"] = {"pool": "h100"}
    shown = shown_objects([*others, *manifests()])
    assert [each["metadata"]["labels"]["pool"] for each in shown[:2]] == ["h100", "[redacted]"]


def test_an_addons_values_and_files_are_secrets_too(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIGURATION)
    (tmp_path / "own.yaml").write_text(yaml.safe_dump(manifests()[0]))
    values = {"podAnnotations": {"a": "LEAK-helm"}, "pin": 482913, "image": {"repository": "u:LEAK-login@host/lws"}}
    addons = {
        "lws": {"version": "0.10.0", "helm": {"values": values}, "config": {"webhook": {"certDir": "LEAK-config"}}},
        "kueue": {"version": "0.19.1", "configFile": tmp_path / "config.yaml", "manifests": tmp_path / "own.yaml"},
    }
    log = "LEAK-helm 482913 LEAK-login LEAK-config LEAK-origin LEAK-arg batch/job 5m"
    assert evidence_of(tmp_path / "out", [], log=log, addons=addons)["kueue.log"] == "[redacted] " * 6 + "batch/job 5m"


def test_a_configuration_inside_helms_values_is_read_as_one():
    helm = {"values": {"managerConfig": {"controllerManagerConfigYaml": CONFIGURATION}}}
    stack = Stack.model_validate({"kubernetes": "1.34.3", "addons": {"kueue": {"version": "0.19.1", "helm": helm}}})
    assert redacted("batch/job LEAK-origin", stack_secrets(stack, Artifacts())) == "batch/job [redacted]"


@pytest.mark.parametrize(
    ("path", "value", "shown"),
    [
        ("kueue.config.waitForPodsReady.timeout", "1h30m", True),
        ("kueue.config.webhook.port", 9443, True),
        ("kueue.config.waitForPodsReady.token", "abc", False),
        ("lws.helm.values.auth.name", "abc", False),
    ],
)
def test_a_setting_is_shown_only_if_it_is_listed(path, value, shown):
    assert shown_setting(path, value) == (value if shown else "[redacted]")


@pytest.mark.parametrize(
    "value",
    [
        'core.PodTemplateSpec{Spec:core.PodSpec{Env:[]core.EnvVar{core.EnvVar{Name:"A", Value:"LEAK"}}}}',
        '{"labels":{"a":"LEAK"},"Spec":{"Containers":[{"Env":[{"Name":"A","Value":"LEAK"}]}]}}',
        'map[string]string{"a":"LEAK"}',
        '[]core.Container{core.Container{Args:[]string{"LEAK"}}}',
        '["LEAK"]',
    ],
)
def test_a_refusal_loses_the_object_that_it_quotes_and_keeps_its_cause(value):
    refusal = (
        'Job.batch "a" is invalid: [spec.template: Invalid value: {0}: field is immutable, spec.b: Invalid value: {0}'
    )
    assert redacted(refusal.format(value), set()) == refusal.format("[redacted]")
    assert not has_leak(redacted(json.dumps({"error": refusal.format(value)}), set()))


def test_a_cause_that_begins_with_a_kind_is_kept_too():
    refusal = 'spec.runtimeRef: Invalid value: {}: Runtime.example.com "a" not found'
    assert redacted(refusal.format('{"name":"LEAK"}'), set()) == refusal.format("[redacted]")


@pytest.mark.parametrize(
    "diff",
    [
        '\xa0\xa0core.PodSpec{\n\xa0\xa0\tEnv: {\n-\xa0\tValue: strings.Join({"LE", "AK"}),\n+\xa0\t"LEAK",\n\xa0\xa0}',
        '@@ -9,7 +9,7 @@\n    "Env": [\n-     "Value": "LEAK"\n+     "Value": "LEAK"\n@@ -30 +30 @@\n "LEAK"',
    ],
)
def test_a_refusal_loses_its_diff(diff):
    lead = "spec: Forbidden: pod updates may not change fields other than `spec.containers[*].image`\n"
    assert redacted(f"{lead}{diff}\nnext line", set()) == f"{lead}[redacted]\nnext line"
    assert json.loads(redacted(json.dumps([lead + diff, "next"]), set())) == [f"{lead}[redacted]", "next"]


def test_ordinary_values_do_not_garble_a_message():
    env = [{"name": "A", "value": value} for value in ("1", "true", "info", "template", "serve", "immutable", "")]
    job = new("batch/v1", "Job", "serve-0", spec={"template": {"spec": {"containers": [{"env": env}]}}})
    message = 'info: Job.batch "serve-0" is invalid: spec.template: field is immutable; 0/1 nodes, retry=true'
    assert redacted(message, secret_values([job])) == message


@pytest.mark.parametrize(
    ("secret", "text", "left"),
    [
        ("731", 'Invalid value: "731" after 731 s', 'Invalid value: "[redacted]" after 731 s'),
        ("ab", "ab, about", "[redacted], about"),
        ("!@#$%", "got !@#$%.", "got [redacted]."),
        ("#pass!!", "got #pass!! here", "got [redacted] here"),
        ("пароль", json.dumps("пароль"), '"[redacted]"'),
        ("p@ss/word", "?key=p%40ss%2Fword&", "?key=[redacted]&"),
        ("sk-0123456789abcdefghij", "key sk-0123456789abc...\nnext", "key [redacted]...\nnext"),
    ],
)
def test_short_odd_and_cut_off_values_are_found(secret, text, left):
    assert redacted(text, {secret}) == left


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from([*" \n\t\"'\\<>&=:{}[],é", "}: x", "word"]), max_size=6).map("".join), st.integers(0, 2)
)
def test_a_value_is_found_however_often_it_was_quoted(middle, times):
    text = secret = f"LEAK1 {middle} LEAK2"
    for _ in range(times):
        text = json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
    assert "LEAK" not in redacted(f"error: {text} at line 3", {secret})


@pytest.mark.parametrize("odd", [None, 3, "LEAK", ["LEAK"], [["LEAK"]], {"x": "LEAK"}, [{"x": "LEAK"}]])
@pytest.mark.parametrize("key", ["env", "labels", "annotations", "data", "args"])
def test_a_malformed_manifest_neither_crashes_nor_leaks(key, odd):
    broken = new("v1", "ConfigMap", "a", **{key: odd})
    assert not has_leak(json.dumps(shown_objects([broken])) + redacted(str(odd), secret_values([broken])))


def test_an_error_keeps_its_type_and_loses_the_secret():
    with pytest.raises(CommandFailed, match=r"^helm: \[redacted\]$"), secrets_hidden({"LEAK"}):
        raise CommandFailed("helm: LEAK")


def test_the_amounts_and_classes_that_reasons_name_are_no_secrets():
    asked = {
        "name": "gpu",
        "exactly": {"deviceClassName": "gpu.example.com", "selectors": [{"cel": {"expression": "x9"}}]},
    }
    config = [{"opaque": {"parameters": {"key": "LEAK"}}}]
    status = {"allocation": {"devices": {"config": config}}, "devices": [{"data": {"key": "LEAK-data"}}]}
    objects = [
        new("v1", "LimitRange", "a", spec={"limits": [{"type": "Container", "max": {"memory": "3Gi"}}]}),
        new("policy/v1", "PodDisruptionBudget", "b", spec={"minAvailable": "75%"}),
        new("storage.k8s.io/v1", "StorageClass", "c", provisioner="ebs.example", parameters={"key": "LEAK-class"}),
        new(
            "resource.k8s.io/v1",
            "ResourceClaim",
            "d",
            spec={"devices": {"requests": [asked], "config": config}},
            status=status,
        ),
    ]
    assert secret_values(objects) == {"LEAK", "LEAK-class", "LEAK-data"}


def test_an_operators_workload_keeps_its_status_and_shape_and_none_of_its_values():
    group = {"groupName": "gpus", "replicas": 2, "rayStartParams": {"redis-password": "LEAK-start"}}
    spec = {"entrypoint": "LEAK-run", "metadata": {"key": "LEAK-meta"}, "rayClusterSpec": {"workerGroupSpecs": [group]}}
    [shown] = shown_objects([new("ray.io/v1", "RayJob", "r", spec=spec, status={"jobStatus": "RUNNING"})])
    assert shown["status"] == {"jobStatus": "RUNNING"}
    assert shown["spec"] == {
        "metadata": {},
        "rayClusterSpec": {"workerGroupSpecs": [{"groupName": "gpus", "replicas": 2}]},
    }


def test_a_pod_security_level_is_no_secret():
    labels = {"pod-security.kubernetes.io/enforce": "restricted", "owner": "someone-else"}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team", "labels": labels}}
    assert secret_values([namespace]) == {"someone-else"}
