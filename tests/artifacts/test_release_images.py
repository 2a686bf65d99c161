import base64
import json
import shlex
import ssl
import time
import uuid
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from gpurepro.artifacts import Artifacts, Cache, Recipe, Release, ReleaseImage, prune_cache
from gpurepro.artifacts.recipe import Platform
from gpurepro.artifacts.release.checksums import FirstSeen
from gpurepro.errors import ChecksumMismatch, Unavailable
from gpurepro.versions import Version
from mirror import Link, Mirror, answer, run_registry, serve_files, sha256, tarball

V = Version(1, 2, 3)
AMD64, ARM64 = Platform("linux", "amd64"), Platform("linux", "arm64")
LOGIN = "me:s3,cret:x"
HTPASSWD = "me:$2b$04$.PsVNJSsWnvGfI3K.iZeeubUu1.fsTn/CZZN9DSZzykCUAkmqCI0a\n"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with run_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture
def name(registry, files, monkeypatch):
    monkeypatch.setenv("GPUREPRO_MIRRORS", Mirror(files, registry).environment["GPUREPRO_MIRRORS"])
    return f"docker.io/test/{uuid.uuid4().hex}"


def recipe(name):
    image = ReleaseImage(f"{name}:scheduler-{{version}}", {"tool": "/usr/bin/tool"})
    return Recipe("tool", ("tool",), (Release((image,)),))


def pulled(name):
    return Artifacts().get(recipe(name), V).program("tool").read_bytes()


@pytest.mark.parametrize("host", [AMD64, ARM64, Platform("darwin", "arm64")], ids=str)
def test_an_index_gives_the_linux_image_for_this_processor(registry, name, monkeypatch, host):
    monkeypatch.setattr(Platform, "host", lambda: host)
    offered = (Platform("unknown", "unknown"), Platform("windows", "amd64"), AMD64, ARM64)
    registry.push_index(f"{name}:scheduler-1.2.3", {each: [{"usr/bin/tool": str(each).encode()}] for each in offered})
    assert pulled(name).decode() == f"linux-{host.arch}"


def test_an_image_for_another_processor_is_refused(registry, name):
    other, layer = Platform("linux", "s390x"), {"usr/bin/tool": b"tool"}
    registry.push(f"{name}:scheduler-1.2.3", layer, platform=other)
    registry.push_index(f"{name}-index:scheduler-1.2.3", {other: [layer]})
    for image in (name, f"{name}-index"):
        with pytest.raises(Unavailable, match=f"has no image for {Platform.node()}"):
            pulled(image)


OLD = {"usr/bin/tool": b"old"}
FOUND = {
    "higher layers win": [OLD, {"./usr/bin/tool": b"new"}, {"etc/other": b"other"}],
    "lower layers are not read": [b"not an archive", {"usr/bin/tool": b"new"}],
    "an opaque folder keeps its own files": [OLD, {"usr/bin/tool": b"new", "usr/bin/.wh..wh..opq": b""}],
    "added again after a whiteout": [OLD, {"usr/bin/.wh.tool": b""}, {"usr/bin/tool": b"new"}],
    "a link across layers": [{"opt/real": b"new"}, {"usr/bin/tool": Link("../../opt/real")}],
    "a linked folder": [{"opt/tool": b"new", "usr/bin": Link("/opt")}],
    "a link above the root stays inside": [{"real": b"new", "usr/bin/tool": Link("../../../../real")}],
    "a hard link": [{"real": b"new", "usr/bin/tool": Link("real", hard=True)}, {"real": b"replaced"}],
}
GONE = {
    "whiteout": [OLD, {"usr/bin/.wh.tool": b""}],
    "whiteout of a folder": [OLD, {".wh.usr": b""}, {"usr/bin/other": b"other"}],
    "opaque folder": [OLD, {"usr/.wh..wh..opq": b"", "usr/bin/other": b"other"}],
    "folder replaced by a file": [OLD, {"usr/bin": b"file"}, {"usr/bin/other": b"other"}],
    "loop of links": [{"usr/bin/tool": Link("tool")}],
    "a folder": [{"usr/bin/tool/inside": b"other"}],
}


