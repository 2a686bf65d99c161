"""What controllers have yet to do, by their own metrics."""

import re
from collections import Counter
from dataclasses import dataclass

from gpurepro.addons.base import Addon, Site
from gpurepro.kube.status import is_running

# An item has been taken once its wait was measured, and is done once its work was.
_WEIGHTS = {
    "workqueue_depth": 1,
    "workqueue_queue_duration_seconds_count": 1,
    "workqueue_work_duration_seconds_count": -1,
}
_SCHEDULER = "scheduler_pending_pods"
_FAMILIES = (*_WEIGHTS, _SCHEDULER)
_SAMPLE = re.compile(r'^(\w+)\{.*?\b(?:name|queue)="([^"]*)".*\} (\S+)$', re.MULTILINE)
_PARKED = ("unschedulable", "gated")


@dataclass(frozen=True)
class Backlog:
    busy: list[str]
    unread: list[str]
    """Controllers whose queues cannot be read."""


def backlog(site: Site, addons: list[Addon]) -> Backlog:
    metrics = site.backend.control_plane_metrics(_FAMILIES) or {"the control plane": ""}
    for addon in addons:
        for pod, port in addon.metrics_ports(site):
            if is_running(pod):
                metrics[addon.name] = site.backend.pod_metrics(pod, port, _FAMILIES)
    stopped = {(addon.name, queue) for addon in addons for queue in addon.stopped_queues}
    queues = [(name, queue) for name, text in metrics.items() for queue in busy_queues(text)]
    busy = [f"{name}'s queue {queue}" for name, queue in queues if (name, queue) not in stopped]
    return Backlog(busy, [name for name, text in metrics.items() if not text])


def busy_queues(metrics: str) -> list[str]:
    """Those with an item that waits or is being worked on."""
    items: Counter[str] = Counter()
    for family, queue, value in _SAMPLE.findall(metrics):
        if family in _WEIGHTS:
            items[queue] += _WEIGHTS[family] * int(float(value))
        elif family == _SCHEDULER and queue not in _PARKED:
            items[queue] += int(float(value))
    return sorted(queue for queue, count in items.items() if count > 0)
