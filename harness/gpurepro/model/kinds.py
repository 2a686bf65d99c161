"""Names for the kinds that gpurepro speaks of."""

import re
from dataclasses import dataclass, field
from typing import Any

from gpurepro.objects import Obj


@dataclass(frozen=True)
class Kind:
    api_version: str
    kind: str
    short: str = field(default="", compare=False)
    """kubectl's short name."""
    namespaced: bool = field(default=True, compare=False)

    @classmethod
    def of(cls, obj: Obj) -> "Kind":
        return cls(obj["apiVersion"], obj["kind"])

    @classmethod
    def defined_by(cls, crd: Obj) -> "Kind":
        """At the version that is stored, which can be read while a conversion webhook is down."""
        spec = crd["spec"]
        stored = next(version["name"] for version in spec["versions"] if version["storage"])
        return cls(f"{spec['group']}/{stored}", spec["names"]["kind"])

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def group_kind(self) -> tuple[str, str]:
        """The same at every version."""
        return self.group, self.kind

    @property
    def plural(self) -> str:
        name = self.kind.lower()
        return name if name == "endpoints" else re.sub("ss$", "sse", re.sub("(?<![aeo])y$", "ie", name)) + "s"

    def new(self, name: str, namespace: str | None = None, labels: dict[str, str] | None = None, **body: Any) -> Obj:
        metadata = {"name": name, "namespace": namespace, "labels": labels}
        return {
            "apiVersion": self.api_version,
            "kind": self.kind,
            "metadata": {key: value for key, value in metadata.items() if value},
            **body,
        }


def group_kind_of(obj: Obj) -> tuple[str, str]:
    return str(obj.get("apiVersion", "")).rpartition("/")[0], str(obj.get("kind", ""))


CLAIM = Kind("v1", "PersistentVolumeClaim", "pvc")
CLUSTER_ROLE = Kind("rbac.authorization.k8s.io/v1", "ClusterRole", namespaced=False)
CLUSTER_ROLE_BINDING = Kind("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", namespaced=False)
CONFIG_MAP = Kind("v1", "ConfigMap", "cm")
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "crd", namespaced=False)
CRON_JOB = Kind("batch/v1", "CronJob", "cj")
DAEMON_SET = Kind("apps/v1", "DaemonSet", "ds")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deploy")
DEVICE_CLASS = Kind("resource.k8s.io/v1", "DeviceClass", namespaced=False)
DISRUPTION_BUDGET = Kind("policy/v1", "PodDisruptionBudget", "pdb")
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice")
ENDPOINTS = Kind("v1", "Endpoints", "ep")
EVENT = Kind("v1", "Event", "ev")
GANG_WORKLOAD = Kind("scheduling.k8s.io/v1beta1", "Workload")
JOB = Kind("batch/v1", "Job")
LEASE = Kind("coordination.k8s.io/v1", "Lease")
LIMIT_RANGE = Kind("v1", "LimitRange", "limits")
MUTATING_WEBHOOKS = Kind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", namespaced=False)
NAMESPACE = Kind("v1", "Namespace", "ns", namespaced=False)
NODE = Kind("v1", "Node", "no", namespaced=False)
POD = Kind("v1", "Pod", "po")
POD_GROUP = Kind("scheduling.k8s.io/v1beta1", "PodGroup")
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass", "pc", namespaced=False)
REPLICA_SET = Kind("apps/v1", "ReplicaSet", "rs")
RESOURCE_CLAIM = Kind("resource.k8s.io/v1", "ResourceClaim")
RESOURCE_CLAIM_TEMPLATE = Kind("resource.k8s.io/v1", "ResourceClaimTemplate")
RESOURCE_QUOTA = Kind("v1", "ResourceQuota", "quota")
RESOURCE_SLICE = Kind("resource.k8s.io/v1", "ResourceSlice", namespaced=False)
RUNTIME_CLASS = Kind("node.k8s.io/v1", "RuntimeClass", namespaced=False)
SECRET = Kind("v1", "Secret")
SERVICE = Kind("v1", "Service", "svc")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "sa")
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "sts")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass", "sc", namespaced=False)
VALIDATING_WEBHOOKS = Kind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", namespaced=False)
VOLUME = Kind("v1", "PersistentVolume", "pv", namespaced=False)

KUBERNETES_KINDS = tuple(each for each in list(globals().values()) if isinstance(each, Kind))