@pytest.mark.parametrize("layers", FOUND.values(), ids=FOUND)
def test_the_program_is_the_one_that_a_container_would_see(registry, name, layers):
    registry.push(f"{name}:scheduler-1.2.3", *layers)
    assert pulled(name) == b"new"


@pytest.mark.parametrize("layers", GONE.values(), ids=GONE)
def test_a_program_that_a_container_would_not_see_is_missing(registry, name, layers):
    registry.push(f"{name}:scheduler-1.2.3", *layers)
    with pytest.raises(Unavailable, match="has no file /usr/bin/tool"):
        pulled(name)


def test_no_path_or_link_leaves_the_folder(registry, name, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "kept").write_text("private")
    strays = {f"{outside}/a": b"x", f"{'../' * 30}{outside}/b": b"x", "door": Link(str(outside)), "door/c": b"x"}
    registry.push(f"{name}:scheduler-1.2.3", {**strays, "door/.wh.kept": b"", "usr/bin/tool": b"tool"})
    for hard in (True, False):
        registry.push(f"{name}-link:scheduler-1.2.3", {"usr/bin/tool": Link(f"{outside}/kept", hard)})
        with pytest.raises(Unavailable, match="has no file"):
            pulled(f"{name}-link")
    assert pulled(name) == b"tool"
    assert [file.name for file in outside.iterdir()] == ["kept"]


@pytest.mark.parametrize("part", ["index", "manifest", "layer"])
def test_a_part_that_does_not_match_its_digest_stops_the_pull(registry, name, cached_files, part):
    layer = tarball({"usr/bin/tool": name.encode()})
    index = registry.push_index(f"{name}:scheduler-1.2.3", {Platform.node(): [layer]})["digest"]
    manifest = json.loads(registry.stored(index).read_text())["manifests"][0]["digest"]
    stored = registry.stored({"index": index, "manifest": manifest, "layer": sha256(layer)}[part])
    stored.write_bytes(stored.read_bytes() + b" ")
    with pytest.raises(ChecksumMismatch, match=f"should have sha256:{stored.parent.name}"):
        pulled(name)
    assert cached_files() == []


def test_a_moved_tag_is_refused_until_it_is_accepted(registry, name):
    registry.push(f"{name}:scheduler-1.2.3", {"usr/bin/tool": b"first"})
    assert pulled(name) == b"first"
    registry.push(f"{name}:scheduler-1.2.3", {"usr/bin/tool": b"second"})
    prune_cache(Cache(), timedelta(0))
    with pytest.raises(ChecksumMismatch, match=f"{name}:scheduler-1.2.3 for {Platform.node()} has changed") as raised:
        pulled(name)
    FirstSeen(Cache()).accept(*shlex.split(str(raised.value).partition("gpurepro cache accept")[2]))
    assert pulled(name) == b"second"


def test_a_minor_takes_the_newest_tag_of_its_form(registry, files, name):
    for version in ("1.2.9", "1.2.10", "1.3.0"):
        Mirror(files, registry).publish(recipe(name), version, {"bin/tool": version.encode()})
    for tag in ("admission-1.2.11", "scheduler-plugin-1.2.12", "scheduler-1.2.13-rc1"):
        registry.push(f"{name}:{tag}", OLD)
    assert Artifacts().get(recipe(name), Version(1, 2)).program("tool").read_text() == "1.2.10"


def test_tags_are_read_page_by_page(files):
    first = answer(200, b'{"tags": ["scheduler-1.0.0"]}', {"Link": '</v2/behind/tags/list?last=a>; rel="next"'})
    files.script("v2/quay.io/x/tags/list", first, answer(200, b'{"tags": ["scheduler-1.1.0"]}'))
    assert Artifacts().releases(recipe("quay.io/x")) == [Version(1, 0, 0), Version(1, 1, 0)]
    assert files.seen[1][0] == "/v2/quay.io/x/tags/list?last=a"


@pytest.mark.parametrize("body", [b"[]", b"{", b'{"manifests": [1]}', b'{"config": {"digest": "sha256:../x"}}'])
def test_a_malformed_manifest_is_a_clear_error(files, body):
    files.script("v2/quay.io/x/manifests/scheduler-1.2.3", answer(200, body))
    with pytest.raises(Unavailable, match=r"not JSON|no image for|lacks a SHA-256"):
        pulled("quay.io/x")
    assert len(files.seen) == 1


