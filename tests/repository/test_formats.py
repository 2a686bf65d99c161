"""Flux, Argo CD, kustomize and Helm, each read as its own tool reads it."""

import base64

import pytest
import yaml

from gpurepro.artifacts import Artifacts
from gpurepro.errors import BadInput
from gpurepro.install.helm import chart_definitions
from gpurepro.repository.loading import objects_in
from platforms import (
    FORMS,
    URL,
    WITH_VALUES,
    application,
    chart,
    flux_kustomization,
    helm_release,
    job,
    manifest,
    platform,
    write,
)

TEMPLATE = {"job.yaml": yaml.safe_dump(job()).replace("name: train", "name: {{ .Values.name }}")}


@pytest.mark.parametrize("form", FORMS)
def test_an_add_on_is_known_however_it_is_installed(read, form):
    found = read(platform(form, "lws", "0.7.0", [job()], {"replicaCount": 2}), "prod")
    spec = found.addons["lws"]
    assert (spec.version, spec.namespace, spec.method) == ("0.7.0", None, "helm" if form == "flux" else "manifests")
    assert (spec.helm and spec.helm.values) == ({"replicaCount": 2} if form in WITH_VALUES else None)
    assert bool(spec.manifests) == (form == "copied")
    assert (found.objects.keys() - {"Namespace lws-system"}, found.untested) == ({"Job team/train"}, {})


@pytest.mark.parametrize("form", ["flux", "copied"])
def test_another_version_takes_the_place_of_the_repositorys(read, form):
    values = {"image": {"manager": {"tag": "v0.7.0"}}}
    found = read(platform(form, "lws", "0.7.0", [job()], values), "prod", {"lws": "0.8.0"})
    assert (found.addons["lws"].version, found.addons["lws"].manifests, found.untested) == ("0.8.0", None, {})
    assert "0.7.0" not in str(found.addons["lws"])


def test_a_patch_to_a_release_is_kept_at_another_version(read):
    patch = {"target": {"kind": "Deployment"}, "patch": "- {op: add, path: /spec/minReadySeconds, value: 7}"}
    files = platform("address", "lws", "0.7.0", [job()])
    files["prod/kustomization.yaml"]["patches"] = [patch]
    found = read(files, "prod", {"lws": "0.8.0"})
    [controller] = [
        obj for obj in objects_in([found.addons["lws"].manifests], Artifacts()) if obj["kind"] == "Deployment"
    ]
    assert controller["spec"]["minReadySeconds"] == 7
    assert controller["spec"]["template"]["spec"]["containers"][0]["image"].endswith(":v0.8.0")
    assert list(found.objects) == ["Job team/train"]


@pytest.mark.parametrize(
    ("spec", "policies"),
    [
        ({}, ("create", "create")),
        ({"install": {"crds": "Skip"}, "upgrade": {"crds": "CreateReplace"}}, ("skip", "replace")),
    ],
)
def test_a_flux_release_has_its_policy_for_crds(read, spec, policies):
    helm = read({"a.yaml": helm_release("lws", "0.7.0", **spec)}).addons["lws"].helm
    assert (helm.crds, helm.upgrade_crds) == policies


def test_flux_puts_values_together_in_its_own_order(read):
    references = [
        {"kind": "Secret", "name": "s", "valuesKey": "k", "targetPath": "a.b"},
        {"kind": "ConfigMap", "name": "c"},
    ]
    release = helm_release(
        "lws", "0.7.x", "flux", targetNamespace="serve", valuesFrom=references, values={"a": {"b": 1, "c": 1}}
    )
    others = [
        manifest("v1", "ConfigMap", "c", "flux", data={"values.yaml": "a: {c: 2, d: 2}"}),
        manifest("v1", "Secret", "s", "flux", data={"k": base64.b64encode(b"3").decode()}),
    ]
    spec = read({"a.yaml": release, "b.yaml": others}).addons["lws"]
    assert (spec.version, spec.namespace, spec.helm.release) == ("0.7", "serve", "serve-lws")
    assert spec.helm.values == {"a": {"b": 3, "c": 1, "d": 2}}


