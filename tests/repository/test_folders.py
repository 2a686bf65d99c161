"""Which files of a folder count, and when a folder is not one platform."""

import re

import pytest
import yaml

from gpurepro.errors import BadInput
from platforms import application, chart, flux_kustomization, helm_release, job, manifest, queues, write

JOB = yaml.safe_dump(job())
GROUP = manifest("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "llama", "team")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("values.yaml", "replicas: 2\nimage: {tag: 1.10}\n"),
        (".gitlab-ci.yml", "test:\n  script: !reference [.setup, script]\n"),
        ("main.tf", 'resource "null_resource" "a" {}\n'),
        ("kind.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: []\n"),
        ("skaffold.yaml", "apiVersion: skaffold/v4\nkind: Config\nmetadata: {name: a}\n"),
        ("config.yaml", "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"),
        ("patch.yaml", "- op: add\n  path: /a\n  value: {apiVersion: v1, kind: x}\n"),
        ("dashboard.json", '{"panels": []}'),
        ("empty.yaml", ""),
        ("broken.yaml", "a: [\n"),
        ("map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n"),
    ],
)
def test_a_file_that_is_no_manifest_is_passed_over_and_listed(read, name, text):
    found = read({"job.yaml": JOB, name: text})
    assert (list(found.objects), list(found.listed), found.untested) == (["Job team/train"], [name], {})


@pytest.mark.parametrize(
    "text", [JOB + "spec: [\n", JOB.replace("  name: train\n", ""), JOB + JOB.replace("train", "b")]
)
def test_a_broken_manifest_is_bad_input(read, text):
    with pytest.raises(BadInput, match=r"^jobs/a\.yaml: line \d+"):
        read({"job.yaml": JOB, "jobs/a.yaml": text})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.yaml", JOB.replace("name: train", "name: {{ name }}")),
        ("b.yaml.j2", "{% for a in b %}\n" + JOB + "{% endfor %}\n"),
        ("b.jsonnet", "{}"),
        ("b.yaml", yaml.safe_dump(job("b") | {"sops": {"mac": "ENC[]"}})),
    ],
)
def test_what_is_not_read_and_may_hold_a_workload_is_untested(read, name, text):
    [what] = read({"job.yaml": JOB, name: text}).untested
    assert what.endswith(name)


def test_an_encrypted_secret_is_only_listed(read):
    secret = manifest("v1", "Secret", "token", "team", data={"a": "ENC[]"}, sops={})
    found = read({"job.yaml": JOB, "secret.yaml": secret})
    assert (found.listed, found.untested) == ({"Secret team/token of secret.yaml": "it is encrypted"}, {})


def test_variables_fill_a_template_and_a_missing_one_is_named(read):
    files = {"job.yaml": JOB, "queues.yaml.tftpl": yaml.safe_dump_all(queues("${gpus}"))}
    given = {"defaults": {"kueue": "0.17.0"}}
    assert read(files, **given).untested == {"ClusterQueue gpus of queues.yaml.tftpl": "it needs --var gpus=VALUE"}
    queue = read(files, variables={"gpus": "8"}, **given).objects["ClusterQueue gpus"]
    assert queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] == 8


def test_a_shell_variable_in_a_command_needs_no_value(read):
    script = job()
    script["spec"]["template"]["spec"]["containers"][0]["args"] = ["echo ${RANK:-0} ${HOME}"]
    assert read({"job.yaml": script}).objects == {"Job team/train": script}


def test_an_add_on_that_nothing_installs_is_a_guess_until_its_version_is_given(read):
    assert "--set lws=VERSION" in read({"a.yaml": GROUP}).untested["lws 0.10.0"]
    found = read({}, defaults={"lws": "0.7.0"})
    assert (found.stack.versions["lws"], found.untested) == ("0.7.0", {})


def test_the_version_of_kubernetes_comes_from_eksctl(read):
    cluster = manifest("eksctl.io/v1alpha5", "ClusterConfig", "prod")
    cluster["metadata"]["version"] = "1.30"
    found = read({"job.yaml": JOB, "cluster.yaml": cluster}, defaults={"kubernetes": "1.34"})
    assert (found.stack.versions, list(found.objects)) == ({"kubernetes": "1.30"}, ["Job team/train"])


def overlay(gpus):
    return {"resources": ["../../base"], "labels": [{"pairs": {"gpus": str(gpus)}}]}


def test_a_base_is_read_only_through_its_overlay(read):
    base = {"base/kustomization.yaml": {"resources": ["job.yaml"]}, "base/job.yaml": JOB, "base/old.yaml": job("old")}
    found = read(base | {"overlays/prod/kustomization.yaml": overlay(8)})
    assert [obj["metadata"]["labels"] for obj in found.objects.values()] == [{"gpus": "8"}]
    assert found.listed == {"base/old.yaml": "no kustomization or application refers to it"}


