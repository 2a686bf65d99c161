import base64
import socket
import ssl
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
import trustme

from gpurepro.artifacts import Artifacts, Recipe, Release, ReleaseFile, progress
from gpurepro.artifacts.release import hosts
from gpurepro.artifacts.release.client import seconds_to_wait
from gpurepro.artifacts.release.settings import Settings
from gpurepro.artifacts.tools import KUBECTL
from gpurepro.errors import BadInput, ChecksumMismatch, Unavailable
from gpurepro.versions import Version
from mirror import answer, serve_files

V = Version(1, 2, 3)
URL = "https://files.test/a"
CUT = answer(200, b"the first part, longer than the whole", {"Content-Length": 999})


def recipe(name):
    return Recipe(name, (), (Release((ReleaseFile(f"https://files.test/{name}", "file"),)),))


def fetched(name="a", artifacts=None):
    return ((artifacts or Artifacts()).get(recipe(name), V).root / "file").read_bytes()


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def secure(authority, tmp_path, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with serve_files(tmp_path / "secure", context) as server:
        monkeypatch.setenv("GPUREPRO_MIRRORS", f"*={server.url}")
        yield server


@pytest.fixture
def bundle(authority, tmp_path):
    path = tmp_path / "ca.pem"
    path.write_text("Émis par nous\r\n" + authority.cert_pem.bytes().decode(), encoding="utf-16")
    return str(path)


def test_a_cut_connection_and_a_server_error_are_retried_with_back_off(files, waits):
    files.put(URL, b"whole")
    files.script(URL, lambda handler: None, CUT, answer(503))
    assert fetched() == b"whole"
    assert [0.5 <= waits[0] <= 1, 1 <= waits[1] <= 1.5, 2 <= waits[2] <= 2.5] == [True] * 3


def test_a_connection_that_is_always_cut_leaves_no_entry(files, waits, cached_files):
    files.script(URL, *[CUT] * 4)
    with pytest.raises(Unavailable, match=f"{files.host} failed 4 times in a row: IncompleteRead"):
        fetched()
    assert cached_files() == []


def test_a_429_is_retried_when_the_server_says(files, waits):
    files.put(URL, b"whole")
    files.script(URL, answer(429, headers={"Retry-After": 17}))
    assert (fetched(), waits) == (b"whole", [17])


def test_a_long_retry_after_ends_the_host_for_this_run(files, waits):
    files.script(URL, answer(429, headers={"Retry-After": 21600}))
    artifacts = Artifacts()
    for name in "ab":
        with pytest.raises(Unavailable, match="429 Too Many Requests, and asks to wait 21600 s"):
            fetched(name, artifacts)
    assert (len(files.seen), waits) == (1, [])


def test_retry_after_may_be_a_date_or_nonsense():
    assert seconds_to_wait(formatdate(time.time() + 20000, usegmt=True)) == pytest.approx(20000, rel=0.05)
    assert seconds_to_wait(formatdate(0, usegmt=True)) == 0
    assert [seconds_to_wait(text) for text in ("", "soon", "-1", "nan")] == [None] * 4


def test_a_missing_file_is_not_retried_and_does_not_end_the_host(files):
    files.put("https://files.test/b", b"there")
    artifacts = Artifacts()
    with pytest.raises(Unavailable, match="404"):
        fetched("a", artifacts)
    assert (fetched("b", artifacts), len(files.seen)) == (b"there", 2)


def test_a_host_that_refuses_is_tried_once_a_run(monkeypatch, closed_port):
    monkeypatch.setenv("GPUREPRO_MIRRORS", f"*=http://{closed_port}")
    tried, connect = [], socket.create_connection
    monkeypatch.setattr(socket, "create_connection", lambda *arguments: tried.append(1) or connect(*arguments))
    artifacts = Artifacts()
    for name in "ab":
        with pytest.raises(Unavailable, match=f"{closed_port} cannot be reached"):
            fetched(name, artifacts)
    assert len(tried) == 1


def test_a_connection_that_hangs_is_abandoned(monkeypatch):
    monkeypatch.setattr(hosts, "CONNECT_SECONDS", 0.01)
    monkeypatch.setattr(socket, "create_connection", lambda *_: threading.Event().wait())
    with pytest.raises(Unavailable, match="cannot be reached: no answer"):
        fetched()


def test_a_host_that_accepts_and_never_answers_is_not_retried(monkeypatch, waits):
    monkeypatch.setattr(hosts, "SILENCE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("GPUREPRO_MIRRORS", f"*=http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(Unavailable, match="cannot be reached: timed out"):
            fetched()
    assert waits == []


def test_a_proxy_is_used_unless_no_proxy_names_the_host(files, monkeypatch, closed_port):
    files.put(URL, b"whole")
    monkeypatch.setenv("GPUREPRO_MIRRORS", f"*=http://{closed_port}")
    monkeypatch.setenv("http_proxy", files.url)
    with pytest.raises(Unavailable, match="cannot be reached"):
        fetched()
    monkeypatch.delenv("no_proxy")
    assert fetched() == b"whole"
    assert [path for path, _ in files.seen] == [f"http://{closed_port}/files.test/a"]


def test_a_dead_proxy_is_named_as_the_cause(monkeypatch, closed_port):
    monkeypatch.setenv("http_proxy", f"http://user:secret@{closed_port}")
    monkeypatch.delenv("no_proxy")
    with pytest.raises(Unavailable, match="through the proxy") as raised:
        fetched()
    assert "secret" not in str(raised.value)


def test_a_private_ca_is_trusted_only_when_named(secure, bundle, monkeypatch):
    secure.put(URL, b"whole")
    with pytest.raises(Unavailable, match="to trust a private CA, set GPUREPRO_CA_BUNDLE"):
        fetched()
    monkeypatch.setenv("GPUREPRO_CA_BUNDLE", bundle)
    assert fetched() == b"whole"


def test_a_redirect_from_https_to_http_is_refused(secure, bundle, files, monkeypatch):
    monkeypatch.setenv("GPUREPRO_CA_BUNDLE", bundle)
    secure.script(URL, answer(302, headers={"Location": f"{files.url}/a?signature=secret"}))
    with pytest.raises(Unavailable, match=r"/\.\.\., which is not an HTTPS address"):
        fetched()
    assert files.seen == []


@pytest.mark.parametrize(("location", "complaint"), [("a", "too many redirects"), ("http://[", "not an HTTPS")])
def test_a_broken_redirect_is_a_clear_error(files, location, complaint):
    files.script(URL, *[answer(302, headers={"Location": location})] * 20)
    with pytest.raises(Unavailable, match=complaint):
        fetched()


def test_credentials_go_to_their_own_host_and_no_further(files, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login other password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("GPUREPRO_CREDENTIALS", f"{files.host}=me:pass")
    with serve_files(tmp_path / "storage") as storage:
        storage.put("c", b"whole")
        files.script(URL, answer(302, headers={"Location": "/b"}))
        files.script("b", answer(307, headers={"Location": f"{storage.url}/c"}))
        assert fetched() == b"whole"
    login = f"Basic {base64.b64encode(b'me:pass').decode()}"
    assert [headers["Authorization"] for _, headers in files.seen + storage.seen] == [login, login, None]


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("GPUREPRO_MIRRORS", "https://mirror.test", "entry 1 is not of the form HOST="),
        ("GPUREPRO_MIRRORS", "a.test=http://b.test,c.test=https://me:secret@d.test", "entry 2"),
        ("GPUREPRO_CREDENTIALS", "a.test=secret", "HOST=USER:PASSWORD"),
        ("GPUREPRO_CA_BUNDLE", "absent.pem", "absent.pem: No such file"),
        ("GPUREPRO_CA_BUNDLE", __file__, "no valid PEM certificate"),
    ],
)
def test_a_bad_setting_is_named_without_its_password(monkeypatch, variable, value, complaint):
    monkeypatch.setenv(variable, value)
    with pytest.raises(BadInput, match=f"^{variable}: .*{complaint}") as raised:
        Artifacts()
    assert "secret" not in str(raised.value)


def test_mirrors_replace_only_their_own_hosts(monkeypatch):
    monkeypatch.setenv("GPUREPRO_MIRRORS", "GitHub.com=https://m.test/gh/, quay.io=https://m.test:5000/quay")
    settings = Settings.from_environment()
    assert settings.file_url("https://github.com/a/b") == "https://m.test/gh/a/b"
    assert settings.file_url("https://dl.k8s.io/a") == "https://dl.k8s.io/a"
    assert settings.repository_url("quay.io/a/b") == "https://m.test:5000/v2/quay/a/b"
    assert settings.repository_url("docker.io/a/b") == "https://registry-1.docker.io/v2/a/b"


def test_prefetch_downloads_side_by_side(files):
    all_asked = threading.Barrier(3, timeout=20)
    for name in "abc":
        files.script(f"https://files.test/{name}", lambda handler: (all_asked.wait(), handler.answer(200, b"whole")))
    Artifacts().prefetch([(recipe(name), V) for name in "abca"])
    assert [fetched(name, Artifacts(offline=True)) for name in "abc"] == [b"whole"] * 3


def test_a_wrong_checksum_stops_the_other_downloads(mirror, cached_files):
    mirror.publish(KUBECTL, V, {"bin/kubectl": b"right"})
    next(mirror.files.root.rglob("kubectl")).write_bytes(b"wrong")
    mirror.files.put(URL, b"whole")
    mirror.files.script(URL, answer(429, headers={"Retry-After": 60}))
    with pytest.raises(ChecksumMismatch):
        Artifacts().prefetch([(recipe("a"), V), (KUBECTL, V)])
    assert cached_files() == []


def test_a_slow_download_says_how_much_has_come(files, monkeypatch):
    told = threading.Event()
    monkeypatch.setattr(progress, "_DOWNLOAD_REMINDER_SECONDS", 0.01)
    monkeypatch.setattr(progress, "say", lambda line: "a 1.2.3 (release) ... 2 MiB in" in line and told.set())

    def stall(handler):
        handler.answer(200, bytes(5 << 19), {"Content-Length": (5 << 19) + 1})
        told.wait(20)
        handler.wfile.write(b"!")

    files.script(URL, stall)
    assert fetched().endswith(b"!")
    assert told.is_set()


def test_a_disk_that_takes_no_more_is_a_clear_error_and_a_later_fetch_works(mirror, cached_files):
    mirror.publish(KUBECTL, "1.34.3", {"bin/kubectl": bytes(1 << 20)})
    program = """
import resource
from gpurepro.artifacts import Artifacts, tools
resource.setrlimit(resource.RLIMIT_FSIZE, (99999, 99999))
Artifacts().get(tools.KUBECTL, tools.Version(1, 34, 3))
"""
    done = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True)
    assert "GpureproError: cannot write to the cache" in done.stderr
    assert cached_files() == []
    assert Artifacts().get(KUBECTL, Version(1, 34, 3)).program("kubectl").stat().st_size == 1 << 20


def test_a_download_outlives_the_reader_of_its_progress(files, monkeypatch):
    def closed(text):
        raise BrokenPipeError

    files.put(URL, b"whole")
    monkeypatch.setattr(progress, "sys", SimpleNamespace(stderr=SimpleNamespace(write=closed)))
    assert fetched() == b"whole"