def test_values_that_cannot_be_had_and_a_wide_range_are_untested(read):
    found = read({"a.yaml": helm_release("lws", ">=0.5", valuesFrom=[{"kind": "Secret", "name": "s"}])})
    assert list(found.untested) == ["the values of lws in a.yaml", "lws 0.10.0"]


def test_a_flux_kustomization_patches_and_substitutes(read):
    source = manifest(
        "source.toolkit.fluxcd.io/v1", "OCIRepository", "a", spec={"url": "oci://m/lws", "ref": {"tag": "${LWS}"}}
    )
    release = manifest(
        "helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", spec={"chartRef": {"kind": "OCIRepository", "name": "a"}}
    )
    patch = {"target": {"kind": "HelmRelease"}, "patch": "- {op: add, path: /spec/upgrade, value: {crds: Skip}}"}
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}], "substitute": {"B": "b"}}
    files = {
        "prod/sync.yaml": flux_kustomization("root", "./prod"),
        "prod/apps.yaml": flux_kustomization(
            "apps", "./apps", targetNamespace="x", patches=[patch], postBuild=variables
        ),
        "prod/settings.yaml": manifest("v1", "ConfigMap", "settings", "flux-system", data={"LWS": "0.8.0"}),
        "apps/all.yaml": [source, release, job("${A:=a}-${B}${UNSET}")],
    }
    found = read(files)
    spec = found.addons["lws"]
    assert (spec.version, spec.namespace, spec.helm.upgrade_crds) == ("0.8.0", "x", "skip")
    assert set(found.objects) == {"ConfigMap flux-system/settings", "Job x/a-b"}


@pytest.mark.parametrize(
    ("name", "untested"), [("our-trainers", True), ("cert-manager", False), ("gpu-operator", False)]
)
def test_a_chart_from_elsewhere_is_untested_unless_it_is_known_to_hold_no_work(read, name, untested):
    found = read({"job.yaml": job(), "a.yaml": helm_release(name, "1.0.0")})
    assert list(found.untested if untested else found.listed) == [f"chart {name} of a.yaml"]


def test_an_application_renders_a_local_chart_with_its_values_and_no_hooks(read):
    hook = job("hook") | {"metadata": {"name": "hook", "annotations": {"helm.sh/hook": "pre-install"}}}
    helm = {"valueFiles": ["prod.yaml"], "parameters": [{"name": "name", "value": "third"}]}
    files = chart("charts/work", TEMPLATE | {"hook.yaml": yaml.safe_dump(hook)}, {"name": "first"})
    files["charts/work/prod.yaml"] = {"name": "second"}
    assert list(read(files).objects) == ["Job team/first"]
    files["app.yaml"] = application("work", "team", {"path": "charts/work", "helm": helm})
    assert list(read(files).objects) == ["Job team/third"]


def test_a_chart_that_does_not_render_is_untested_and_quotes_no_value(read):
    failing = {"job.yaml": '{{ fail (print "bad " .Values.token) }}\n' + TEMPLATE["job.yaml"]}
    files = chart("c", failing) | {"job.yaml": job()}
    files["app.yaml"] = application("c", "a", {"path": "c", "helm": {"values": "token: hunter2hunter2"}})
    reason = read(files).untested["chart c"]
    assert "bad <hidden>" in reason


def test_a_chart_whose_tags_are_no_list_is_untested(read):
    dependency = {"name": "db", "version": "1.0.0", "repository": "oci://m", "tags": 5}
    assert read(chart("c", TEMPLATE, {"name": "a"}, dependencies=[dependency]) | {"job.yaml": job()}).untested


