"""Names for the kinds that gpurepro speaks of."""

from dataclasses import dataclass
from typing import Any

from gpurepro.objects import Obj


@dataclass(frozen=True)
class Kind:
    api_version: str
    kind: str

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

    def new(self, name: str, namespace: str | None = None, labels: dict[str, str] | None = None, **body: Any) -> Obj:
        metadata = {"name": name, "namespace": namespace, "labels": labels}
        return {
            "apiVersion": self.api_version,
            "kind": self.kind,
            "metadata": {key: value for key, value in metadata.items() if value},
            **body,
        }


CLAIM = Kind("v1", "PersistentVolumeClaim")
CLUSTER_ROLE = Kind("rbac.authorization.k8s.io/v1", "ClusterRole")
CLUSTER_ROLE_BINDING = Kind("rbac.authorization.k8s.io/v1", "ClusterRoleBinding")
CONFIG_MAP = Kind("v1", "ConfigMap")
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
CRON_JOB = Kind("batch/v1", "CronJob")
DAEMON_SET = Kind("apps/v1", "DaemonSet")
DEPLOYMENT = Kind("apps/v1", "Deployment")
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice")
EVENT = Kind("v1", "Event")
JOB = Kind("batch/v1", "Job")
LEASE = Kind("coordination.k8s.io/v1", "Lease")
NAMESPACE = Kind("v1", "Namespace")
NODE = Kind("v1", "Node")
POD = Kind("v1", "Pod")
POD_GROUP = Kind("scheduling.k8s.io/v1beta1", "PodGroup")
REPLICA_SET = Kind("apps/v1", "ReplicaSet")
SECRET = Kind("v1", "Secret")
SERVICE = Kind("v1", "Service")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
STATEFUL_SET = Kind("apps/v1", "StatefulSet")
