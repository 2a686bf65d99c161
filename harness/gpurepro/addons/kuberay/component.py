"""What KubeRay is known by, and how its kinds are read."""

from gpurepro.addons.kuberay.builders import RAY_CLUSTER, RAY_JOB, RAY_SERVICE, ray_cluster, ray_job, ray_service
from gpurepro.model import EACH, Component, Graph, PodSet, Ref, Shape, State, Traces, WorkloadType
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.workload import Path
from gpurepro.objects import Obj, condition, dig, is_deleting, is_true

_JOBS_CLUSTER, _SERVICES_CLUSTER = ("spec", "rayClusterSpec"), ("spec", "rayClusterConfig")
_SUBMITTER = ("spec", "submitterPodTemplate")
_SUBMITTERS_RESOURCES = {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}


def _cluster_pod_sets(workload: Obj, spec: Path) -> list[PodSet]:
    """A RayJob may have no cluster of its own, and select another's."""
    if not mapping(workload, *spec):
        return []
    return [
        PodSet.at(workload, (*spec, "headGroupSpec", "template"), 1, name="head"),
        *(
            PodSet.at(
                workload,
                (*spec, "workerGroupSpecs", index, "template"),
                _worker_count(group),
                name=word(group, "groupName").lower(),
                group_size=_hosts(group),
            )
            for index, group in enumerate(items(workload, *spec, "workerGroupSpecs"))
        ),
    ]


def _worker_count(group: Obj) -> int:
    least, asked = max(0, number(group, "minReplicas")), number(group, "replicas")
    replicas = max(least, min(asked, number(group, "maxReplicas", default=asked)))
    return 0 if group.get("suspend") is True else replicas * _hosts(group)


def _hosts(group: Obj) -> int:
    return max(1, number(group, "numOfHosts"))


def _job_pod_sets(job: Obj, _: Graph) -> list[PodSet]:
    sets = _cluster_pod_sets(job, _JOBS_CLUSTER)
    if not has_submitter_job(job):
        return sets
    if mapping(job, *_SUBMITTER):
        return [*sets, PodSet.at(job, _SUBMITTER, 1, name="submitter")]
    image = word(job, *_JOBS_CLUSTER, "headGroupSpec", "template", "spec", "containers", 0, "image")
    container = {"name": "ray-job-submitter", "image": image, "resources": _SUBMITTERS_RESOURCES}
    return [*sets, PodSet("submitter", {"spec": {"containers": [container], "restartPolicy": "Never"}}, None, 1)]


def has_submitter_job(job: Obj) -> bool:
    return word(job, "spec", "submissionMode") in ("", "K8sJobMode")


def _running_if(workload: Obj, ready: bool) -> State:
    stopping = is_deleting(workload) or dig(workload, "spec", "suspend") is True
    return State.RUNNING if ready and not stopping else State.WAITING


def _cluster_state(cluster: Obj) -> State:
    """`state` stays `ready` when a pod is lost later, so the condition and the count decide."""
    said_ready = word(cluster, "status", "state") == "ready"
    head = is_true(cluster, "HeadPodReady") if condition(cluster, "HeadPodReady") else said_ready
    wanted = sum(map(_worker_count, items(cluster, "spec", "workerGroupSpecs")))
    return _running_if(cluster, head and number(cluster, "status", "readyWorkerReplicas") >= wanted)


def _job_state(job: Obj) -> State:
    """`Running` says only that a submitter was made. At `Waiting` its cluster is up, for a person to submit to.

    A job goes on without a worker or its head. Older releases do not pass that on, and there only the pods tell.
    """
    deployment = word(job, "status", "jobDeploymentStatus")
    ended = {"Complete": State.SUCCEEDED, "Failed": State.FAILED, "ValidationFailed": State.FAILED}
    submitted = deployment == "Running" and word(job, "status", "jobStatus") not in ("", "PENDING")
    cluster = mapping(job, "status", "rayClusterStatus")
    whole = number(cluster, "readyWorkerReplicas") >= number(cluster, "desiredWorkerReplicas")
    answering = not word(job, "status", "jobStatusCheckFailureStartTime")
    return ended.get(deployment) or _running_if(job, (submitted or deployment == "Waiting") and whole and answering)


def _service_state(service: Obj) -> State:
    """It is `Ready` with a single endpoint, so its applications decide too."""
    ready = is_true(service, "Ready") or word(service, "status", "serviceStatus") == "Running"
    applications = mapping(service, "status", "activeServiceStatus", "applicationStatuses").values()
    serving = ready and all(word(each, "status") == "RUNNING" for each in applications)
    return _running_if(service, serving and dig(service, *_SERVICES_CLUSTER, "suspend") is not True)


# Only a RayCluster follows its counts. The others pass them on once, when they make their cluster.
WORKLOADS = (
    WorkloadType(
        kind=RAY_CLUSTER,
        pod_sets=lambda cluster, _: _cluster_pod_sets(cluster, ("spec",)),
        state=_cluster_state,
        sample=lambda name: ray_cluster(name, gpus=1),
        suspend=("spec", "suspend"),
        counts=(("spec", "workerGroupSpecs", EACH, "replicas"),),
    ),
    WorkloadType(
        kind=RAY_JOB,
        pod_sets=_job_pod_sets,
        state=_job_state,
        sample=lambda name: ray_job(name, gpus=1),
        suspend=("spec", "suspend"),
    ),
    WorkloadType(
        kind=RAY_SERVICE,
        pod_sets=lambda service, _: _cluster_pod_sets(service, _SERVICES_CLUSTER),
        state=_service_state,
        sample=lambda name: ray_service(name, gpus=1),
        suspend=(*_SERVICES_CLUSTER, "suspend"),
    ),
)

_TRACES = Traces(
    called=r"kuberay(?:[ -]operator)?",
    mentioned=r"kuberay|\bray ?(?:cluster|job|service)",
    releases=">=0.1,<2",
    chart="kuberay-operator",
    shapes=(
        Shape(RAY_CLUSTER, ("spec.headGroupSpec",), columns=(("DESIRED WORKERS",),)),
        Shape(RAY_JOB, ("spec.rayClusterSpec", "status.jobDeploymentStatus"), columns=(("DEPLOYMENT STATUS",),)),
        Shape(RAY_SERVICE, ("spec.rayClusterConfig",), columns=(("NUM SERVE ENDPOINTS",),)),
    ),
    lists=("workerGroupSpecs",),
    titles=("DESIRED WORKERS", "AVAILABLE WORKERS", "JOB STATUS", "DEPLOYMENT STATUS", "NUM SERVE ENDPOINTS"),
)

ADDON = Component(
    name="kuberay",
    images=("quay.io/kuberay/operator", "docker.io/kuberay/operator"),
    namespace="ray-system",
    workloads=WORKLOADS,
    traces=_TRACES,
    install=Ref("gpurepro.addons.kuberay.install:INSTALLER"),
    messages=Ref("gpurepro.addons.kuberay.messages:MESSAGES"),
    replay=Ref("gpurepro.addons.kuberay.replay:HOOKS"),
    capture=Ref("gpurepro.addons.kuberay.capture:CAPTURE"),
)
