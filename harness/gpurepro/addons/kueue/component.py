"""What Kueue is known by."""

from gpurepro.model import Component, Kind, Ref

GROUP = "kueue.x-k8s.io"
_VERSION = f"{GROUP}/v1beta2"

ADMISSION_CHECK = Kind(_VERSION, "AdmissionCheck", namespaced=False)
CLUSTER_QUEUE = Kind(_VERSION, "ClusterQueue", "cq", namespaced=False)
COHORT = Kind(_VERSION, "Cohort", namespaced=False)
FLAVOR = Kind(_VERSION, "ResourceFlavor", "rf", namespaced=False)
LOCAL_QUEUE = Kind(_VERSION, "LocalQueue", "lq")
TOPOLOGY = Kind(_VERSION, "Topology", namespaced=False)
WORKLOAD = Kind(_VERSION, "Workload", "wl")
WORKLOAD_PRIORITY = Kind(_VERSION, "WorkloadPriorityClass", namespaced=False)

ADDON = Component(
    name="kueue",
    images=("registry.k8s.io/kueue/kueue",),
    namespace="kueue-system",
    kinds=(CLUSTER_QUEUE, LOCAL_QUEUE, FLAVOR, WORKLOAD, COHORT, WORKLOAD_PRIORITY, ADMISSION_CHECK, TOPOLOGY),
    install=Ref("gpurepro.addons.kueue.install:INSTALLER"),
    causes=Ref("gpurepro.addons.kueue.causes:CAUSES"),
    replay=Ref("gpurepro.addons.kueue.replay:HOOKS"),
)
