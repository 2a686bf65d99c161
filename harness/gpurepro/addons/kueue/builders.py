"""Kueue's objects, in the API version that the installed release serves."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from gpurepro.addons.kueue.component import GROUP
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.status import condition_state
from gpurepro.kube.waiting import Observation
from gpurepro.model import builders as workloads
from gpurepro.model.builders import GPU, GPU_TOLERATION, PodOptions
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj, is_true, merged

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
QUEUE = "team"
FLAVOR = "gpu"


def api_version(cluster: ClusterAccess) -> str:
    return "v1beta1" if cluster.stack.version("kueue").within("<0.15") else "v1beta2"


def kind_of(cluster: ClusterAccess, kind: str) -> Kind:
    return Kind(f"kueue.x-k8s.io/{api_version(cluster)}", kind)


def flavor(cluster: ClusterAccess, name: str = FLAVOR, *, tolerate_gpus: bool = False, taint: str = "") -> Obj:
    spec = {
        "tolerations": [GPU_TOLERATION] if tolerate_gpus else [],
        "nodeTaints": [{"key": taint, "effect": "NoSchedule"}] if taint else [],
    }
    return kind_of(cluster, "ResourceFlavor").new(name, spec=spec)


def cluster_queue(
    cluster: ClusterAccess,
    name: str = QUEUE,
    *,
    gpus: int = 1,
    quota: Mapping[str, int | str] = {},
    flavors: Sequence[str] = (FLAVOR,),
    covered: Sequence[str] | None = None,
    cohort: str = "",
    **spec: Any,
) -> Obj:
    """`quota` is for resources besides GPUs. Other keywords are fields of the spec, such as `queueingStrategy`."""
    amounts = {GPU: gpus, **quota}
    resources = [{"name": resource, "nominalQuota": str(amount)} for resource, amount in amounts.items()]
    group = {
        "coveredResources": list(covered or amounts),
        "flavors": [{"name": each, "resources": resources} for each in flavors],
    }
    if cohort:
        spec["cohort" if api_version(cluster) == "v1beta1" else "cohortName"] = cohort
    return kind_of(cluster, "ClusterQueue").new(name, spec={"namespaceSelector": {}, "resourceGroups": [group], **spec})


def local_queue(
    cluster: ClusterAccess, name: str = QUEUE, *, cluster_queue: str = QUEUE, namespace: str = "default"
) -> Obj:
    return kind_of(cluster, "LocalQueue").new(name, namespace, spec={"clusterQueue": cluster_queue})


def priority_class(cluster: ClusterAccess, name: str, value: int) -> Obj:
    return kind_of(cluster, "WorkloadPriorityClass").new(name, value=value)


def create_queue(
    cluster: ClusterAccess, name: str = QUEUE, *, local_name: str = "", namespace: str = "default", **options: Any
) -> Obj:
    """Flavors, a ClusterQueue with `cluster_queue`'s options, and a LocalQueue, which is returned once it is active."""
    for each in options.get("flavors", (FLAVOR,)):
        if not cluster.api.current(flavor(cluster, each)):
            cluster.create(flavor(cluster, each))
    if not cluster.api.find(kind_of(cluster, "ClusterQueue"), name):
        cluster.create(cluster_queue(cluster, name, **options))
    queue = cluster.create(local_queue(cluster, local_name or name, cluster_queue=name, namespace=namespace))

    def active() -> Observation:
        current = cluster.api.current(queue) or queue
        return Observation(is_true(current, "Active"), condition_state(current, "Active"))

    cluster.wait_for(active, "the queue to be active")
    return queue


def job(
    name: str,
    *,
    queue: str = QUEUE,
    priority: str = "",
    restart_policy: str = "Never",
    pods: int = 1,
    spec: Mapping[str, Any] = {},
    **options: Unpack[PodOptions],
) -> Obj:
    labels = {QUEUE_LABEL: queue} | ({PRIORITY_LABEL: priority} if priority else {})
    return workloads.job(name, labels=labels, restart_policy=restart_policy, pods=pods, spec=spec, **options)


def pod(name: str, *, queue: str = QUEUE, **options: Unpack[PodOptions]) -> Obj:
    return queued(workloads.pod(name, **options), queue)


def queued(workload: Obj, queue: str = QUEUE) -> Obj:
    """A workload of any kind, sent to a LocalQueue."""
    return merged(workload, {"metadata": {"labels": {QUEUE_LABEL: queue}}})


def group_pod(group: str, number: int, *, size: int, **options: Unpack[PodOptions]) -> Obj:
    """One of `size` pods that Kueue admits together."""
    annotations = {f"{GROUP}/pod-group-total-count": str(size)}
    metadata = {"labels": {f"{GROUP}/pod-group-name": group}, "annotations": annotations}
    member = workloads.pod(f"{group}-{number}", app=group, **options)
    return queued(merged(member, {"metadata": metadata, "spec": {"restartPolicy": "Never"}}))


def cohort(cluster: ClusterAccess, name: str, *, parent: str = "", gpus: int = 0) -> Obj:
    """`gpus` is quota of its own, which the queues in its tree may borrow."""
    groups = cluster_queue(cluster, gpus=gpus)["spec"]["resourceGroups"] if gpus else []
    return kind_of(cluster, "Cohort").new(
        name, spec={"resourceGroups": groups} | ({"parentName": parent} if parent else {})
    )
