"""What Kueue says of Jobs and queues. Jobs are named, and in the default namespace."""

import functools
import json
import re
from http import HTTPStatus

from gpurepro.addons.kueue.builders import QUEUE, api_version, kind_of
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.api import ApiError
from gpurepro.kube.status import condition_state
from gpurepro.kube.waiting import WORKLOAD, Observation, absent
from gpurepro.model.kinds import JOB, Kind
from gpurepro.objects import Obj, condition, describe, dig, is_true, name_of, uid_of

_A_LABEL = {"metadata": {"labels": {"team": "research"}}}


def workload_of(cluster: ClusterAccess, job: str) -> Obj | None:
    """The Workload of the Job that has this name now, not of an earlier one."""
    current = cluster.api.find(JOB, job)
    labels = f"kueue.x-k8s.io/job-uid={uid_of(current or {})}"
    return (
        next(iter(cluster.api.list(kind_of(cluster, "Workload"), "default", labels=labels)), None) if current else None
    )


def held(cluster: ClusterAccess, job: str, because: str) -> Observation:
    """The Workload has no quota, for a reason that matches the regular expression, and the Job is suspended."""
    workload = workload_of(cluster, job)
    if not workload:
        return _no_workload(job)
    reserved = condition(workload, "QuotaReserved")
    refused = reserved.get("status") == "False" and bool(re.search(because, reserved["message"]))
    suspended = dig(cluster.api.find(JOB, job), "spec", "suspend", default=False)
    return Observation(refused and suspended, condition_state(workload, "QuotaReserved"))


def submit_in_order(cluster: ClusterAccess, *jobs: Obj) -> None:
    """Kueue orders Workloads by their creation times, so each Job's is made, and considered, in a second of its own."""

    def considered(job: str) -> Observation:
        return Observation(bool(condition(workload_of(cluster, job), "QuotaReserved")), f"Job {job} has no verdict")

    for index, job in enumerate(jobs):
        if index:
            cluster.await_next_second()
        cluster.create(job)
        cluster.wait_for(functools.partial(considered, name_of(job)), f"Kueue to consider {describe(job)}")


def admitted(cluster: ClusterAccess, job: str) -> Observation:
    workload = workload_of(cluster, job)
    if not workload:
        return _no_workload(job)
    if is_true(workload, "Admitted"):
        return Observation(True, f"{describe(workload)} is admitted")
    return absent(condition_state(workload, "QuotaReserved"))


def workload_says(cluster: ClusterAccess, name: str, kind: str, status: str, because: str = "") -> Observation:
    """A condition of the Workload of anything that has this name now: a workload of any kind, or a group of pods."""
    if not (workload := workload_for(cluster, name)):
        return absent(f"{name} has no Workload").unless_found(None, WORKLOAD, name)
    text = condition_state(workload, kind)
    return Observation(condition(workload, kind).get("status") == status and bool(re.search(because, text)), text)


def workload_for(cluster: ClusterAccess, name: str) -> Obj | None:
    def is_its(workload: Obj) -> bool:
        owner = dig(workload, "metadata", "ownerReferences", 0, default={})
        return name_of(workload) == name or (
            owner.get("name") == name and uid_of(cluster.api.find(Kind.of(owner), name) or {}) == owner["uid"]
        )

    return next(filter(is_its, cluster.api.list(kind_of(cluster, "Workload"), "default")), None)


def unmanaged(cluster: ClusterAccess, job: str) -> Observation:
    if not cluster.api.find(JOB, job):
        return absent(f"there is no Job {job}").unless_found(None, JOB.kind, job)
    workload = workload_of(cluster, job)
    return Observation(not workload, f"Job {job} has {describe(workload) if workload else 'no Workload'}")


def orphaned(cluster: ClusterAccess) -> Observation:
    """A Workload with no owner holds quota."""
    for workload in cluster.api.list(kind_of(cluster, "Workload"), "default"):
        owned = dig(workload, "metadata", "ownerReferences")
        if not owned and is_true(workload, "Admitted") and not is_true(workload, "Finished"):
            return Observation(True, f"{describe(workload)} is admitted and has no owner")
    return absent("no Workload without an owner holds quota")


def has_priority(cluster: ClusterAccess, job: str, value: int) -> Observation:
    if not (workload := workload_of(cluster, job)):
        return _no_workload(job)
    priority = dig(workload, "spec", "priority")
    return Observation(priority == value, f"the Workload of Job {job} has priority {priority}")


def charged(cluster: ClusterAccess, job: str, resource: str, amount: str) -> Observation:
    if not (workload := workload_of(cluster, job)):
        return _no_workload(job)
    usage = dig(workload, "status", "admission", "podSetAssignments", 0, "resourceUsage", resource)
    return Observation(usage == amount, f"Job {job} is charged {usage or 'no'} {resource}")


def v1beta1_patch(cluster: ClusterAccess, job: str, *, refused_with: str = "") -> Observation:
    """A label on the Job's Workload, sent through the old API, is accepted; or is refused with a matching error."""
    if not (workload := workload_of(cluster, job)):
        return _no_workload(job)
    try:
        cluster.api.patch(workload | {"apiVersion": "kueue.x-k8s.io/v1beta1"}, _A_LABEL, dry_run=True)
    except ApiError as error:
        if error.status != HTTPStatus.UNPROCESSABLE_ENTITY:
            raise
        cluster.attach("client-error.txt", f"Error from server: error when patching {describe(workload)}: {error}\n")
        return Observation(bool(refused_with and re.search(refused_with, str(error))), str(error))
    return Observation(not refused_with, f"{describe(workload)} takes a patch through v1beta1")


def inactive(cluster: ClusterAccess, reason: str, cluster_queue: str = QUEUE) -> Observation:
    queue = cluster.api.find(kind_of(cluster, "ClusterQueue"), cluster_queue)
    if not queue:
        return absent(f"there is no ClusterQueue {cluster_queue}").unless_found(None, "ClusterQueue", cluster_queue)
    active = condition(queue, "Active")
    return Observation(active.get("status") == "False" and active["reason"] == reason, condition_state(queue, "Active"))


def counts_admitted(cluster: ClusterAccess, count: int, local_queue: str = QUEUE) -> Observation:
    counted = dig(
        cluster.api.get(kind_of(cluster, "LocalQueue"), local_queue), "status", "admittedWorkloads", default=0
    )
    return Observation(counted == count, f"LocalQueue {local_queue} counts {counted} admitted Workloads")


def pending_order(cluster: ClusterAccess, *jobs: str, cluster_queue: str = QUEUE) -> Observation:
    """The Visibility API lists exactly these Jobs as waiting, in this order."""
    path = f"/apis/visibility.kueue.x-k8s.io/{api_version(cluster)}/clusterqueues/{cluster_queue}/pendingworkloads"
    waiting = json.loads(cluster.api.request("get", path))["items"] or ()
    owners = [dig(item, "metadata", "ownerReferences", 0, "name", default=name_of(item)) for item in waiting]
    return Observation(owners == list(jobs), f"the Visibility API lists as waiting: {', '.join(owners) or 'nothing'}")


def _no_workload(job: str) -> Observation:
    return absent(f"Job {job} has no Workload").unless_found(None, JOB.kind, job)
