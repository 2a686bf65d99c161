"""How Ray's kinds are read, and what the model of its dashboard answers. Statuses are shaped as 1.7.0 writes them."""

import json
import threading
from http import HTTPStatus
from types import SimpleNamespace

import pytest

from gpurepro.addons.kuberay import ADDON, dashboard, ray_cluster, ray_job, ray_service
from gpurepro.addons.kuberay.replay import KubeRayReplay
from gpurepro.backends.nodes import FINISH_ANNOTATION
from gpurepro.model import Graph, KnownKinds, State
from gpurepro.objects import merged

KINDS = KnownKinds([ADDON])
CLUSTER, JOB, SERVICE = (build("ray", workers=2, gpus=1) for build in (ray_cluster, ray_job, ray_service))
SUBMITTED = {"jobDeploymentStatus": "Running", "jobStatus": "RUNNING"}


def with_status(obj, **status):
    conditions = [{"type": name, "status": str(status.pop(name))} for name in list(status) if name[0].isupper()]
    return obj | {"status": {"conditions": conditions, **status}}


def serving(status):
    return {"applicationStatuses": {"model": {"status": status}}}


@pytest.mark.parametrize(
    ("obj", "state"),
    [
        (CLUSTER, State.WAITING),
        (with_status(CLUSTER, HeadPodReady=True, state="ready", readyWorkerReplicas=2), State.RUNNING),
        (with_status(CLUSTER, state="ready", readyWorkerReplicas=2), State.RUNNING),
        (with_status(CLUSTER, HeadPodReady=True, state="ready", readyWorkerReplicas=1), State.WAITING),
        (with_status(CLUSTER, HeadPodReady=False, state="ready", readyWorkerReplicas=2), State.WAITING),
        (with_status(JOB, jobDeploymentStatus="Suspended"), State.WAITING),
        (with_status(JOB, jobDeploymentStatus="Running"), State.WAITING),
        (with_status(JOB, **SUBMITTED), State.RUNNING),
        (with_status(JOB, **SUBMITTED, rayClusterStatus={"desiredWorkerReplicas": 2}), State.WAITING),
        (with_status(JOB, **SUBMITTED, jobStatusCheckFailureStartTime="2026-01-01T00:00:00Z"), State.WAITING),
        (with_status(JOB, jobDeploymentStatus="Complete", jobStatus="SUCCEEDED"), State.SUCCEEDED),
        (with_status(JOB, jobDeploymentStatus="ValidationFailed"), State.FAILED),
        (with_status(SERVICE, Ready=False), State.WAITING),
        (with_status(SERVICE, Ready=True, activeServiceStatus=serving("DEPLOYING")), State.WAITING),
        (with_status(SERVICE, Ready=True, activeServiceStatus=serving("RUNNING")), State.RUNNING),
    ],
)
def test_state(obj, state):
    assert KINDS.state_of(obj) is state


def counts(obj):
    return {each.name: each.count for each in KINDS.workload_type(obj).pod_sets(obj, Graph())}


@pytest.mark.parametrize(
    ("group", "pods"),
    [
        ({"replicas": 3, "numOfHosts": 4}, 12),
        ({"replicas": 9, "maxReplicas": 5}, 5),
        ({"minReplicas": 2}, 2),
        ({"replicas": 3, "suspend": True}, 0),
    ],
)
def test_workers_are_counted_as_kuberay_counts_them(group, pods):
    cluster = merged(CLUSTER, {"spec": {"workerGroupSpecs": [{"groupName": "gpu", **group}]}})
    assert counts(cluster) == {"head": 1, "gpu": pods}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"submitterPodTemplate": None}, {"head": 1, "workers": 2, "submitter": 1}),
        ({"submissionMode": "HTTPMode"}, {"head": 1, "workers": 2}),
        ({"rayClusterSpec": None, "clusterSelector": {"ray.io/cluster": "shared"}}, {"submitter": 1}),
    ],
)
def test_a_job_has_a_submitter_and_a_cluster_only_where_it_asks_for_them(spec, expected):
    assert counts(merged(JOB, {"spec": spec})) == expected


