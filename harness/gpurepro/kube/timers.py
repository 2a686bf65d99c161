"""What Kubernetes will do later unasked. A work queue's depth leaves out delayed items, so objects have to tell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from gpurepro.model.kinds import JOB, POD
from gpurepro.objects import Obj, condition, describe, dig, is_deleting, is_true, uid_of

_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 10, 600


@dataclass(frozen=True)
class Timer:
    what: str
    due: float
    """Seconds since the epoch."""


def seconds_of(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def kubernetes_timers(objects: Sequence[Obj]) -> Iterator[Timer]:
    pods_of: dict[str, list[Obj]] = defaultdict(list)
    for pod in (obj for obj in objects if obj["kind"] == POD.kind):
        pods_of[dig(pod, "metadata", "ownerReferences", 0, "uid")].append(pod)
        yield from _deadline(pod)
    for obj in objects:
        if (obj["apiVersion"], obj["kind"]) == (JOB.api_version, JOB.kind):
            yield from _job_timers(obj)
        elif seconds := dig(obj, "spec", "minReadySeconds"):
            for pod in pods_of[uid_of(obj)]:
                if is_true(pod, "Ready"):
                    ready = seconds_of(condition(pod, "Ready")["lastTransitionTime"])
                    yield Timer(f"{describe(pod)} to count as available", ready + seconds)


def node_work(objects: Sequence[Obj]) -> Iterator[str]:
    """What a kubelet, or kwok, has been given and has not done. Neither has a queue that we can read."""
    nodes = {obj["metadata"]["name"] for obj in objects if obj["kind"] == "Node" and is_true(obj, "Ready")}
    for pod in objects:
        if pod["kind"] == POD.kind and dig(pod, "spec", "nodeName") in nodes:
            if is_deleting(pod) and pod["metadata"].get("deletionGracePeriodSeconds"):
                yield f"{describe(pod)} is being stopped"
            elif not is_deleting(pod) and dig(pod, "status", "phase") == "Pending" and not _has_given_reason(pod):
                yield f"{describe(pod)} is being started"


def _has_given_reason(pod: Obj) -> bool:
    statuses = [
        each for key in ("initContainerStatuses", "containerStatuses") for each in dig(pod, "status", key) or ()
    ]
    reasons = {dig(each, "state", "waiting", "reason") for each in statuses}
    return bool(reasons - {None, "ContainerCreating", "PodInitializing"})


def _deadline(obj: Obj) -> Iterator[Timer]:
    seconds, began = dig(obj, "spec", "activeDeadlineSeconds"), dig(obj, "status", "startTime")
    if seconds and began and dig(obj, "status", "phase") not in ("Succeeded", "Failed"):
        yield Timer(f"the deadline of {describe(obj)}", seconds_of(began) + seconds)


def _job_timers(job: Obj) -> Iterator[Timer]:
    if ended := next((condition(job, kind) for kind in ("Complete", "Failed") if is_true(job, kind)), None):
        if (seconds := dig(job, "spec", "ttlSecondsAfterFinished")) is not None:
            yield Timer(f"{describe(job)} to be cleared away", seconds_of(ended["lastTransitionTime"]) + seconds)
    elif not dig(job, "spec", "suspend"):
        yield from _deadline(job)
        yield from _back_off(job)


def _back_off(job: Obj) -> Iterator[Timer]:
    """The delay doubles with each failure. A deleted pod counts too, so only the Job's last status tells when."""
    status, spec = job.get("status", {}), job["spec"]
    wanted, succeeded = spec.get("parallelism", 1), status.get("succeeded", 0)
    if "completions" in spec:
        wanted = min(wanted, spec["completions"] - succeeded)
    elif succeeded:
        wanted = 0
    written = [each["time"] for each in job["metadata"].get("managedFields", ()) if each.get("subresource") == "status"]
    if (failures := status.get("failed", 0)) and status.get("active", 0) < wanted and written:
        delay = min(_FIRST_BACK_OFF * 2 ** min(failures - 1, 6), _LONGEST_BACK_OFF)
        yield Timer(f"the back-off of {describe(job)}", seconds_of(max(written)) + delay)
