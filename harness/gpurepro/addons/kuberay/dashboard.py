"""A model of Ray's dashboard: the least that KubeRay asks of a head pod, for heads that never run.

It is a script that runs beside the control plane, with the standard library alone. It is the operator's HTTP
proxy, so one address answers for every head, and it forwards nothing.
"""

import http.client
import json
import os
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol
from urllib.parse import quote, unquote, urlsplit

PORT = 8265
FINISH_ANNOTATION = "gpurepro.io/finish"
_JOBS, _APPLICATIONS, _HEALTH = "/api/jobs/", "/api/serve/applications/", "/-/healthz"

Reply = tuple[HTTPStatus, dict[str, Any]]
_NOT_FOUND: Reply = HTTPStatus.NOT_FOUND, {}


class Get(Protocol):
    def __call__(self, path: str, /) -> dict[str, Any]:
        """From the API server. Empty if there is no such object."""


class Dashboards:
    def __init__(self) -> None:
        self._applications: dict[str, list[dict[str, Any]]] = {}
        """By the head pod's uid, so that a new head has forgotten them, as a real one has."""
        self._job_names: dict[tuple[str, str], str] = {}

    def answer(self, get: Get, method: str, url: str, body: bytes) -> Reply | None:
        """None where no head runs at that address."""
        address = urlsplit(url)
        if address.path.endswith(_HEALTH):
            return HTTPStatus.OK, {}
        service, _, rest = (address.hostname or "").partition(".")
        namespace = rest.partition(".")[0]
        if not (head := _running_head(get, namespace, service)):
            return None
        if address.path == _APPLICATIONS and method == "PUT":
            self._applications[head["metadata"]["uid"]] = json.loads(body).get("applications") or []
            return HTTPStatus.OK, {}
        if address.path == _APPLICATIONS:
            return HTTPStatus.OK, {"applications": self._application_statuses(get, head)}
        if address.path.startswith(_JOBS) and method == "GET":
            status = _job_status(get, self._job(get, namespace, unquote(address.path.removeprefix(_JOBS))))
            return (HTTPStatus.OK, {"status": status}) if status else _NOT_FOUND
        if address.path.startswith(_JOBS) and address.path.endswith("/stop"):
            return HTTPStatus.OK, {"stopped": True}
        return _NOT_FOUND

    def _application_statuses(self, get: Get, head: dict[str, Any]) -> dict[str, Any]:
        """They run once every worker does, since any of the workers may be needed."""
        metadata = head["metadata"]
        cluster = get(f"{_ray(metadata['namespace'])}/rayclusters/{metadata['labels']['ray.io/cluster']}")
        counts = cluster.get("status", {})
        ready = counts.get("readyWorkerReplicas", 0) >= counts.get("desiredWorkerReplicas", 0)
        status: dict[str, Any] = {"status": "RUNNING" if ready else "DEPLOYING", "deployments": {}}
        return {each.get("name", "default"): status for each in self._applications.get(metadata["uid"], ())}

    def _job(self, get: Get, namespace: str, job_id: str) -> dict[str, Any]:
        """Each RayJob is asked after every three seconds, so they are listed only for an id that is new."""
        if name := self._job_names.get((namespace, job_id)):
            job = get(f"{_ray(namespace)}/rayjobs/{name}")
            if _id_of(job) == job_id:
                return job
        for job in get(f"{_ray(namespace)}/rayjobs").get("items", ()):
            if _id_of(job) == job_id:
                self._job_names[namespace, job_id] = job["metadata"]["name"]
                return dict(job)
        return {}


class PromptAnswers:
    """KubeRay waits two seconds. While the API server is slow or absent it gets the last answer, not a failing Ray."""

    def __init__(self, patience: float = 0.3) -> None:
        self._patience, self._threads = patience, ThreadPoolExecutor(4)
        self._last: dict[object, Reply | None] = {}

    def to(self, question: object, find_out: Callable[[], Reply | None]) -> Reply | None:
        def remembered() -> Reply | None:
            self._last[question] = reply = find_out()
            return reply

        try:
            return self._threads.submit(remembered).result(self._patience if self._last.get(question) else None)
        except (OSError, http.client.HTTPException):  # a TimeoutError is one
            return self._last.get(question)


def _running_head(get: Get, namespace: str, service: str) -> dict[str, Any] | None:
    pods = f"/api/v1/namespaces/{quote(namespace)}"
    if not (selector := get(f"{pods}/services/{quote(service)}").get("spec", {}).get("selector")):
        return None
    labels = quote(",".join(f"{key}={value}" for key, value in selector.items()))
    heads = get(f"{pods}/pods?labelSelector={labels}&fieldSelector=status.phase%3DRunning").get("items")
    return heads[0] if heads else None


def _job_status(get: Get, job: dict[str, Any]) -> str:
    """It begins once its submitter runs, and succeeds when that does. Empty until it has begun."""
    if not job:
        return ""
    metadata = job["metadata"]
    if job["spec"].get("submissionMode", "K8sJobMode") != "K8sJobMode":
        return "SUCCEEDED" if FINISH_ANNOTATION in metadata.get("annotations", {}) else "RUNNING"
    submitter = get(f"/apis/batch/v1/namespaces/{metadata['namespace']}/jobs/{metadata['name']}").get("status", {})
    if submitter.get("succeeded"):
        return "SUCCEEDED"
    return "RUNNING" if submitter.get("ready") or job["status"].get("jobStatus") else ""


def _id_of(job: dict[str, Any]) -> str | None:
    return dict(job.get("status", {})).get("jobId")


def _ray(namespace: str) -> str:
    return f"/apis/ray.io/v1/namespaces/{quote(namespace)}"


def main() -> None:
    dashboards, answers, local = Dashboards(), PromptAnswers(), threading.local()
    tls = ssl.create_default_context(cafile=os.environ["API_AUTHORITY"])
    tls.load_cert_chain(os.environ["API_CERTIFICATE"], os.environ["API_KEY"])

    def get(path: str) -> dict[str, Any]:
        """Each thread keeps its connection, unless that fails."""
        api = vars(local).pop("api", None) or http.client.HTTPSConnection(os.environ["API_SERVER"], context=tls)
        api.request("GET", path)
        reply = api.getresponse()
        body, local.api = reply.read(), api
        if reply.status not in (HTTPStatus.OK, HTTPStatus.NOT_FOUND):
            raise ConnectionError(f"the API server answered {reply.status}")
        return json.loads(body) if reply.status == HTTPStatus.OK else {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def respond(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            method, url = self.command, self.path
            if not (reply := answers.to((method, url), lambda: dashboards.answer(get, method, url, body))):
                self.close_connection = True
                return
            text = json.dumps(reply[1]).encode()
            self.send_response(reply[0])
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        do_GET = do_PUT = do_POST = respond

        def log_request(self, code: object = "", size: object = "") -> None:
            """Polls would fill the log."""

    ThreadingHTTPServer((os.environ["LISTEN_ADDRESS"], PORT), Handler).serve_forever()


if __name__ == "__main__":
    main()