def test_a_dependency_that_is_switched_off_is_not_installed(read):
    dependencies = [
        {"name": name, "version": "0.7.0", "repository": "oci://m", "condition": f"{name}.use"}
        for name in ("lws", "db")
    ]
    files = chart("c", TEMPLATE, {"name": "a", "lws": {"use": False}, "db": {"use": True}}, dependencies=dependencies)
    found = read(files)
    assert (found.addons, list(found.objects), list(found.untested)) == (
        {},
        ["Job team/a"],
        ["chart db of c/Chart.yaml"],
    )


@pytest.mark.parametrize(
    ("generator", "path"),
    [
        ({"list": {"elements": [{"team": "a"}, {"team": "b"}]}}, "teams/{{team}}"),
        (
            {"git": {"repoURL": URL, "directories": [{"path": "teams/*"}, {"path": "teams/c", "exclude": True}]}},
            "{{path}}",
        ),
        (
            {"git": {"repoURL": URL, "files": [{"path": "teams.yaml"}]}, "selector": {"matchLabels": {"use": "true"}}},
            "teams/{{ .team }}",
        ),
    ],
)
def test_an_application_set_makes_its_applications(read, generator, path):
    template = application("x", "team", {"path": path})
    files = {f"teams/{name}/job.yaml": job(name) for name in "abc"}
    files["teams.yaml"] = yaml.safe_dump([{"team": name, "use": name != "c"} for name in "abc"])
    files["prod/set.yaml"] = manifest(
        "argoproj.io/v1alpha1", "ApplicationSet", "s", spec={"generators": [generator], "template": template}
    )
    assert list(read(files, "prod").objects) == ["Job team/a", "Job team/b"]


def test_no_plugin_is_run(read, root):
    config = manifest("example.com/v1", "Maker", "a")
    config["metadata"]["annotations"] = {"config.kubernetes.io/function": "exec:\n  path: ./make.sh\n"}
    files = {"k/kustomization.yaml": {"resources": ["job.yaml"], "generators": ["maker.yaml"]}, "k/maker.yaml": config}
    files |= {"k/job.yaml": job(), "k/make.sh": f"#!/bin/sh\ntouch {root}/ran\n"}
    files["app.yaml"] = application("a", "a", {"path": "other", "plugin": {}})
    read(files)
    (root / "k/make.sh").chmod(0o755)
    assert set(read({}).untested) == {"k/maker.yaml", "Application argocd/a of app.yaml"}
    assert not (root / "ran").exists()


def test_a_remote_base_that_is_no_add_on_is_named_without_its_login(read):
    base = "https://me:hunter2@git.example/acme/jobs//base?ref=v1&token=hunter2"
    found = read({"kustomization.yaml": {"resources": [base, "job.yaml"]}, "job.yaml": job()})
    assert "no known add-on" in found.untested["https://git.example/acme/jobs//base?ref=v1"]


def test_a_kustomization_that_does_not_render_names_its_own_files(read):
    with pytest.raises(BadInput, match=r"^k: the kustomization does not render") as refusal:
        read({"k/kustomization.yaml": {"resources": ["a.yaml", "b.yaml"]}, "k/a.yaml": job(), "k/b.yaml": job()})
    assert "gpurepro-repository" not in str(refusal.value)


def test_each_file_of_a_charts_crds_is_read_and_no_template(tmp_path):
    crds = {name: manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name) for name in "abc"}
    files = chart("c", {"crds/c.yaml": crds["c"]}) | {"c/crds/a.yaml": crds["a"], "c/crds/b.yaml": crds["b"]}
    assert chart_definitions(Artifacts(), write(tmp_path, files) / "c") == [crds["a"], crds["b"]]


@pytest.mark.parametrize("naming", ["name", "generateName"])
def test_a_hook_of_argo_cd_is_listed_and_not_run(read, naming):
    hook = job() | {"metadata": {naming: "migrate", "annotations": {"argocd.argoproj.io/hook": "PreSync"}}}
    found = read({"job.yaml": job(), "hook.yaml": hook})
    assert found.listed == {"Job migrate of hook.yaml": "it is a PreSync hook of Argo CD, which is not run"}
    assert (len(found.objects), found.untested) == (1, {})
