"""Kubernetes' own kinds of workload."""

from collections.abc import Callable

from gpurepro.model import builders
from gpurepro.model.fields import number, word
from gpurepro.model.graph import Graph
from gpurepro.model.kinds import DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, STATEFUL_SET, Kind
from gpurepro.model.workload import PodSet, State, WorkloadType
from gpurepro.objects import Obj, is_deleting, is_true

REPLICAS = ("spec", "replicas")


def replicas(workload: Obj) -> int:
    return number(workload, *REPLICAS, default=1)


def state_by_count(workload: Obj, *, ready: int, wanted: int) -> State:
    return State.RUNNING if 0 < wanted <= ready and not is_deleting(workload) else State.WAITING


def replicated_state(workload: Obj) -> State:
    return state_by_count(workload, ready=number(workload, "status", "readyReplicas"), wanted=replicas(workload))


def job_pod_count(job: Obj) -> int:
    """How many run at once, of the work that is left."""
    parallelism = number(job, "spec", "parallelism", default=1)
    completions = number(job, "spec", "completions", default=parallelism)
    return max(0, min(parallelism, completions - number(job, "status", "succeeded")))


def _job_state(job: Obj) -> State:
    if is_true(job, "Complete"):
        return State.SUCCEEDED
    if is_true(job, "Failed"):
        return State.FAILED
    return state_by_count(job, ready=number(job, "status", "ready"), wanted=job_pod_count(job))


def _pod_state(pod: Obj) -> State:
    phase = word(pod, "status", "phase")
    ended = {"Succeeded": State.SUCCEEDED, "Failed": State.FAILED, "Unknown": State.UNKNOWN}
    return ended.get(phase) or state_by_count(pod, ready=phase == "Running" and is_true(pod, "Ready"), wanted=1)


def _daemon_count(daemon_set: Obj) -> int:
    return number(daemon_set, "status", "desiredNumberScheduled", default=1)


def _daemon_state(daemons: Obj) -> State:
    return state_by_count(daemons, ready=number(daemons, "status", "numberReady"), wanted=_daemon_count(daemons))


def _daemon_sample(name: str) -> Obj:
    spec = builders.replicated(name, 1, gpus=1)
    return DAEMON_SET.new(name, "default", spec={key: spec[key] for key in ("selector", "template")})


def _one_template(count: Callable[[Obj], int]) -> Callable[[Obj, Graph], list[PodSet]]:
    return lambda workload, _: [PodSet.at(workload, ("spec", "template"), count(workload))]


def _replicated(kind: Kind, sample: Callable[[str], Obj]) -> WorkloadType:
    return WorkloadType(
        kind=kind, pod_sets=_one_template(replicas), state=replicated_state, sample=sample, counts=(REPLICAS,)
    )


KUBERNETES_WORKLOADS = (
    WorkloadType(
        kind=JOB,
        pod_sets=_one_template(job_pod_count),
        state=_job_state,
        sample=lambda name: builders.job(name, gpus=1),
        suspend=("spec", "suspend"),
        counts=(("spec", "parallelism"),),
    ),
    _replicated(DEPLOYMENT, lambda name: builders.deployment(name, gpus=1)),
    _replicated(STATEFUL_SET, lambda name: builders.stateful_set(name, gpus=1)),
    _replicated(REPLICA_SET, lambda name: REPLICA_SET.new(name, "default", spec=builders.replicated(name, 1, gpus=1))),
    WorkloadType(kind=DAEMON_SET, pod_sets=_one_template(_daemon_count), state=_daemon_state, sample=_daemon_sample),
    WorkloadType(
        kind=POD,
        pod_sets=lambda pod, _: [PodSet.at(pod, (), 1)],
        state=_pod_state,
        sample=lambda name: builders.pod(name, gpus=1),
    ),
)
