import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from gpurepro.dump import mentioning
from gpurepro.errors import BadInput
from reading import read_cluster

KUEUE = "kueue.x-k8s.io"
LOG = "/api/v1/namespaces/ops/pods/kueue-controller-manager-1/log"


def named(name, namespace="ops", **parts):
    return {"metadata": {"name": name, "namespace": namespace, "uid": name}, **parts}


class Handler(BaseHTTPRequestHandler):
    """Serves `answers`: a list in pages of two, a number as a refusal, text and mappings as they are."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.asked.append((url.path, query))
        self.server.accepted[url.path] = self.headers["Accept"]
        answer = self.server.answers.get(url.path, 404) if self.headers["Authorization"] == "Bearer t" else 401
        status = answer if isinstance(answer, int) else 200
        if isinstance(answer, list):
            start = int(query.get("continue", 0))
            more = {"continue": str(start + 2)} if answer[start + 2 :] else {}
            answer = {"items": answer[start : start + 2], "metadata": more}
        self.send_response(status)
        self.end_headers()
        self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    def log_message(self, *_):
        pass


def write_kubeconfig(path, port, token="t"):
    config = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u", "namespace": "ml"}}],
        "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
        "users": [{"name": "u", "user": {"token": token}}],
    }
    path.write_text(json.dumps(config))
    return path


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        versions = [{"groupVersion": f"{KUEUE}/{version}"} for version in ("v1beta2", "v1beta1")]
        controller = {"containers": [{"name": "manager", "image": "example.com/kueue:v0.17.0"}]}
        server.asked, server.accepted = [], {}
        server.answers = {
            "/version": {"major": "1", "gitVersion": "v1.33.4"},
            "/apis": {"groups": [{"name": KUEUE, "versions": versions, "preferredVersion": versions[0]}]},
            "/api/v1/nodes": [named(f"node-{number}") for number in range(5)],
            "/api/v1/pods": [named("kueue-controller-manager-1", spec=controller), named("trainer", "ml")],
            "/api/v1/events": [named("e", involvedObject={"kind": "Pod", "name": "trainer"}, reason="Pulling")],
            "/api/v1/namespaces/ops/configmaps": [named("kueue-manager-config", data={"a": "b"}), named("private")],
            f"/apis/{KUEUE}/v1beta2/workloads": [named("held", "ml")],
            LOG: "calm\nboom\n",
        }
        server.kubeconfig = write_kubeconfig(tmp_path / "config", server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_cluster_is_read_page_by_page(server):
    before = server.kubeconfig.read_bytes()
    dump = read_cluster(server.kubeconfig, mentioning("boom"))
    assert len(dump.of_kind("Node")) == 5
    assert [found.name for found in dump.of_kind("Workload", KUEUE)] == ["held"]
    assert [found.name for found in dump.of_kind("ConfigMap")] == ["kueue-manager-config"]
    assert [event.reason for event in dump.events] == ["Pulling"]
    assert [(line.text, line.place.file) for line in dump.logs] == [("boom", LOG)]
    assert {name: str(found.version) for name, found in dump.versions.items()} == {
        "kubernetes": "1.33.4",
        "kueue": "0.17.0",
    }
    assert {"Node", "Workload", "LocalQueue"} <= dump.listed
    assert not dump.unread
    assert server.kubeconfig.read_bytes() == before


def test_it_asks_for_no_secrets_and_only_for_tails_of_controllers_logs(server):
    read_cluster(server.kubeconfig)
    assert not [path for path, _ in server.asked if "secret" in path]
    logs = [(path, set(query)) for path, query in server.asked if path.endswith("/log")]
    assert logs == [(LOG, {"container", "tailLines", "limitBytes"})]


def test_only_the_names_of_secrets_are_asked_for_and_only_where_a_pod_may_wait_for_one(server):
    token = {"name": "kube-api-access-x", "projected": {"sources": [{"configMap": {"name": "kube-root-ca.crt"}}]}}
    spec = {"containers": [{"envFrom": [{"secretRef": {"name": "hub"}}]}], "volumes": [token]}
    server.answers["/api/v1/pods"] = [
        named("waits", "ml", spec=spec, status={"phase": "Pending"}),
        named("runs", "web", spec=spec, status={"phase": "Running"}),
    ]
    path = "/api/v1/namespaces/ml/secrets"
    server.answers[path] = {"kind": "Table", "rows": [{"cells": ["other", "Opaque", 1, "2d"]}]}
    dump = read_cluster(server.kubeconfig)
    asked = [each for each in server.asked if each[0].endswith(("secrets", "configmaps"))]
    assert (asked, "as=Table" in server.accepted[path]) == ([(path, {"includeObject": "None"})], True)
    lacks = [dump.lacks("Secret", *each) for each in (("ml", "hub"), ("ml", "other"), ("web", "hub"))]
    assert lacks == [True, False, False]

    server.answers[path] = [named("other", "ml", data={"key": "c2VjcmV0"})]
    dump = read_cluster(server.kubeconfig)
    assert (dump.of_kind("Secret"), dump.lacks("Secret", "ml", "hub")) == ([], False)


def test_all_that_can_hold_a_workload_is_listed(server):
    kinds = {"PodDisruptionBudget", "PersistentVolume", "StorageClass", "ServiceAccount", "Lease", "ResourceSlice"}
    listed = read_cluster(server.kubeconfig).listed
    assert (kinds - listed, listed & {"Secret", "ConfigMap"}) == (set(), set())


def test_a_config_map_that_a_controller_mounts_is_read_whatever_its_name(server):
    server.answers["/api/v1/pods"][0]["spec"]["volumes"] = [{"configMap": {"name": "private"}}]
    assert len(read_cluster(server.kubeconfig).of_kind("ConfigMap")) == 2


def test_it_carries_on_where_access_is_denied_and_tries_the_context_s_namespace(server):
    workloads = f"/apis/{KUEUE}/v1beta2/workloads"
    server.answers |= dict.fromkeys(("/version", "/apis", "/api/v1/nodes", workloads, LOG), 403)
    server.answers[f"/apis/{KUEUE}/v1beta2/namespaces/ml/workloads"] = [named("mine", "ml")]
    dump = read_cluster(server.kubeconfig)
    assert [each.place.file for each in dump.unread] == ["/version", "/apis", "/api/v1/nodes", workloads, LOG]
    assert all("403" in each.reason for each in dump.unread)
    assert [found.name for found in dump.of_kind("Workload")] == ["mine"]
    assert {"Pod", "Node", "Workload"} & dump.listed == {"Pod"}


def test_the_stored_version_is_read_while_conversion_is_down(server):
    server.answers[f"/apis/{KUEUE}/v1beta2/workloads"] = 500
    server.answers[f"/apis/{KUEUE}/v1beta1/workloads"] = [named("stored")]
    assert [found.name for found in read_cluster(server.kubeconfig).of_kind("Workload")] == ["stored"]


def test_pages_that_never_end_are_given_up(server):
    server.answers["/api/v1/nodes"] = {"items": [], "metadata": {"continue": "again"}}
    assert "same page twice" in read_cluster(server.kubeconfig).unread[0].reason


def test_wrong_credentials_are_bad_input(server, tmp_path):
    with pytest.raises(BadInput, match="other: cannot read its cluster: HTTP 401"):
        read_cluster(write_kubeconfig(tmp_path / "other", server.server_port, token="wrong"))


def test_a_cluster_that_is_down_is_bad_input(tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(BadInput, match="no answer"):
            read_cluster(write_kubeconfig(tmp_path / "config", unanswered.getsockname()[1]))


@pytest.mark.parametrize("text", [None, "", "just words", "clusters: 3", "a: ["])
def test_a_bad_kubeconfig_is_named_and_the_ambient_one_is_not_used(server, tmp_path, monkeypatch, text):
    monkeypatch.setenv("KUBECONFIG", str(server.kubeconfig))
    if text is not None:
        (tmp_path / "mine").write_text(text)
    with pytest.raises(BadInput, match="mine"):
        read_cluster(tmp_path / "mine")
    assert not server.asked
