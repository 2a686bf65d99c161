"""The proof of rest: its logic on a simulated cluster, and its senses on a real one."""

import pytest

from gpurepro.addons import kueue
from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.cluster import provisioned
from gpurepro.cluster.provision import start
from gpurepro.cluster.rest import Rest
from gpurepro.cluster.work_queues import Backlog, backlog, busy_queues
from gpurepro.kube.api import ApiError
from gpurepro.kube.waiting import unless_refused
from gpurepro.model.builders import deployment, job, pod
from gpurepro.model.kinds import NODE, Kind
from gpurepro.objects import merged, name_of
from gpurepro.scenario import running
from gpurepro.stack import Stack
from simulated import SimulatedCluster

WORKLOAD = Kind("kueue.x-k8s.io/v1beta2", "Workload")
APPLICATION = Kind("argoproj.io/v1alpha1", "Application")
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def rests_after(cluster):
    """In seconds, or None if not within two minutes."""
    with cluster.rest() as at_rest:
        while not unless_refused(at_rest):
            cluster.clock.sleep(0.1)
            if cluster.clock.now > 120:
                return None
    return cluster.clock.now


def test_a_still_cluster_is_at_rest_after_two_batch_periods():
    assert 2 < rests_after(SimulatedCluster()) < 3


@pytest.mark.parametrize("at", [0.5, 2])
def test_a_change_at_any_step_starts_the_proof_again(at):
    cluster = SimulatedCluster()
    cluster.clock.after(at, lambda: cluster.api.store(NODE.new("late")))
    assert rests_after(cluster) > at + 2


def test_a_rewritten_crd_is_a_change():
    cluster = SimulatedCluster()
    crd = cluster.define(WORKLOAD)
    cluster.clock.after(2, lambda: cluster.api.store(merged(crd, {"spec": {"conversion": {"strategy": "Webhook"}}})))
    assert rests_after(cluster) > 4


def test_a_queue_with_work_in_it_is_awaited():
    cluster = SimulatedCluster()
    cluster.busy.append("job")
    cluster.clock.after(50, cluster.busy.clear)
    assert 50 <= rests_after(cluster) < 52


def test_the_schedulers_back_off_is_awaited_once():
    cluster = SimulatedCluster()
    cluster.backing_off = True
    assert 12 < rests_after(cluster) < 15


def test_queues_that_cannot_be_read_get_more_time():
    cluster = SimulatedCluster()
    cluster.unread.append("kueue")
    assert rests_after(cluster) > 7


def test_there_is_no_rest_without_the_canaries():
    cluster = SimulatedCluster()
    cluster.controllers_answer = False
    assert rests_after(cluster) is None


def test_a_list_that_fails_proves_nothing_and_is_tried_again(monkeypatch):
    cluster = SimulatedCluster()

    def refuse(*_, **__):
        raise ApiError(500, "conversion webhook failed")

    cluster.clock.after(2, lambda: monkeypatch.setattr(cluster.api, "cached", refuse))
    cluster.clock.after(10, monkeypatch.undo)
    assert rests_after(cluster) > 12


def failed_job(clock, failures, **status):
    written = {"managedFields": [{"subresource": "status", "time": clock.stamp()}]}
    return merged(job("training"), {"metadata": written, "status": {"failed": failures, **status}})


def requeued(clock, seconds):
    return WORKLOAD.new("queued", status={"requeueState": {"requeueAt": clock.stamp(seconds)}})


def job_with(spec, status):
    return merged(job("training"), {"spec": spec, "status": status})


@pytest.mark.parametrize(
    ("obj", "awaited"),
    [
        (lambda clock: failed_job(clock, 1), 10),
        (lambda clock: failed_job(clock, 2), 20),
        (lambda clock: failed_job(clock, 3), 0),
        (lambda clock: failed_job(clock, 1, active=1), 0),
        (lambda clock: failed_job(clock, 1, succeeded=1), 0),
        (lambda clock: merged(failed_job(clock, 0), {"spec": {"podFailurePolicy": {"rules": []}}}), 10),
        (lambda clock: requeued(clock, 25), 25),
        (lambda clock: requeued(clock, 60), 0),
        (lambda clock: job_with({"activeDeadlineSeconds": 15}, {"startTime": clock.stamp()}), 15),
        (
            lambda clock: job_with(
                {"ttlSecondsAfterFinished": 8},
                {"conditions": [{"type": "Complete", "status": "True", "lastTransitionTime": clock.stamp()}]},
            ),
            8,
        ),
    ],
)
def test_a_timer_is_awaited_if_it_is_due_within_30_s(obj, awaited):
    cluster = SimulatedCluster(kueue="0.19.1")
    cluster.define(WORKLOAD)
    cluster.api.store(obj(cluster.clock))
    assert awaited + 2 < rests_after(cluster) < (awaited + 7 if awaited else 3)


@pytest.mark.parametrize(
    ("changes", "rests"),
    [
        ({"status": {"phase": "Pending"}}, False),
        ({"metadata": {"deletionTimestamp": "now", "deletionGracePeriodSeconds": 30}}, False),
        ({"metadata": {"deletionTimestamp": "now", "deletionGracePeriodSeconds": 0, "finalizers": ["a"]}}, True),
        ({"spec": {"nodeName": None}, "status": {"phase": "Pending"}}, True),
        (
            {"status": {"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": "ErrImagePull"}}}]}},
            True,
        ),
    ],
)
def test_a_pod_that_its_node_is_still_working_on_is_awaited(changes, rests):
    cluster = SimulatedCluster()
    cluster.api.store(NODE.new("gpu-0", status=READY))
    cluster.api.store(merged(merged(pod("training"), {"spec": {"nodeName": "gpu-0"}}), changes))
    assert (rests_after(cluster) is not None) is rests


