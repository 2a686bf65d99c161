"""Ordinary ways to write a repository, in which an add-on, an object or a value is easily missed."""

import pytest
import yaml

from gpurepro.objects import merged
from platforms import application, chart, flux_kustomization, helm_release, job, manifest, queues, write

UPSTREAM = "https://github.com/kubernetes-sigs/lws.git"
JOB = {"job.yaml": merged(job(), {"metadata": {"namespace": None}})}


@pytest.mark.parametrize(
    "pointer",
    [
        application("lws", "lws-system", {"repoURL": UPSTREAM, "path": "config/default", "targetRevision": "v0.7.0"}),
        [
            manifest(
                "source.toolkit.fluxcd.io/v1",
                "GitRepository",
                "lws",
                "flux-system",
                spec={"url": UPSTREAM, "ref": {"tag": "v0.7.0"}},
            ),
            flux_kustomization("lws", "./config/default", sourceRef={"kind": "GitRepository", "name": "lws"}),
        ],
    ],
    ids=["argocd", "flux"],
)
def test_an_add_on_from_its_own_git(read, pointer):
    found = read({"lws.yaml": pointer, "job.yaml": job()})
    assert (found.addons["lws"].version, list(found.objects), found.untested) == ("0.7.0", ["Job team/train"], {})


def test_variables_that_a_later_part_holds_win_over_a_default(read):
    sync = flux_kustomization("infra", "./infra", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]})
    files = {
        "prod/infra.yaml": sync,
        "prod/vars/kustomization.yaml": {"resources": ["vars.yaml"]},
        "prod/vars/vars.yaml": manifest("v1", "ConfigMap", "vars", "flux-system", data={"V": "0.8.0"}),
        "infra/lws.yaml": helm_release("lws", "${V:=0.7.0}"),
    }
    assert read(files, "prod").addons["lws"].version == "0.8.0"


def test_a_kustomization_that_deploys_itself_patches_its_children_once(read):
    patch = {"target": {"name": "apps"}, "patch": "- {op: add, path: /spec/targetNamespace, value: team}"}
    files = {
        "prod/kustomization.yaml": {"resources": ["apps.yaml", "sync.yaml"]},
        "prod/apps.yaml": flux_kustomization("apps", "./apps"),
        "prod/sync.yaml": flux_kustomization("flux-system", "./prod", patches=[patch]),
        "apps/job.yaml": JOB["job.yaml"],
    }
    assert list(read(files, "prod").objects) == ["Job team/train"]


def test_each_release_of_a_local_chart_has_its_own_namespace(read):
    spec = {"chart": "./team", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
    releases = [
        manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "work", team, spec={"chart": {"spec": spec}})
        for team in "ab"
    ]
    assert list(read(chart("team", JOB) | {"prod/teams.yaml": releases}, "prod").objects) == [
        "Job a/train",
        "Job b/train",
    ]


def test_a_hook_of_helm_that_only_creates_an_object_counts_and_one_that_runs_is_listed(read):
    hook = {"metadata": {"annotations": {"helm.sh/hook": "post-install,post-upgrade"}}}
    found = read(chart("c", {"hooks.yaml": [merged(queues()[1], hook), merged(job("migrate"), hook)]}))
    assert (list(found.objects), list(found.listed)) == (["ResourceFlavor a100"], ["Job team/migrate of c"])


def test_a_template_that_asks_for_an_add_ons_api_gets_it(read):
    guard = '{{ if .Capabilities.APIVersions.Has "kueue.x-k8s.io/v1beta2" }}\n'
    guarded = guard + yaml.safe_dump(queues()[1]) + "{{ end }}"
    assert "ResourceFlavor a100" in read(chart("c", JOB | {"flavor.yaml": guarded})).objects


def test_an_add_on_that_a_copied_subchart_depends_on(read):
    lws = {"name": "lws", "version": "0.7.0", "repository": "oci://mirror.example/c"}
    outer = chart("c", JOB, dependencies=[{"name": "infra", "version": "1.0.0"}])
    assert read(outer | chart("c/charts/infra", {}, dependencies=[lws])).addons["lws"].version == "0.7.0"


def test_a_linked_file_in_an_applications_folder(read, root):
    write(root, {"apps/a.yaml": job("a"), "shared/b.yaml": job("b")})
    (root / "apps/b.yaml").symlink_to("../shared/b.yaml")
    found = read({"prod/app.yaml": application("apps", "team", {"path": "apps"})}, "prod")
    assert list(found.objects) == ["Job team/a", "Job team/b"]


@pytest.mark.parametrize(
    "source",
    [
        manifest(
            "external-secrets.io/v1", "ExternalSecret", "vault", "lws-system", spec={"target": {"name": "values"}}
        ),
        manifest("v1", "Secret", "values", "lws-system", stringData={"values.yaml": "a: ENC[AES256_GCM,data:eA==]"}),
    ],
    ids=["made-by-an-operator", "generated-from-an-encrypted-file"],
)
def test_values_that_exist_and_cannot_be_read_are_untested_even_if_optional(read, source):
    release = helm_release("lws", "0.7.0", valuesFrom=[{"kind": "Secret", "name": "values", "optional": True}])
    assert read({"lws.yaml": release}).untested == {}
    assert "the values of lws in lws.yaml" in read({"source.yaml": source}).untested


def test_values_that_are_chosen_by_the_clusters_name_are_untested(read):
    helm = {"valueFiles": ["values-{{name}}.yaml"], "ignoreMissingValueFiles": True}
    template = application("work", "team", {"path": "c", "helm": helm})
    spec = {"generators": [{"clusters": {}}], "template": {key: template[key] for key in ("metadata", "spec")}}
    files = chart("c", JOB) | {"prod/set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "s", spec=spec)}
    assert read(files, "prod").untested == {}
    assert list(read({"c/values-prod.yaml": {"size": 2}}, "prod").untested) == ["chart c"]