class Head:
    """One cluster's objects, by the last two steps of their paths."""

    def __init__(self):
        pod = {"metadata": {"uid": "1", "namespace": "team", "labels": {"ray.io/cluster": "ray"}}}
        job = merged(JOB, {"metadata": {"namespace": "team"}, "status": {"jobId": "ray-1"}})
        self.objects = {
            "services/ray-head-svc": {"spec": {"selector": {"ray.io/cluster": "ray"}}},
            "team/pods": {"items": [pod]},
            "rayclusters/ray": {"status": {"desiredWorkerReplicas": 2, "readyWorkerReplicas": 2}},
            "team/rayjobs": {"items": [job]},
            "rayjobs/ray": job,
        }
        self._dashboards = dashboard.Dashboards()

    def ask(self, path, method="GET", body=None):
        url = f"http://ray-head-svc.team.svc.cluster.local:8265{path}"
        return self._dashboards.answer(self._get, method, url, json.dumps(body).encode())

    def applications(self):
        listed = self.ask("/api/serve/applications/?api_type=declarative")[1]["applications"]
        return {name: each["status"] for name, each in listed.items()}

    def _get(self, path):
        return self.objects.get("/".join(path.partition("?")[0].split("/")[-2:]), {})


def test_a_job_begins_and_succeeds_with_its_submitter():
    head = Head()
    assert head.ask("/api/jobs/ray-1")[0] is HTTPStatus.NOT_FOUND
    for submitter, status in (({"ready": 1}, "RUNNING"), ({"succeeded": 1}, "SUCCEEDED")):
        head.objects["jobs/ray"] = {"status": submitter}
        assert head.ask("/api/jobs/ray-1") == (HTTPStatus.OK, {"status": status})
    assert head.ask("/api/jobs/another")[0] is HTTPStatus.NOT_FOUND


def test_a_job_with_no_submitter_runs_until_it_is_told_to_finish():
    head = Head()
    job = head.objects["rayjobs/ray"]
    job["spec"] = job["spec"] | {"submissionMode": "HTTPMode"}
    assert head.ask("/api/jobs/ray-1")[1] == {"status": "RUNNING"}
    job["metadata"]["annotations"] = {FINISH_ANNOTATION: "true"}
    assert head.ask("/api/jobs/ray-1")[1] == {"status": "SUCCEEDED"}


def test_applications_run_once_deployed_while_every_worker_does_and_go_with_the_head():
    head = Head()
    assert head.applications() == {}
    head.ask("/api/serve/applications/", "PUT", {"applications": [{"name": "model"}]})
    assert head.applications() == {"model": "RUNNING"}
    head.objects["rayclusters/ray"]["status"]["readyWorkerReplicas"] = 1
    assert head.applications() == {"model": "DEPLOYING"}
    head.objects["team/pods"]["items"][0]["metadata"]["uid"] = "2"
    assert head.applications() == {}


def test_nothing_answers_for_a_head_that_does_not_run():
    head = Head()
    head.objects["team/pods"] = {"items": []}
    assert head.ask("/api/jobs/ray-1") is None


def test_a_slow_or_absent_api_server_gives_the_last_answer():
    answers, unblocked = dashboard.PromptAnswers(patience=0), threading.Event()

    def refused():
        raise ConnectionRefusedError

    assert answers.to("job", lambda: "RUNNING") == "RUNNING"
    assert answers.to("job", refused) == "RUNNING"
    assert answers.to("job", unblocked.wait) == "RUNNING"
    unblocked.set()
    assert answers.to("another", refused) is None


@pytest.mark.parametrize(("suspended_at_each_rest", "remade"), [([False], 1), ([False, False], 1), ([True, False], 0)])
def test_only_a_service_that_never_waited_gets_its_suspended_cluster_made_again(suspended_at_each_rest, remade):
    hooks, deleted = KubeRayReplay(), []
    status = {"pendingServiceStatus": {"rayClusterName": "ray"}}
    for suspend in suspended_at_each_rest:
        service = merged(SERVICE, {"spec": {"rayClusterConfig": {"suspend": suspend}}, "status": status})
        live = Graph([service, merged(CLUSTER, {"spec": {"suspend": True}})])
        hooks.play_absent_controllers(SimpleNamespace(delete=deleted.append), live)
    assert len(deleted) == remade


def test_a_head_that_was_absent_is_looked_for_again():
    answers = dashboard.PromptAnswers(patience=0)
    assert answers.to("job", lambda: None) is None
    assert answers.to("job", lambda: threading.Event().wait(0.01) or "RUNNING") == "RUNNING"


@pytest.mark.parametrize(("workers", "ready", "nudges"), [(2, False, 3), (1, False, 0), (2, True, 0)])
def test_a_service_that_lags_its_running_cluster_is_nudged_a_few_times(workers, ready, nudges):
    hooks, patched = KubeRayReplay(), []
    service = with_status(SERVICE, Ready=ready, pendingServiceStatus={"rayClusterName": "ray"})
    live = Graph([service, with_status(CLUSTER, HeadPodReady=True, readyWorkerReplicas=workers)])
    for _ in range(5):
        hooks.play_absent_controllers(SimpleNamespace(patch=lambda _, changes: patched.append(str(changes))), live)
    assert len(set(patched)) == len(patched) == nudges