def test_a_registry_with_passwords_takes_the_users_credentials(registry, name, tmp_path, monkeypatch):
    registry.push(f"{name}:scheduler-1.2.3", OLD)
    (tmp_path / "htpasswd").write_text(HTPASSWD)
    auth = {"htpasswd": {"realm": "test", "path": str(tmp_path / "htpasswd")}}
    with run_registry(tmp_path / "locked", registry.storage, auth=auth) as locked:
        monkeypatch.setenv("GPUREPRO_MIRRORS", f"*={locked.url}")
        with pytest.raises(Unavailable, match="can be set in GPUREPRO_CREDENTIALS"):
            pulled(name)
        monkeypatch.setenv("GPUREPRO_CREDENTIALS", f"{urlsplit(locked.url).netloc}=me:wrong")
        with pytest.raises(Unavailable, match="were refused"):
            pulled(name)
        monkeypatch.setenv("GPUREPRO_CREDENTIALS", f"{urlsplit(locked.url).netloc}={LOGIN}")
        assert pulled(name) == b"old"


def grant(issuer):
    """A token service for the real registry, which checks the signature, the service and the scope."""

    def encoded(data):
        return base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).rstrip(b"=")

    def reply(handler):
        asked = parse_qs(urlsplit(handler.path).query)
        kind, repository, action = asked["scope"][0].split(":")
        access = [{"type": kind, "name": repository, "actions": [action]}]
        claims = {"iss": "test", "aud": asked["service"][0], "exp": int(time.time()) + 600, "access": access}
        certificate = base64.b64encode(ssl.PEM_cert_to_DER_cert(issuer.cert_pem.bytes().decode())).decode()
        signed = encoded({"alg": "RS256", "x5c": [certificate]}) + b"." + encoded(claims)
        key = serialization.load_pem_private_key(issuer.private_key_pem.bytes(), None)
        token = signed + b"." + encoded(key.sign(signed, padding.PKCS1v15(), hashes.SHA256()))
        handler.answer(200, json.dumps({"token": token.decode()}).encode())

    return reply


@pytest.mark.parametrize("login", [None, LOGIN])
def test_a_token_opens_the_registry_and_never_reaches_its_storage(registry, name, files, tmp_path, monkeypatch, login):
    registry.push_index(f"{name}:scheduler-1.2.3", {Platform.node(): [OLD]})
    issuer = trustme.CA(key_type=trustme.KeyType.RSA)
    issuer.cert_pem.write_to_path(bundle := str(tmp_path / "issuer.pem"))
    files.script("token", grant(issuer))
    auth = {"token": {"realm": f"{files.url}/token", "service": "hub", "issuer": "test", "rootcertbundle": bundle}}
    with serve_files(registry.storage) as storage:
        redirect = {"storage": [{"name": "redirect", "options": {"baseurl": storage.url}}]}
        with run_registry(tmp_path / "hub", registry.storage, auth=auth, middleware=redirect) as hub:
            monkeypatch.setenv("GPUREPRO_MIRRORS", f"*={hub.url}")
            monkeypatch.setenv("GPUREPRO_CREDENTIALS", f"{urlsplit(hub.url).netloc}={login}" if login else "")
            assert pulled(name) == b"old"
    sent = login and f"Basic {base64.b64encode(login.encode()).decode()}"
    assert [headers["Authorization"] for _, headers in files.seen] == [sent]
    assert [headers["Authorization"] for _, headers in storage.seen] == [None, None]


def test_a_token_that_expires_is_renewed(files):
    expired = answer(401, headers={"WWW-Authenticate": f'Bearer realm="{files.url}/token",service="hub"'})
    first = answer(200, b'{"tags": []}', {"Link": '<?last=a>; rel="next"'})
    files.script("v2/quay.io/x/tags/list", expired, first, expired, answer(200, b'{"tags": ["scheduler-1.1.0"]}'))
    files.script("token", answer(200, b'{"token": "one"}'), answer(200, b'{"access_token": "two"}'))
    assert Artifacts().releases(recipe("quay.io/x")) == [Version(1, 1, 0)]
    assert files.seen[-1][1]["Authorization"] == "Bearer two"
