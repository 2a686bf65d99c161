"""What controllers have yet to do, by their own metrics."""

import re
from collections import Counter
from dataclasses import dataclass

from gpurepro.install.base import ClusterAccess, Installer
from gpurepro.kube.status import is_running

_TAKEN = "workqueue_queue_duration_seconds_count"
# An item has been taken once its wait was measured, and is done once its work was.
_WEIGHTS = {
    "workqueue_depth": 1,
    _TAKEN: 1,
    "workqueue_work_duration_seconds_count": -1,
}
_SCHEDULER = "scheduler_pending_pods"
_FAMILIES = (*_WEIGHTS, _SCHEDULER)
_SAMPLE = re.compile(r'^(\w+)\{.*?\b(?:name|queue)="([^"]*)".*\} (\S+)$', re.MULTILINE)


@dataclass(frozen=True)
class Backlog:
    busy: list[str]
    unread: list[str]
    """Controllers whose queues cannot be read."""
    backing_off: bool = False
    """The scheduler will try a pod again. It does that for ever with a gang that does not fit."""


def backlog(cluster: ClusterAccess, addons: list[Installer]) -> Backlog:
    metrics = cluster.backend.control_plane_metrics(_FAMILIES) or {"the control plane": ""}
    passed_over = {name: _without_workers(text) for name, text in metrics.items()}
    for addon in addons:
        for pod, port in addon.metrics_ports(cluster):
            if is_running(pod):
                metrics[addon.name] = cluster.backend.pod_metrics(pod, port, _FAMILIES)
                passed_over[addon.name] = addon.stopped_queues
    busy = [
        f"{name}'s queue {queue}"
        for name, text in metrics.items()
        for queue in busy_queues(text)
        if queue not in passed_over[name]
    ]
    samples = _SAMPLE.findall(metrics.get("kube-scheduler", ""))
    backing_off = any(sample[:2] == (_SCHEDULER, "backoff") and sample[2] != "0" for sample in samples)
    return Backlog(busy, [name for name, text in metrics.items() if not text], backing_off)


def _without_workers(metrics: str) -> frozenset[str]:
    """Up to 1.30, the load balancer's controller fills its queues even where there is no cloud for it to run with."""
    return frozenset(queue for family, queue, value in _SAMPLE.findall(metrics) if family == _TAKEN and value == "0")


def busy_queues(metrics: str) -> list[str]:
    """Those with an item that waits or is being worked on."""
    items: Counter[str] = Counter()
    for family, queue, value in _SAMPLE.findall(metrics):
        if family in _WEIGHTS:
            items[queue] += _WEIGHTS[family] * int(float(value))
        elif family == _SCHEDULER and queue == "active":
            items[queue] += int(float(value))
    return sorted(queue for queue, count in items.items() if count > 0)
