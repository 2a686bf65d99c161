import json
import os
import shlex
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commands import gpurepro
from gpurepro.artifacts import Artifacts, Cache, Recipe, Release, ReleaseFile, prune_cache
from gpurepro.artifacts.recipe import Platform
from gpurepro.artifacts.release.checksums import FirstSeen, published_digest
from gpurepro.artifacts.tools import ETCD, HELM, KIND, KUBECTL, KUBERNETES, KWOK, KWOK_MANIFESTS
from gpurepro.errors import BadInput, ChecksumMismatch, Unavailable
from gpurepro.versions import Version
from mirror import Link, answer, sha256, tarball

V = Version(1, 2, 3)
KWOK_YAML = "https://github.com/kubernetes-sigs/kwok/releases/download/v1.2.3/kwok.yaml"


@pytest.fixture(params=["linux-amd64", "linux-arm64", "darwin-arm64"])
def host(request, monkeypatch):
    platform = Platform(*request.param.split("-"))
    monkeypatch.setattr(Platform, "host", lambda: platform)
    return platform


def put_with_sum(files, url, data):
    files.put(url, data)
    files.put(f"{url}.sha256", sha256(data).encode())


def test_kubernetes_is_for_linux_and_kubectl_for_the_host(files, host):
    for name in KUBERNETES.programs:
        put_with_sum(files, f"https://dl.k8s.io/release/v1.2.3/bin/linux/{host.arch}/{name}", name.encode())
    put_with_sum(files, f"https://dl.k8s.io/release/v1.2.3/bin/{host.os}/{host.arch}/kubectl", b"client")
    servers, client = Artifacts().get(KUBERNETES, V), Artifacts().get(KUBECTL, V)
    assert [servers.program(name).read_text() for name in KUBERNETES.programs] == list(KUBERNETES.programs)
    assert os.access(client.program("kubectl"), os.X_OK)
    assert (client.used.source, client.used.digest) == ("release", f"sha256:{sha256(b'client')}")


def test_etcd_comes_out_of_its_tarball_and_nothing_else_does(files, host):
    folder, name = "https://github.com/etcd-io/etcd/releases/download/v1.2.3", f"etcd-v1.2.3-linux-{host.arch}"
    archive = tarball({f"{name}/etcdctl": b"other", f"{name}/etcd": b"etcd"})
    files.put(f"{folder}/{name}.tar.gz", archive)
    files.put(f"{folder}/SHA256SUMS", f"{'0' * 64}  etcd.zip\n{sha256(archive)}  {name}.tar.gz\n".encode())
    etcd = Artifacts().get(ETCD, V)
    assert etcd.program("etcd").read_bytes() == b"etcd"
    assert sorted(path.name for path in etcd.root.rglob("*") if path.stem != "gpurepro") == ["bin", "etcd"]


def test_helm_kind_and_kwok_are_found_where_upstream_puts_them(files, host):
    put_with_sum(files, f"https://get.helm.sh/helm-v1.2.3-{host}.tar.gz", tarball({f"{host}/helm": b"helm"}))
    kind = f"https://github.com/kubernetes-sigs/kind/releases/download/v1.2.3/kind-{host}"
    files.put(kind, b"kind")
    files.put(f"{kind}.sha256sum", f"{sha256(b'kind')}  kind-{host}\n".encode())
    files.put(f"https://github.com/kubernetes-sigs/kwok/releases/download/v1.2.3/kwok-linux-{host.arch}", b"kwok")
    files.put(KWOK_YAML, b"kind: List")
    for recipe in (HELM, KIND, KWOK):
        assert Artifacts().get(recipe, V).program(recipe.name).read_text() == recipe.name
    assert (Artifacts().get(KWOK_MANIFESTS, V).root / "kwok.yaml").read_text() == "kind: List"


def test_a_wrong_checksum_is_reported_even_if_another_file_is_missing(mirror, cached_files):
    mirror.publish(KUBERNETES, V, {f"bin/{name}": b"right" for name in KUBERNETES.programs})
    next(mirror.files.root.rglob("kube-apiserver")).unlink()
    next(mirror.files.root.rglob("kubelet")).write_bytes(b"wrong")
    with pytest.raises(ChecksumMismatch, match=f"kubelet should have sha256:{sha256(b'right')}.*{sha256(b'wrong')}"):
        Artifacts().get(KUBERNETES, V)
    assert cached_files() == []


@pytest.mark.parametrize(("sums", "complaint"), [(None, "404"), (b"moved", "has no checksum for kubectl")])
def test_a_file_whose_published_checksum_is_missing_is_not_used(mirror, sums, complaint):
    mirror.publish(KUBECTL, V, {"bin/kubectl": b"client"})
    published = next(mirror.files.root.rglob("*.sha256"))
    published.write_bytes(sums) if sums else published.unlink()
    with pytest.raises(Unavailable, match=complaint):
        Artifacts().get(KUBECTL, V)


@pytest.mark.parametrize(("recipe", "file"), [(KWOK, "bin/kwok"), (KUBECTL, "bin/kubectl")], ids=["bare", "checksum"])
def test_a_changed_download_is_refused_even_after_pruning_until_its_digest_is_accepted(
    mirror, cached_files, recipe, file
):
    def fetch_afresh(content):
        mirror.publish(recipe, V, {file: content})
        prune_cache(Cache(), timedelta(0))
        return (Artifacts().get(recipe, V).root / file).read_bytes()

    assert [fetch_afresh(b"first"), fetch_afresh(b"first")] == [b"first"] * 2
    with pytest.raises(ChecksumMismatch, match=f"it was sha256:{sha256(b'first')}, and is now") as raised:
        fetch_afresh(b"second")
    assert (raised.value.exit_code, cached_files()) == (3, [])
    cache, _, *arguments = shlex.split(str(raised.value).partition("the new content: ")[2])
    assert (cache, gpurepro(*arguments).returncode) == (f"GPUREPRO_CACHE={Cache().root}", 0)
    assert fetch_afresh(b"second") == b"second"
    with pytest.raises(ChecksumMismatch):
        fetch_afresh(b"first")