@pytest.mark.parametrize(
    ("files", "choices"),
    [
        (
            {"base/kustomization.yaml": {"resources": ["job.yaml"]}, "base/job.yaml": JOB}
            | {f"overlays/{name}/kustomization.yaml": overlay(name) for name in ("dev", "prod")},
            ["overlays/dev", "overlays/prod"],
        ),
        ({f"examples/{name}/deep/job.yaml": job(size=name) for name in "abc"}, [f"examples/{name}" for name in "abc"]),
        (
            {"eu/lws.yaml": helm_release("lws", "0.7.0", "a"), "us/lws.yaml": helm_release("lws", "0.8.0", "b")},
            ["eu", "us"],
        ),
    ],
)
def test_alternatives_are_listed_to_choose_from(read, files, choices):
    with pytest.raises(BadInput, match="alternatives, not one platform") as refusal:
        read(files)
    assert str(refusal.value).split("\n  ")[1:] == choices
    for choice in choices:
        assert read({}, choice).loaded.is_from_folder


def test_parts_of_one_platform_may_each_declare_a_namespace(read):
    spaces = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a", "labels": {key: "1"}}} for key in "xz"
    ]
    found = read({"x.yaml": [spaces[0], job()], "y.yaml": [spaces[1], job()]})
    assert found.objects["Namespace a"]["metadata"]["labels"] == {"x": "1", "z": "1"}


@pytest.mark.parametrize(
    "files",
    [
        {"kustomization.yaml": {"resources": ["../outside.yaml"]}},
        {"kustomization.yaml": {"resources": ["link.txt"]}},
        {"kustomization.yaml": {"patches": [{"path": "../outside.yaml"}]}},
        {"kustomization.yaml": {"configMapGenerator": [{"name": "a", "files": ["key=../outside.yaml"]}]}},
        {
            "kustomization.yaml": {
                "transformers": ["apiVersion: builtin\nkind: PatchTransformer\npath: ../outside.yaml"]
            }
        },
        {"kustomization.yaml": {"helmCharts": [{"name": "lws", "repo": "oci://a", "valuesFile": "../outside.yaml"}]}},
        {"a.yaml": flux_kustomization("a", "../")},
        chart("c", {})
        | {"a.yaml": application("a", "a", {"path": "c", "helm": {"valueFiles": ["../../outside.yaml"]}})},
        chart("c", {}, dependencies=[{"name": "d", "repository": "file://../.."}]),
    ],
)
def test_a_reference_outside_the_repository_is_refused(read, root, files):
    write(root.parent, {"outside.yaml": JOB})
    (root / "link.txt").symlink_to("../outside.yaml")
    with pytest.raises(BadInput, match=r"refers to \S+, which is outside the repository"):
        read(files)


def test_a_link_to_a_manifest_outside_is_refused_and_a_loop_ends(read, root):
    write(root.parent, {"outside.yaml": JOB})
    (root / "loop").symlink_to(".")
    assert list(read({"job.yaml": JOB}).objects) == ["Job team/train"]
    (root / "a.yaml").symlink_to("../outside.yaml")
    with pytest.raises(BadInput, match=re.escape("a.yaml: refers to ../outside.yaml")):
        read({})


def test_an_export_with_no_git_is_read_from_its_top(read, root):
    (root / ".git").rmdir()
    files = {"clusters/prod/apps.yaml": flux_kustomization("apps", "./apps/prod")}
    files |= {"apps/prod/kustomization.yaml": {"resources": ["../base"]}, "apps/base/job.yaml": JOB}
    files |= {"apps/base/kustomization.yaml": {"resources": ["job.yaml"]}}
    assert list(read(files, "clusters/prod").objects) == list(read({}, "apps/prod").objects) == ["Job team/train"]


def test_a_folder_with_nothing_to_read_says_what_it_holds(read):
    with pytest.raises(BadInput, match=r"holds no Kubernetes object.*\n  main\.tf: Terraform is not read"):
        read({"main.tf": ""})


def test_one_platform_may_hold_two_of_a_dashboard_but_not_of_a_workload(read):
    files = {"sync.yaml": [flux_kustomization(name, f"./{name}") for name in "ab"]}
    files |= {f"{name}/it.yaml": manifest("grafana.example/v1", "Dashboard", "it", spec=name) for name in "ab"}
    assert list(read(files).objects) == ["Dashboard it"]
    with pytest.raises(BadInput, match=r"Job team/train in two ways, from a/job\.yaml and b/job\.yaml"):
        read({f"{name}/job.yaml": job(size=name) for name in "ab"})