@pytest.mark.parametrize(("field", "rests"), [("reconciledAt", True), ("health", False)])
def test_a_heartbeat_is_no_change(field, rests):
    cluster = SimulatedCluster(argocd="3.2.6")
    cluster.define(APPLICATION)
    cluster.clock.every(1, lambda: cluster.api.store(APPLICATION.new("app", status={field: cluster.clock.stamp()})))
    assert (rests_after(cluster) is not None) is rests


def test_with_no_horizon_a_cluster_rests_during_a_back_off():
    cluster = SimulatedCluster()
    stored = cluster.api.store(failed_job(cluster.clock, 1))
    rest = Rest(cluster, cluster.clock, horizon=0)
    with rest as at_rest:
        while not at_rest():
            cluster.clock.sleep(0.1)
    [timer] = rest.timers()
    assert timer.due - cluster.clock.time() > 5
    assert timer.about == stored["metadata"]["uid"]


def test_a_longer_batch_period_of_an_addon_is_awaited():
    cluster = SimulatedCluster(
        kueue={"version": "0.19.1", "config": {"featureGates": {"SchedulerLongRequeueInterval": True}}}
    )
    assert rests_after(cluster) > 20


def test_a_queue_is_busy_while_an_item_waits_or_is_worked_on():
    metrics = """\
workqueue_depth{name="idle"} 0
workqueue_queue_duration_seconds_count{name="idle"} 1e+06
workqueue_work_duration_seconds_count{name="idle"} 1e+06
workqueue_depth{controller="waits",name="waits",priority="-100"} 2
workqueue_queue_duration_seconds_count{name="works"} 8
workqueue_work_duration_seconds_count{name="works"} 7
scheduler_pending_pods{queue="active"} 1
scheduler_pending_pods{queue="gated"} 3
scheduler_pending_pods{queue="unschedulable"} 4
"""
    assert busy_queues(metrics) == ["active", "waits", "works"]


@pytest.mark.parametrize(("addon", "version"), [("kueue", "0.19.1"), ("jobset", "0.13.0")])
def test_a_queue_that_was_shut_down_with_an_item_in_it_is_not_busy(addon, version):
    cluster = SimulatedCluster(**{addon: version})
    metrics = 'workqueue_depth{name="cert-rotator-bootstrap"} 1\nworkqueue_depth{name="workload"} 1\n'
    cluster.backend.control_plane_metrics, cluster.backend.pod_metrics = lambda _: {}, lambda *_: metrics
    controller = deployment(f"{addon}-controller-manager", image=f"registry.k8s.io/{addon}/{addon}:v{version}")
    controller["spec"]["template"]["spec"]["containers"][0]["name"] = "manager"
    cluster.api.store(controller)
    running = {"status": READY | {"phase": "Running"}}
    cluster.api.store(pod(f"{name_of(controller)}-1", app=name_of(controller)) | running)
    assert backlog(cluster, cluster.addons) == Backlog([f"{addon}'s queue workload"], unread=["the control plane"])


def test_a_queue_of_a_controller_that_never_started_is_not_busy():
    cluster = SimulatedCluster()
    metrics = "".join(
        f'workqueue_depth{{name="{queue}"}} 3\nworkqueue_queue_duration_seconds_count{{name="{queue}"}} {taken}\n'
        for queue, taken in (("node", 0), ("job", 5))
    )
    cluster.backend.control_plane_metrics = lambda _: {"manager": metrics}
    assert backlog(cluster, []) == Backlog(["manager's queue job"], unread=[])


@pytest.fixture(scope="module")
def real():
    """Without quickStart, as on a user's stack: Kueue then rewrites its CRDs, which ends every watch on them."""
    stack = Stack.model_validate({"kubernetes": "1.34.3", "addons": {"kueue": "0.19.1", "lws": "0.10.0"}})
    with provisioned(stack, KwokBackend, Artifacts()) as cluster:
        start(cluster)
        yield cluster


def await_rest(cluster):
    with cluster.rest() as at_rest:
        cluster.wait_for(at_rest, "rest")


@pytest.mark.cluster
def test_at_rest_the_garbage_collector_knows_an_addons_objects(real):
    kueue.create_queue(real, gpus=1)
    first = real.start(kueue.job("first", gpus=1))
    workload = kueue.checks.workload_of(real, "first")
    await_rest(real)
    real.delete(first, cascade="Orphan")
    await_rest(real)
    assert "ownerReferences" not in real.api.current(workload)["metadata"]


@pytest.mark.cluster
def test_every_controllers_queues_can_be_read(real):
    assert real.backlog().unread == []


@pytest.mark.cluster
def test_rest_waits_for_a_jobs_back_off(real):
    real.start(job("retried"))
    real.api.patch(real.pods("retried")[0], {"status": {"phase": "Failed"}}, subresource="status")
    await_rest(real)
    assert running(real, "retried")
