"""What shows that a pod, a node or a workload controller has got past a cause."""

import re

from gpurepro.causes.fragments.grammar import Stage
from gpurepro.causes.fragments.ticket import all_ready, seconds
from gpurepro.causes.words import Cause
from gpurepro.dump import Row
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.objects import Obj, condition, is_true

REFUSALS = (
    *(Cause.WEBHOOK_UNREACHABLE, Cause.REJECTED, Cause.API_NOT_SERVED, Cause.MISSING_REFERENCE),
    *(Cause.NAMESPACE_QUOTA, Cause.LIMIT_RANGE),
)
UNSCHEDULABLE = (
    *(Cause.NO_CAPACITY, Cause.FRAGMENTATION, Cause.RESOURCE_NOT_ADVERTISED, Cause.NODE_SELECTOR, Cause.NODE_TAINT),
    *(Cause.POD_AFFINITY, Cause.GANG_INCOMPLETE),
)
# The longest back-off is five minutes, so a container that has run for twice that has stopped failing.
STEADY_SECONDS = 600
_ENDED = ("Completed", "Succeeded")
_STARTED = ("Running", "CrashLoopBackOff", "Error", "OOMKilled", *_ENDED)


def is_scheduled(pod: Obj) -> bool | None:
    if word(pod, "spec", "nodeName") or is_true(pod, "PodScheduled"):
        # The kubelet may yet refuse it for its labels.
        return word(pod, "status", "reason") != "NodeAffinity"
    return phase != "Pending" if (phase := word(pod, "status", "phase")) else None


def row_is_scheduled(row: Row) -> bool:
    return row["STATUS"] not in ("Pending", "SchedulingGated", "NodeAffinity")


def _has_started(pod: Obj) -> bool | None:
    if any(mapping(each, "state", "waiting") for each in items(pod, "status", "containerStatuses")):
        return any(number(each, "restartCount") for each in items(pod, "status", "containerStatuses"))
    return phase in ("Running", "Succeeded") if (phase := word(pod, "status", "phase")) else None


def _is_well(pod: Obj) -> bool | None:
    if word(pod, "status", "phase") == "Succeeded":
        return True
    return is_true(pod, "Ready") if condition(pod, "Ready") else None


def row_is_well(row: Row) -> bool:
    restarted = re.search(r"\((\w+) ago\)", row["RESTARTS"])
    is_steady = not restarted or seconds(restarted[1]) > STEADY_SECONDS
    return row["STATUS"] in _ENDED or (row["STATUS"] == "Running" and all_ready(row) and is_steady)


def _has_its_pods(workload: Obj) -> bool | None:
    if is_true(workload, "Complete"):
        return True
    if is_true(workload, "ReplicaFailure") or not mapping(workload, "status"):
        return False if mapping(workload, "status") else None
    has = max(number(workload, "status", each) for each in ("readyReplicas", "availableReplicas", "active"))
    return has >= max(1, number(workload, "spec", "replicas"), number(workload, "spec", "parallelism"))


def _row_has_its_pods(row: Row) -> bool:
    done, _, wanted = row["COMPLETIONS"].partition("/")
    return done == wanted != "" or all_ready(row) or row["READY"] == row["DESIRED"] != ""


STAGES = (
    Stage("Pod", UNSCHEDULABLE, is_scheduled, row_is_scheduled, ("Scheduled", "Pulling", "Pulled", "Started")),
    Stage(
        "Pod",
        (Cause.VOLUME, Cause.DEVICE_CLAIM),
        _has_started,
        lambda row: row["STATUS"] in (*_STARTED, "ErrImagePull", "ImagePullBackOff"),
        ("Scheduled", "SuccessfulAttachVolume", "Pulling", "Pulled", "Started"),
    ),
    Stage("Pod", (Cause.IMAGE_PULL,), _has_started, lambda row: row["STATUS"] in _STARTED, ("Pulled", "Started")),
    Stage(
        "Pod",
        (Cause.MISSING_REFERENCE, Cause.DEVICE_ADMISSION),
        _has_started,
        lambda row: row["STATUS"] in _STARTED,
        ("Started",),
    ),
    Stage("Pod", (Cause.CONTAINER_FAILS,), _is_well, row_is_well),
    Stage(
        "PersistentVolumeClaim",
        (Cause.VOLUME,),
        lambda _: None,
        lambda _: None,
        ("ProvisioningSucceeded",),
    ),
    Stage(
        "Node",
        (Cause.NODE_LOST,),
        lambda node: is_true(node, "Ready") if condition(node, "Ready") else None,
        lambda row: row["STATUS"].startswith("Ready"),
        ("NodeReady",),
    ),
    *(
        Stage(kind, REFUSALS, _has_its_pods, _row_has_its_pods, ("SuccessfulCreate", "Completed"))
        for kind in ("Job", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
    ),
)
