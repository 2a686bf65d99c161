"""Reaching a user's cluster as kubectl would. Every server and proxy here is the test's own, on loopback."""

import base64
import json
import re
import select
import socket
import socketserver
import ssl
import sys
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
import trustme
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from commands import gpurepro
from gpurepro.errors import BadInput
from reading import read_cluster

NODES = "/api/v1/nodes"
MARKER = "MARKER-CREDENTIAL"
EXEC_API = "client.authentication.k8s.io/v1"


class ApiServer(BaseHTTPRequestHandler):
    """Five nodes, two to a page if pages are asked for. `refuse` may give a status and headers in their place."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.asked.append(SimpleNamespace(path=url.path, query=query, headers=self.headers))
        status, headers = self.server.refuse(url.path, query) or (200, {})
        answer = {"message": f"refused {self.headers['Authorization']}"}
        if status == 200 and url.path.endswith("/version"):
            answer = {"major": "1", "gitVersion": "v1.33.4"}
        elif status == 200 and url.path == NODES:
            start = int(query.get("continue", 0))
            end = min(5, start + 2) if "limit" in query else 5
            nodes = [{"metadata": {"name": f"node-{n}", "uid": f"uid-{n}"}} for n in range(start, end)]
            answer = {"items": nodes, "metadata": {"continue": str(end) if end < 5 else ""}}
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class Socks5(socketserver.BaseRequestHandler):
    """Notes the name that it is asked for, and leads every connection to `target`."""

    def handle(self):
        client = self.request
        client.recv(16)
        client.sendall(b"\x05\x00")
        request = client.recv(300)
        self.server.asked.append(request[5:-2].decode() if request[3] == 3 else "an address")
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.target) as target:
            while data := (source := select.select([client, target], [], [])[0][0]).recv(1 << 16):
                (target if source is client else client).sendall(data)


@pytest.fixture(autouse=True)
def no_ambient_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def started(handler=ApiServer, tls=None):
            server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.asked, server.refuse = [], lambda *_: None
            server.address = f"127.0.0.1:{server.server_port}"
            server.url = f"http{'s' * bool(tls)}://{server.address}"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            servers.callback(server.shutdown)
            return server

        yield started


@pytest.fixture
def kubeconfig(tmp_path):
    def written(server, user=None, **cluster):
        cluster = {"server": server} | {key.replace("_", "-"): value for key, value in cluster.items()}
        config = {
            "current-context": "prod",
            "contexts": [{"name": "prod", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user or {"token": MARKER}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        return tmp_path / "config"

    return written


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(urllib3.util.retry, "time", SimpleNamespace(sleep=waited.append, time=time.time))
    return waited


def has_every_node(dump):
    return len(dump.of_kind("Node")) == 5 and "Node" in dump.listed and not dump.unread


def refusal_of(path):
    with pytest.raises(BadInput) as raised:
        read_cluster(path)
    assert MARKER not in str(raised.value)
    return str(raised.value)


def on_later_pages(*refusals):
    left = list(refusals)
    return lambda path, query: left.pop(0) if "continue" in query and left else None


@pytest.mark.parametrize(
    ("refusals", "seconds"),
    [
        ([(429, {"Retry-After": "3"}), (429, {"Retry-After": "1"})], [3, 1]),
        ([(503, {"Retry-After": "2"})], [2]),
        ([(429, {}), (429, {})], [0.5]),
        ([(429, {"Retry-After": "86400"})], [60]),
    ],
)
def test_a_throttled_request_waits_as_it_is_told(serve, kubeconfig, waits, refusals, seconds):
    server = serve()
    server.refuse = on_later_pages(*refusals)
    assert has_every_node(read_cluster(kubeconfig(server.url)))
    assert waits == seconds


def test_a_server_that_throttles_for_good_is_given_up_and_nothing_counts_as_listed(serve, kubeconfig, waits):
    server = serve()
    server.refuse = lambda path, _: path != "/version" and (429, {"Retry-After": "1"})
    dump = read_cluster(kubeconfig(server.url))
    assert ("HTTP 429" in dump.unread[0].reason, dump.listed, sum(waits)) == (True, set(), 30)
    assert "the rest was not asked for" in dump.unread[-1].reason


@pytest.mark.parametrize("expiries", [1, 2, 100])
def test_a_list_that_expires_starts_again(serve, kubeconfig, expiries):
    server = serve()
    server.refuse = on_later_pages(*[(410, {})] * expiries)
    assert has_every_node(read_cluster(kubeconfig(server.url)))


def test_a_list_that_is_always_gone_is_not_read(serve, kubeconfig):
    server = serve()
    server.refuse = lambda path, _: path == NODES and (410, {})
    dump = read_cluster(kubeconfig(server.url))
    assert ([each.place.file for each in dump.unread], "Node" in dump.listed) == ([NODES], False)


def test_a_redirect_is_not_followed(serve, kubeconfig):
    server, other = serve(), serve()
    server.refuse = lambda *_: (302, {"Location": f"{other.url}/version"})
    assert "HTTP 302" in refusal_of(kubeconfig(server.url))
    assert not other.asked


def plugin(code):
    arguments = ["-c", f"import os, sys\n{code}", f"--client-secret={MARKER}-1"]
    env = [{"name": "SECRET", "value": f"{MARKER}-2"}]
    return {"exec": {"apiVersion": EXEC_API, "command": sys.executable, "args": arguments, "env": env}}


def printing(status):
    return f"print({json.dumps({'apiVersion': EXEC_API, 'kind': 'ExecCredential', 'status': status})!r})"


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        (plugin(f"print('{MARKER}'); sys.exit('the session has expired')"), "returned 1. the session has expired"),
        (plugin("sys.exit(f'bad login: {sys.argv[1]} {os.getenv(\"SECRET\")}')"), "bad login: --client-secret=... ..."),
        (plugin(f"print('token {MARKER}')"), "failed to decode"),
        (plugin(printing({"tokn": MARKER})), "missing token"),
        (plugin(printing({"clientCertificateData": MARKER})), "missing clientKeyData"),
        (plugin(printing({"token": MARKER, "expirationTimestamp": MARKER})), "failed"),
        ({"exec": {"apiVersion": EXEC_API, "command": "./not-installed"}}, "No such file"),
    ],
    ids=["fails", "repeats its input", "no JSON", "no token", "no key", "bad expiry", "missing"],
)
def test_a_failing_credential_plugin_stops_with_its_own_error(serve, kubeconfig, user, cause):
    server = serve()
    refusal = refusal_of(kubeconfig(server.url, user))
    assert "its credential plugin" in refusal
    assert cause in refusal
    assert not server.asked


def test_a_working_credential_plugin_is_used(serve, kubeconfig):
    server = serve()
    assert has_every_node(read_cluster(kubeconfig(server.url, plugin(printing({"token": "fresh"})))))
    assert {each.headers["Authorization"] for each in server.asked} == {"Bearer fresh"}


def test_a_token_file_may_end_in_a_newline(serve, kubeconfig, tmp_path):
    server = serve()
    (tmp_path / "token").write_text(f"{MARKER}\n")
    assert has_every_node(read_cluster(kubeconfig(server.url, {"tokenFile": "token"})))
    assert server.asked[0].headers["Authorization"] == f"Bearer {MARKER}"
    assert "line break" in refusal_of(kubeconfig(server.url, {"token": f"{MARKER}\nmore"}))


def test_a_refusal_names_the_cluster_and_not_the_token(serve, kubeconfig):
    server = serve()
    server.refuse = lambda *_: (401, {})
    assert f"HTTP 401: refused Bearer ... (context prod, server {server.url})" in refusal_of(kubeconfig(server.url))


@pytest.mark.parametrize("url", ["http://me:{0}/x@{1}", "http://me:{0}#@{1}", "me:{0}@[{1}", "ftp://{0}@{1}"])
def test_a_malformed_url_is_not_quoted(serve, kubeconfig, url):
    server = serve()
    url = url.format(MARKER, server.address)
    assert "its server is not a well-formed URL" in refusal_of(kubeconfig(url))
    assert "its proxy-url is not a well-formed URL" in refusal_of(kubeconfig(server.url, proxy_url=url))


@pytest.mark.parametrize("line", [f'token: "{MARKER}', f"token: {MARKER}: x", f"token: *{MARKER}", f"token: !{MARKER}"])
def test_broken_yaml_is_not_quoted(tmp_path, line):
    (tmp_path / "config").write_text(f"users:\n- user:\n    {line}\n")
    assert re.search(r"config: line [34]: ", refusal_of(tmp_path / "config"))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"])
def test_loopback_is_reached_directly(serve, kubeconfig, monkeypatch, host, variable):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host).configure_cert(tls)
    server, proxy = serve(tls=tls), serve()
    monkeypatch.setenv(variable, proxy.url)
    monkeypatch.setenv("NO_PROXY", "other.invalid")
    trusted = base64.b64encode(authority.cert_pem.bytes()).decode()
    path = kubeconfig(f"https://{host}:{server.server_port}", certificate_authority_data=trusted)
    assert has_every_node(read_cluster(path))


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_another_server_is_reached_through_the_environment_s_proxy(serve, kubeconfig, monkeypatch, scheme):
    proxy = serve()
    monkeypatch.setenv("HTTP_PROXY", f"{scheme}me:p%40ss@{proxy.address}")
    assert has_every_node(read_cluster(kubeconfig("http://cluster.invalid")))
    assert proxy.asked[0].headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


def test_a_proxy_url_applies_to_loopback_too_whatever_no_proxy_says(serve, kubeconfig, monkeypatch):
    server, proxy = serve(), serve()
    monkeypatch.setenv("NO_PROXY", "*")
    assert has_every_node(read_cluster(kubeconfig(server.url, proxy_url=proxy.url)))
    assert not server.asked


def test_a_socks_proxy_looks_the_server_up(serve, kubeconfig):
    server, proxy = serve(), serve(Socks5)
    proxy.target = server.server_address
    path = kubeconfig(f"http://localhost:{server.server_port}", proxy_url=f"socks5://{proxy.address}")
    assert has_every_node(read_cluster(path))
    assert set(proxy.asked) == {"localhost"}


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_dead_proxy_s_password_is_not_quoted(serve, kubeconfig, scheme):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        proxy = f"{scheme}://me:{MARKER}@127.0.0.1:{unanswered.getsockname()[1]}"
        assert "no answer" in refusal_of(kubeconfig(f"http://me:{MARKER}@{serve().address}/{MARKER}", proxy_url=proxy))


def old_authority(folder):
    """Its certificate, and a server's TLS for `kubernetes`. Neither certificate has a key identifier."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("authority", "server")}
    names = {name: x509.Name.from_rfc4514_string(f"CN={name}") for name in keys}
    now, day, pem = datetime.now(UTC), timedelta(days=1), serialization.Encoding.PEM

    def signed(name, extension):
        builder = x509.CertificateBuilder(
            names["authority"], names[name], keys[name].public_key(), x509.random_serial_number()
        )
        builder = builder.not_valid_before(now - day).not_valid_after(now + day).add_extension(extension, False)
        return builder.sign(keys["authority"], hashes.SHA256()).public_bytes(pem)

    key = keys["server"].private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server").write_bytes(key + signed("server", x509.SubjectAlternativeName([x509.DNSName("kubernetes")])))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server")
    return signed("authority", x509.BasicConstraints(True, None)), tls


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_an_authority_with_no_key_identifier_passes_and_chain_and_name_are_still_verified(
    serve, kubeconfig, tmp_path, monkeypatch
):
    # urllib3 is strict from Python 3.13 on.
    monkeypatch.setattr(urllib3.util.ssl_, "sys", SimpleNamespace(**vars(sys) | {"version_info": (3, 13)}))
    stranger, _ = old_authority(tmp_path)
    authority, tls = old_authority(tmp_path)
    (tmp_path / "ours").write_bytes(authority)
    (tmp_path / "theirs").write_bytes(stranger)
    url, named = serve(tls=tls).url, {"tls_server_name": "kubernetes"}
    assert has_every_node(read_cluster(kubeconfig(url, certificate_authority="ours", **named)))
    assert "mismatch" in refusal_of(kubeconfig(url, certificate_authority="ours"))
    assert "CERTIFICATE_VERIFY_FAILED" in refusal_of(kubeconfig(url, certificate_authority="theirs", **named))
    assert "CERTIFICATE_VERIFY_FAILED" in refusal_of(kubeconfig(url, **named))
    assert has_every_node(read_cluster(kubeconfig(url, insecure_skip_tls_verify=True)))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ours"))
    assert has_every_node(read_cluster(kubeconfig(url, **named)))


def test_diagnose_names_the_context_and_the_server_and_no_credential(serve, kubeconfig):
    server = serve()
    path = kubeconfig(f"http://me:{MARKER}@{server.address}/{MARKER}")
    text, data = (gpurepro("diagnose", "--kubeconfig", path, *flags) for flags in ([], ["--json"]))
    assert text.stdout.startswith(f"Read the cluster of context prod, server {server.url}\n")
    assert json.loads(data.stdout)["cluster"] == f"context prod, server {server.url}"
    assert MARKER not in text.stdout + text.stderr + data.stdout + data.stderr


@pytest.mark.parametrize(("command", "more"), [("capture", []), ("upgrade", ["missing.yaml"])])
def test_the_other_commands_name_them_too(serve, kubeconfig, tmp_path, command, more):
    server = serve()
    path = kubeconfig(f"http://me:{MARKER}@{server.address}/{MARKER}")
    done = gpurepro(command, "--kubeconfig", path, *more, "--out", "out", cwd=tmp_path)
    assert f"Read the cluster of context prod, server {server.url}\n" in done.stdout + done.stderr
    assert MARKER not in done.stdout + done.stderr
