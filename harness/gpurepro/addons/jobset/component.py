"""What JobSet is known by, and how a JobSet is read."""

from gpurepro.addons.jobset.builders import KIND, job_set
from gpurepro.model import Component, Graph, PodSet, Ref, Shape, State, Traces, WorkloadType
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kubernetes_workloads import job_pod_count
from gpurepro.objects import Obj, dig, is_deleting, is_true

_JOBS = ("spec", "replicatedJobs")
_SUSPEND = ("spec", "suspend")


def pod_sets(workload: Obj, _: Graph) -> list[PodSet]:
    """A failure restarts every Job, so all of its pods are one group."""
    counts = [_jobs_left(workload, each) * job_pod_count(mapping(each, "template")) for each in items(workload, *_JOBS)]
    return [
        PodSet.at(
            workload,
            (*_JOBS, index, "template", "spec", "template"),
            count,
            name=word(jobs, "name"),
            group_size=max(1, sum(counts)),
        )
        for index, (jobs, count) in enumerate(zip(items(workload, *_JOBS), counts, strict=True))
    ]


def _state(workload: Obj) -> State:
    """No condition says that it runs. Jobs that wait for others to complete are not yet asked for."""
    if is_true(workload, "Completed"):
        return State.SUCCEEDED
    if is_true(workload, "Failed"):
        return State.FAILED
    if dig(workload, *_SUSPEND) is True or is_deleting(workload):
        return State.WAITING
    left = {word(each, "name"): _jobs_left(workload, each) for each in items(workload, *_JOBS)}
    wanted = {name: count for name, count in left.items() if count and name not in _held_back(workload, left)}
    ready = all(number(_status_of(workload, name), "ready") >= count for name, count in wanted.items())
    return State.RUNNING if wanted and ready else State.WAITING


def _held_back(workload: Obj, left: dict[str, int]) -> set[str]:
    """A Job may depend only on those before it."""
    held: set[str] = set()
    for jobs in items(workload, *_JOBS):
        for earlier in items(jobs, "dependsOn"):
            if (name := word(earlier, "name")) in held or (word(earlier, "status") == "Complete" and left.get(name)):
                held.add(word(jobs, "name"))
    return held


def _jobs_left(workload: Obj, jobs: Obj) -> int:
    return max(0, number(jobs, "replicas", default=1) - number(_status_of(workload, word(jobs, "name")), "succeeded"))


def _status_of(workload: Obj, name: str) -> Obj:
    return next((each for each in items(workload, "status", "replicatedJobsStatus") if word(each, "name") == name), {})


# Its counts cannot be changed once it is made.
JOB_SET = WorkloadType(
    kind=KIND, pod_sets=pod_sets, state=_state, sample=lambda name: job_set(name, pods_each=1, gpus=1), suspend=_SUSPEND
)

_TRACES = Traces(
    called="jobset", releases=">=0.1,<1", shapes=(Shape(KIND, ("spec.replicatedJobs",)),), lists=("replicatedJobs",)
)

ADDON = Component(
    name="jobset",
    images=("registry.k8s.io/jobset/jobset", "us-central1-docker.pkg.dev/k8s-staging-images/jobset/jobset"),
    namespace="jobset-system",
    workloads=(JOB_SET,),
    traces=_TRACES,
    install=Ref("gpurepro.addons.jobset.install:INSTALLER"),
    messages=Ref("gpurepro.addons.jobset.messages:MESSAGES"),
    capture=Ref("gpurepro.addons.jobset.capture:CAPTURE"),
)
