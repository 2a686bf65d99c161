"""A change to what is not read must not pass for no change."""

import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.cli.route import route_of
from platforms import chart, helm_release, job, write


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
