"""What excuses a workload from the rules."""

import time

import pytest

from gpurepro.experiment import Toolkit
from gpurepro.experiment.observing import Observer
from gpurepro.kube.timers import kubernetes_timers
from gpurepro.model import Graph
from gpurepro.model.builders import job
from gpurepro.objects import merged, timestamp
from gpurepro.stack import default_stack


def with_no_pod(status=(), **spec):
    now = timestamp()
    metadata = {"uid": "u", "creationTimestamp": now, "managedFields": [{"subresource": "status", "time": now}]}
    return merged(job("train"), {"metadata": metadata, "spec": spec, "status": {"startTime": now, **dict(status)}})


@pytest.mark.parametrize(
    ("fields", "has_timer", "has_deadline"),
    [
        ({"activeDeadlineSeconds": 86400}, False, False),
        ({"activeDeadlineSeconds": 300}, False, True),
        ({"activeDeadlineSeconds": 5}, True, True),
        ({"status": {"failed": 5}}, True, False),
    ],
)
def test_a_back_off_does_and_a_distant_deadline_does_not(fields, has_timer, has_deadline):
    live, toolkit = with_no_pod(**fields), Toolkit.of(default_stack())
    observer = Observer(toolkit, toolkit.workloads_among([live]))
    [view] = observer.snapshot(Graph([live]), [*kubernetes_timers([live])]).workloads.values()
    assert (bool(view.timers), view.has_deadline) == (has_timer, has_deadline)


def test_each_pod_that_a_failure_policy_ignores_doubles_the_back_off():
    [timer] = kubernetes_timers([with_no_pod(parallelism=4, completions=4, podFailurePolicy={"rules": []})])
    assert timer.due - time.time() > 40
