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
    about: str = ""
    """The uid of the object that it concerns."""
    delays: bool = False
    """Work waits for it."""
    is_deadline: bool = False
    """It ends work that runs."""


def seconds_of(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def deadline(obj: Obj, seconds: int | None, began: str | None) -> Iterator[Timer]:
    if seconds and began:
        yield Timer(f"the deadline of {describe(obj)}", seconds_of(began) + seconds, uid_of(obj), is_deadline=True)


def time_to_live(obj: Obj, seconds: int | None, endings: Sequence[str]) -> Iterator[Timer]:
    """`endings` are the conditions that say that it has ended."""
    ended = next((condition(obj, kind) for kind in endings if is_true(obj, kind)), None)
    if ended and seconds is not None:
        due = seconds_of(ended["lastTransitionTime"]) + seconds
        yield Timer(f"{describe(obj)} to be cleared away", due, uid_of(obj))


def kubernetes_timers(objects: Sequence[Obj]) -> Iterator[Timer]:
    pods_of: dict[str, list[Obj]] = defaultdict(list)
    for pod in (obj for obj in objects if obj["kind"] == POD.kind):
        pods_of[dig(pod, "metadata", "ownerReferences", 0, "uid")].append(pod)
        yield from _deadline(pod)
    for obj in objects:
        if (obj["apiVersion"], obj["kind"]) == (JOB.api_version, JOB.kind):
            yield from _job_timers(obj, pods_of[uid_of(obj)])
        elif seconds := dig(obj, "spec", "minReadySeconds"):
            for pod in pods_of[uid_of(obj)]:
                if is_true(pod, "Ready"):
                    ready = seconds_of(condition(pod, "Ready")["lastTransitionTime"])
                    yield Timer(f"{describe(pod)} to count as available", ready + seconds, uid_of(pod), delays=True)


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
    if dig(obj, "status", "phase") not in ("Succeeded", "Failed"):
        yield from deadline(obj, dig(obj, "spec", "activeDeadlineSeconds"), dig(obj, "status", "startTime"))


def _job_timers(job: Obj, pods: list[Obj]) -> Iterator[Timer]:
    if is_true(job, "Complete") or is_true(job, "Failed"):
        yield from time_to_live(job, dig(job, "spec", "ttlSecondsAfterFinished"), ("Complete", "Failed"))
    elif not dig(job, "spec", "suspend"):
        yield from _deadline(job)
        yield from _back_off(job, pods)


def _back_off(job: Obj, pods: list[Obj]) -> Iterator[Timer]:
    """The delay doubles with each failure. A deleted pod counts too, so only the Job's last status tells when.

    A status may be behind its pods, and leaves out failures that a policy ignores, which delay the Job all the same.
    """
    status, spec = job.get("status", {}), job["spec"]
    wanted, succeeded = spec.get("parallelism", 1), status.get("succeeded", 0)
    if "completions" in spec:
        wanted = min(wanted, spec["completions"] - succeeded)
    elif succeeded:
        wanted = 0
    written = [each["time"] for each in job["metadata"].get("managedFields", ()) if each.get("subresource") == "status"]
    failed = [pod for pod in pods if dig(pod, "status", "phase") == "Failed"]
    statuses = [each for pod in failed for each in dig(pod, "status", "containerStatuses", default=[])]
    written += filter(None, (dig(each, "state", "terminated", "finishedAt") for each in statuses))
    live = sum(dig(pod, "status", "phase") in ("Pending", "Running") and not is_deleting(pod) for pod in pods)
    missing = wanted - (live if pods else status.get("active", 0))
    failures = max(status.get("failed", 0), len(failed), missing if "podFailurePolicy" in spec else 0)
    if failures and missing > 0 and written:
        delay = min(_FIRST_BACK_OFF * 2 ** min(failures - 1, 6), _LONGEST_BACK_OFF)
        yield Timer(f"the back-off of {describe(job)}", seconds_of(max(written)) + delay, uid_of(job), delays=True)