def test_a_damaged_record_of_a_digest_is_not_called_a_changed_download(files):
    files.put(KWOK_YAML, b"first")
    Artifacts().get(KWOK_MANIFESTS, V)
    prune_cache(Cache(), timedelta(0))
    os.truncate(next(Cache().root.glob("digests/*")), 20)
    with pytest.raises(ChecksumMismatch, match=r"(?s)digests/\w+ is damaged.*gpurepro cache accept"):
        Artifacts().get(KWOK_MANIFESTS, V)


@pytest.mark.parametrize(("digest", "complaint"), [("abc", "not a digest"), (f"sha256:{'0' * 64}", "has no digest")])
def test_only_a_digest_for_a_known_address_is_accepted(digest, complaint):
    with pytest.raises(BadInput, match=complaint):
        FirstSeen(Cache()).accept(KWOK_YAML, digest)


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (answer(200, b"<form>", {"Content-Type": "text/html; charset=utf-8"}), "a web page"),
        (answer(200, b"kind: Li", {"Content-Length": None}), "may be cut short"),
        (answer(200), "is empty"),
    ],
)
def test_a_doubtful_answer_is_not_taken_for_a_file_with_no_checksum(files, cached_files, reply, complaint):
    files.script(KWOK_YAML, reply)
    with pytest.raises(Unavailable, match=complaint):
        Artifacts().get(KWOK_MANIFESTS, V)
    assert cached_files() == []


def test_a_chart_is_kept_packed_under_the_name_that_fits_its_version(files):
    new = ReleaseFile("https://charts.test/x-{version}.tgz", "chart.tgz", when=">=1.2")
    old = ReleaseFile("https://charts.test/x-chart-v{version}.tgz", "chart.tgz", when=">=1.0,<1.2")
    recipe, chart = Recipe("x-chart", (), (Release((new, old)),)), tarball({"x/Chart.yaml": b"name: x"})
    files.script("https://charts.test/x-1.2.3.tgz", answer(200, chart, {"Content-Encoding": "gzip"}))
    files.put("https://charts.test/x-chart-v1.1.0.tgz", b"old")
    assert (Artifacts().get(recipe, V).root / "chart.tgz").read_bytes() == chart
    assert (Artifacts().get(recipe, Version(1, 1, 0)).root / "chart.tgz").read_bytes() == b"old"
    with pytest.raises(Unavailable, match="not published for that version"):
        Artifacts().get(recipe, Version(0, 9, 0))


@pytest.mark.parametrize("kind", ["link", "cut"])
def test_a_tarball_without_the_program_is_refused(files, tmp_path, cached_files, kind):
    (outside := tmp_path / "outside").write_text("private")
    member = f"{HELM.platform}/helm"
    archive = tarball({member: Link(str(outside))}) if kind == "link" else tarball({member: os.urandom(99999)})[:-999]
    put_with_sum(files, f"https://get.helm.sh/helm-v1.2.3-{HELM.platform}.tar.gz", archive)
    with pytest.raises(Unavailable, match="has no file" if kind == "link" else "not a whole tar"):
        Artifacts().get(HELM, V)
    assert cached_files() == []


def test_a_kubernetes_minor_takes_the_patch_that_upstream_calls_stable(files):
    files.put("https://dl.k8s.io/release/stable-1.30.txt", b"v1.30.14\n")
    assert Artifacts().resolve(KUBERNETES, Version(1, 30)) == Version(1, 30, 14)


def test_github_is_paged_only_as_far_as_needed_and_pre_releases_are_left_out(files):
    def page(*entries, last=False):
        link = None if last else '<https://elsewhere.test/?page=n>; rel="next"'
        return answer(200, json.dumps(entries).encode(), {"Link": link})

    pages = (
        page({"tag_name": "v4.0.0"}, {"tag_name": "v3.19.9", "prerelease": True}),
        page({"tag_name": "v3.19.2"}, {"tag_name": "v3.19.3-rc.1"}),
        page({"tag_name": "v3.18.0"}, last=True),
    )
    files.script("https://api.github.com/repos/helm/helm/releases", *pages, *pages)
    assert list(map(str, Artifacts().releases(HELM))) == ["3.18.0", "3.19.2", "4.0.0"]
    assert Artifacts().resolve(HELM, Version(3, 19)) == Version(3, 19, 2)
    assert [path[-6:] for path, _ in files.seen] == ["page=1", "page=2", "page=3", "page=1", "page=2"]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.dictionaries(st.from_regex(r"[a-z0-9][a-z0-9.-]{0,8}", fullmatch=True), st.binary(), min_size=1),
    st.sampled_from(["  ", " *", "  ./bin/", "\t"]),
)
def test_each_name_in_a_listing_gets_its_own_checksum(contents, gap):
    listing = "\n".join(f"{sha256(data).upper()}{gap}{name}" for name, data in contents.items())
    for name, data in contents.items():
        assert published_digest(listing, name) == f"sha256:{sha256(data)}"
    assert published_digest(listing, "_absent") is None
