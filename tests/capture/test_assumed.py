"""What a capture guessed, stood in for or dropped is untested in a rehearsal, and nothing else is."""

import json
import re
import shutil
from pathlib import Path

import pytest

from commands import gpurepro
from exported import KUEUE, QUEUED, deployment, exported, job, node, pod, pod_spec, workload
from gpurepro.upgrade.route import ignored_along, stop_from_file

UNLISTED = Path(__file__).parent / "before-assumed"
"""A capture from before stack files had `assumed`."""
SPARK = exported("sparkoperator.k8s.io/v1beta2", "SparkApplication", "bert")
"""Of a kind that no component knows."""
SERVER = {"serverVersion": {"gitVersion": "v1.33.4"}}
CONFIGURATION = (
    f"apiVersion: config.{KUEUE}\nkind: Configuration\nwebhook: {{port: 9443}}\nmetrics: {{bindAddress: ':1'}}\n"
)


def webhook(name, group="", resource="pods", service="theirs"):
    hook = {"clientConfig": {"service": {"name": service}}, "rules": [{"apiGroups": [group], "resources": [resource]}]}
    return exported("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, webhooks=[hook])


def complete():
    train = job("train", labels=QUEUED)
    settings = {"controller_manager_config.yaml": CONFIGURATION}
    return [
        SERVER,
        deployment("kueue-controller-manager", pod_spec(0, "registry.k8s.io/kueue/kueue:v0.19.1")),
        exported("v1", "ConfigMap", "kueue-manager-config", data=settings),
        exported(KUEUE, "ResourceFlavor", "gpu", spec={}),
        exported(KUEUE, "ClusterQueue", "team", spec={"namespaceSelector": {}, "queueingStrategy": "StrictFIFO"}),
        exported(KUEUE, "LocalQueue", "team", spec={"clusterQueue": "team"}),
        *(train, workload(train, admitted="01"), pod("train-x", owner=train), node("a", "Tesla-T4")),
    ]


def untested(*files):
    return [each.what for each in ignored_along([*map(stop_from_file, files)])]


def edit(file, pattern, replacement):
    text, count = re.subn(pattern, replacement, file.read_text())
    assert count
    file.write_text(text)


@pytest.fixture
def to(tmp_path):
    (tmp_path / "to.yaml").write_text("kubernetes: 1.34.3\naddons: {kueue: {version: 0.19.1, namespace: ml}}\n")
    return tmp_path / "to.yaml"


def test_a_complete_dump_assumes_nothing_whatever_else_lies_in_it(capture, to):
    cron = {"jobTemplate": {"spec": {"template": {"spec": pod_spec(0)}}}}
    captured = capture(
        *complete(),
        webhook("queueing", service="kueue-webhook-service"),
        webhook("certificates", "cert-manager.io", "*/*"),
        exported("v1", "Secret", "token", type="Opaque"),
        exported("v1", "Service", "api", spec={"clusterIP": "None"}),
        exported("batch/v1", "CronJob", "backup", namespace="kube-system", spec=cron),
        exported(
            "batch.example.com/v1",
            "Sweep",
            "done",
            labels=QUEUED,
            status={"conditions": [{"type": "Succeeded", "status": "True"}]},
        ),
        node("cordoned", spec={"unschedulable": True}),
        "",
        "\x89PNG\x00\x00\x00\x01\x02" * 20,
    )
    assert untested(captured.folder / "stack.yaml", to) == []


@pytest.mark.parametrize(
    ("extra", "what"),
    [
        (workload(SPARK), "SparkApplication ml/bert"),
        (exported("batch.example.com/v1", "Sweep", "s", labels=QUEUED), "Sweep ml/s"),
        (exported("batch.example.com/v1", "Gang", "g", spec={"tasks": [{"spec": pod_spec()}]}), "Gang ml/g"),
        (webhook("policy"), "MutatingWebhookConfiguration policy"),
        (webhook("policy", "*", "*"), "MutatingWebhookConfiguration policy"),
        (job("dra", pod_spec(resourceClaims=[{"name": "g", "resourceClaimName": "g"}])), "ResourceClaim ml/g"),
        (job("***HIDDEN***"), "Job objects"),
        (exported(KUEUE, "Cohort", "all", spec={"settingOfTheFuture": 1}), "Cohort all"),
        (
            exported(KUEUE, "ResourceFlavor", "gpu", spec={"nodeLabels": {"a": "b"}}, metadata={"uid": "2"}),
            "ResourceFlavor gpu",
        ),
        (exported("v1", "Node", "bare"), "nodes"),
        (
            "$ kubectl get jobs\nNAME    COMPLETIONS   DURATION   AGE\nother   0/1           5m         5m\n",
            "Job objects",
        ),
        (json.dumps({"kind": "List", "items": [SERVER, SERVER]}, indent=1)[:-30], "parts of the dump"),
    ],
)
def test_each_thing_that_the_replay_lacks_is_assumed(capture, extra, what):
    assert list(capture(*complete(), extra).assumed) == [what]


def test_what_the_dump_does_not_show_is_assumed(capture):
    assert set(capture(exported(KUEUE, "ResourceFlavor", "gpu")).assumed) == {
        *("kubernetes 1.34.3", "kueue 0.19.1", "kueue's configuration", "how kueue is installed", "nodes", "workloads")
    }


def test_a_local_queue_whose_cluster_queue_is_lacking_is_said_to(capture):
    lone = [each for each in complete() if each.get("kind") in ("LocalQueue", "ResourceFlavor")]
    assert "kubectl get clusterqueue.kueue.x-k8s.io" in capture(*lone).assumed["ClusterQueue team"]


def test_many_stand_ins_are_one_entry(capture):
    many = [workload(exported("ray.io/v1", "RayJob", f"r{number}")) for number in range(9)]
    assert list(capture(*complete(), *many).assumed) == ["RayJob ml/r0, RayJob ml/r1, RayJob ml/r2 and 6 more"]


def test_an_entry_counts_once_until_it_is_deleted_or_its_version_is_corrected(capture, to):
    stack = capture(*complete()[1:], workload(SPARK)).folder / "stack.yaml"
    copy = shutil.copy(stack, stack.with_name("next.yaml"))
    assert untested(stack, to) == untested(stack, Path(copy)) == ["kubernetes 1.34.3", "SparkApplication ml/bert"]
    edit(stack, "version: 1.34.3", "version: 1.33.4")
    assert untested(stack, to) == ["SparkApplication ml/bert"]
    edit(stack, r"(?s)\nassumed:.*", "")
    assert untested(stack, to) == []


@pytest.mark.parametrize("with_readme", [True, False])
def test_an_older_capture_has_its_guesses_and_stand_ins_untested_until_they_are_corrected(tmp_path, to, with_readme):
    stack = shutil.copytree(UNLISTED, tmp_path / "old") / "stack.yaml"
    to.write_text("kubernetes: 1.34.3\naddons: {kueue: 0.19.1}\n")
    if not with_readme:
        stack.with_name("README.txt").unlink()
    assert untested(stack, to) == ["kubernetes 1.34.3", "kueue 0.17", "PyTorchJob ml/bert"]
    edit(stack, "version: 1.34.3", "version: 1.33.4")  # the comment stays
    assert untested(stack, to) == ["kueue 0.17", "PyTorchJob ml/bert"]
    edit(stack, "'0.17'", "0.17.2")
    assert untested(stack, to) == ["kueue 0.17.2"] * (not with_readme) + ["PyTorchJob ml/bert"]
    edit(stack, "# a guess.*", "")
    edit(stack.with_name("workloads.yaml"), ".*stands-in-for.*\n", "")
    assert untested(stack, to) == []


def test_stored_versions_that_only_to_has_are_untested(tmp_path, to):
    before = Path(shutil.copy(to, tmp_path / "from.yaml"))
    to.write_text(to.read_text() + "storedVersions: {workloads.kueue.x-k8s.io: [v1beta1]}")
    assert (untested(before, to), untested(to, to), untested(to, before)) == ([f"storedVersions of {to}"], [], [])


def test_a_dump_whose_objects_cannot_be_read_is_refused_though_it_has_a_version(tmp_path):
    (tmp_path / "a.txt").write_text("Server Version: v1.33.4\n")
    (tmp_path / "b.json").write_text(
        '{\n "kind": "List",\n "items": [\n  {"apiVersion": "batch/v1", "kind": "Job", "meta'
    )
    done = gpurepro("capture", "a.txt", "b.json", "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert re.search(r"objects could not be read.*\n  not read: b.json", done.stderr)
    assert not (tmp_path / "out").exists()
