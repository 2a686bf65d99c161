"""A change to what is not read must not pass for no change."""

import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.cli.route import route_of
from platforms import URL, application, chart, flux_kustomization, helm_release, job, manifest, write


def untested(tmp_path, files, change):
    paths = [write(tmp_path / name, each) for name, each in (("from", files), ("to", files | change))]
    for path in paths:
        (path / ".git").mkdir()
    stops = route_of(paths, Artifacts(), revisions=None, kubeconfig=None, sets=(), froms=(), variables=())
    return [each.what for stop in stops for each in (*stop.untested, *stop.stack.assumed)]


@pytest.mark.parametrize(
    ("text", "matters"),
    [
        ('module "eks" {\n  cluster_version = "1.N"\n}', True),
        ('resource "google_container_node_pool" "a" {\n  node_count = N\n}', True),
        ('resource "aws_eks_node_group" "a" {\n  scaling_config { max_size = N }\n}', True),
        ('resource "kubernetes_job_v1" "a" {\n  spec { parallelism = N }\n}', True),
        ('resource "helm_release" "a" {\n  version = "N"\n}', True),
        ('resource "aws_s3_bucket" "a" {\n  bucket = "N"\n}', False),
    ],
)
def test_terraform_that_makes_the_cluster_or_applies_to_it(tmp_path, text, matters):
    files = {"job.yaml": job(), "main.tf": text.replace("N", "33")}
    assert untested(tmp_path / "same", files, {}) == []
    assert untested(tmp_path, files, {"main.tf": text.replace("N", "34")}) == ["main.tf"] * matters


@pytest.mark.parametrize("name", ["work/values-prod.yaml", "work/env/prod.yaml", "values/prod.yaml"])
def test_values_that_another_tool_may_give_to_a_chart_which_nothing_here_deploys(tmp_path, name):
    files = chart("work", {"job.yaml": job()}, {"size": 1}) | {name: {"size": 2}}
    assert untested(tmp_path / "same", files, {"work/values.yaml": {"size": 3}}) == []
    assert untested(tmp_path, files, {name: {"size": 0}}) == [name]


def test_the_images_of_a_post_renderer(tmp_path):
    def files(tag):
        renderers = [{"kustomize": {"images": [{"name": "registry.k8s.io/lws/lws", "newTag": tag}]}}]
        return {"job.yaml": job(), "lws.yaml": helm_release("lws", "0.7.0", postRenderers=renderers)}

    assert untested(tmp_path / "same", files("v0.7.0"), {}) == []
    assert untested(tmp_path, files("v0.7.0"), files("v0.8.0")) == ["HelmRelease lws-system/lws of lws.yaml"]


def argo_at(revision):
    return application("work", "team", {"path": "work", "targetRevision": revision})


def argo_with_values_at(revision):
    source = {"repoURL": "mirror.example/c", "chart": "lws", "targetRevision": "0.7.0"}
    source["helm"] = {"valueFiles": ["$own/values.yaml"]}
    return application("lws", "lws-system", source, {"ref": "own", "targetRevision": revision})


def flux_at(revision):
    spec = {"url": URL, "ref": {"name": f"refs/tags/{revision}"}}
    source = manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system", spec=spec)
    return [source, flux_kustomization("work", "./work")]


@pytest.mark.parametrize("pointer", [argo_at, argo_with_values_at, flux_at])
def test_a_promotion_to_another_revision_of_this_repository(tmp_path, pointer):
    files = {"work/job.yaml": job(), "values.yaml": {}, "sync.yaml": pointer("prod-1")}
    assert untested(tmp_path / "same", files, {}) == []
    assert len(untested(tmp_path, files, {"sync.yaml": pointer("prod-2")})) == 1


def test_encrypted_variables_where_a_default_was_taken(tmp_path):
    def settings(text):
        return manifest("v1", "Secret", "vars", "flux-system", stringData={"V": text}, sops={})

    sync = flux_kustomization("all", "./all", postBuild={"substituteFrom": [{"kind": "Secret", "name": "vars"}]})
    files = {"sync.yaml": sync, "vars.yaml": settings("1"), "all/a.yaml": [*helm_release("lws", "${V:=0.7.0}"), job()]}
    assert untested(tmp_path / "same", files, {}) == []
    assert untested(tmp_path, files, {"vars.yaml": settings("2")}) == ["Secret vars, for Kustomization flux-system/all"]
