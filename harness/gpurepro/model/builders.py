"""Builders for workloads. Each labels its pods `app=NAME`, which is how checks find them."""

from collections.abc import Mapping
from typing import Any, TypedDict, Unpack

from gpurepro.model.fields import mapping
from gpurepro.model.kinds import (
    DEPLOYMENT,
    DISRUPTION_BUDGET,
    JOB,
    POD,
    POD_GROUP,
    RESOURCE_CLAIM_TEMPLATE,
    STATEFUL_SET,
    Kind,
)
from gpurepro.objects import Obj, merged

GPU = "nvidia.com/gpu"
GPU_CLASS = "gpu.nvidia.com"
GPU_TOLERATION = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
IMAGE = "registry.example/trainer:1"
EXIT_VARIABLE = "PLACEHOLDER_EXIT_CODE"
"""A placeholder container on the real node exits at once with this code, if it is set."""

REAL_NODE_LABEL = {"gpurepro.io/real-node": "true"}
REAL_NODE_TAINT = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
_UNREACHABLE: Obj = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}


class PodOptions(TypedDict, total=False):
    gpus: int
    resources: Mapping[str, int | str]
    """Requests besides GPUs, such as `{"cpu": "300m"}`."""
    image: str
    tolerate_gpus: bool
    """True unless given, as in most real manifests."""
    node_selector: Mapping[str, str]
    real_node: bool
    """Run under the real kubelet instead of on a kwok node."""
    gpu_init_container: bool
    gang: str
    """The name of a PodGroup."""
    scheduler: str
    pod_labels: Mapping[str, str]
    pod_annotations: Mapping[str, str]
    claim: str
    """The name of a ResourceClaimTemplate."""
    unreachable_seconds: int
    """How long its pods stay on a node that is lost, in place of 300."""


def pod_template(name: str, **options: Unpack[PodOptions]) -> Obj:
    amounts = {**({GPU: options["gpus"]} if options.get("gpus") else {}), **options.get("resources", {})}
    container: Obj = {"name": "main", "image": options.get("image", IMAGE), "resources": {"limits": amounts}}
    spec: dict[str, Any] = {
        "containers": [container],
        "tolerations": [GPU_TOLERATION] if options.get("tolerate_gpus", True) else [],
        "nodeSelector": dict(options.get("node_selector", {})),
    }
    if options.get("real_node"):
        place_on_real_node(spec)
    if options.get("gpu_init_container"):
        spec["initContainers"] = [{**container, "name": "check", "env": [{"name": EXIT_VARIABLE, "value": "0"}]}]
    if "gang" in options:
        spec["schedulingGroup"] = {"podGroupName": options["gang"]}
    if "scheduler" in options:
        spec["schedulerName"] = options["scheduler"]
    if "claim" in options:
        spec["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": options["claim"]}]
        container["resources"]["claims"] = [{"name": "gpu"}]
    if "unreachable_seconds" in options:
        spec["tolerations"] = [
            *spec["tolerations"],
            _UNREACHABLE | {"tolerationSeconds": options["unreachable_seconds"]},
        ]
    annotations = {"annotations": dict(options["pod_annotations"])} if "pod_annotations" in options else {}
    return {"metadata": {"labels": {"app": name, **options.get("pod_labels", {})}, **annotations}, "spec": spec}


def selects_real_node(pod_spec: Obj) -> bool:
    return any(label in mapping(pod_spec, "nodeSelector") for label in REAL_NODE_LABEL)


def place_on_real_node(pod_spec: Obj) -> None:
    pod_spec["nodeSelector"] = dict(REAL_NODE_LABEL)
    pod_spec["tolerations"] = [*(pod_spec.get("tolerations") or ()), {**REAL_NODE_TAINT, "operator": "Exists"}]


def pod(name: str, *, app: str = "", namespace: str = "default", **options: Unpack[PodOptions]) -> Obj:
    template = pod_template(app or name, **options)
    return merged(POD.new(name, namespace), template)


def job(
    name: str,
    *,
    namespace: str = "default",
    labels: Mapping[str, str] = {},
    restart_policy: str = "Never",
    pods: int = 1,
    spec: Mapping[str, Any] = {},
    **options: Unpack[PodOptions],
) -> Obj:
    """Several `pods` run at once, each with an index. `spec` has further fields, such as `backoffLimit`."""
    template = pod_template(name, **options)
    template["spec"]["restartPolicy"] = restart_policy
    indexed = {"parallelism": pods, "completions": pods, "completionMode": "Indexed"} if pods > 1 else {}
    return JOB.new(name, namespace, dict(labels), spec={"template": template, **indexed, **spec})


def deployment(name: str, *, replicas: int = 1, namespace: str = "default", **options: Unpack[PodOptions]) -> Obj:
    return DEPLOYMENT.new(name, namespace, spec=replicated(name, replicas, **options))


def stateful_set(name: str, *, replicas: int = 1, **options: Unpack[PodOptions]) -> Obj:
    return STATEFUL_SET.new(name, "default", spec={"serviceName": name, **replicated(name, replicas, **options)})


def replicated(name: str, replicas: int, **options: Unpack[PodOptions]) -> Obj:
    return {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name, **options)}


def pod_limit(count: int) -> Obj:
    """Caps the pods that ask for no CPU or memory, failed ones included."""
    spec = {"hard": {"count/pods": str(count)}, "scopes": ["BestEffort"]}
    return Kind("v1", "ResourceQuota").new("pod-limit", "default", spec=spec)


def disruption_budget(name: str, **limit: int | str) -> Obj:
    """For the pods of the workload of that name, such as `minAvailable=2`."""
    return DISRUPTION_BUDGET.new(name, "default", spec={"selector": {"matchLabels": {"app": name}}, **limit})


def gpu_claim(name: str, *, gpus: int = 1, where: str = "", same: str = "") -> Obj:
    """A ResourceClaimTemplate. `where` is a CEL selector, and `same` an attribute that the GPUs must share."""
    selectors = [{"cel": {"expression": where}}] if where else []
    request = {"name": "gpu", "exactly": {"deviceClassName": GPU_CLASS, "count": gpus, "selectors": selectors}}
    devices = {"requests": [request], "constraints": [{"matchAttribute": f"{GPU_CLASS}/{same}"}] if same else []}
    return RESOURCE_CLAIM_TEMPLATE.new(name, "default", spec={"spec": {"devices": devices}})


def pod_group(name: str, *, min_count: int) -> Obj:
    return POD_GROUP.new(name, "default", spec={"schedulingPolicy": {"gang": {"minCount": min_count}}})
