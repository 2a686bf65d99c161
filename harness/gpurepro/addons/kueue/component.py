"""What Kueue is known by."""

from gpurepro.model import Ask, Component, Kind, Ref, Shape, Traces
from gpurepro.model.kinds import CONFIG_MAP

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

TRACES = Traces(
    called="kueue",
    mentioned=(
        r"kueue|cluster ?queue|local ?queue|resource ?flavor|QuotaReserved|RESERVED IN|ADMITTED BY"
        r"|couldn.t assign flavors|WorkloadPriorityClass"
    ),
    releases=">=0.1,<1",
    shapes=(
        Shape(
            WORKLOAD,
            ("spec.podSets", "status.admission", "status.requeueState"),
            ("QuotaReserved",),
            (("QUEUE", "RESERVED IN"), ("QUEUE", "ADMITTED BY")),
        ),
        Shape(Kind(f"visibility.{_VERSION}", "PendingWorkload"), ("positionInClusterQueue",)),
        Shape(LOCAL_QUEUE, ("spec.clusterQueue",), columns=(("CLUSTERQUEUE",),)),
        Shape(CLUSTER_QUEUE, ("spec.resourceGroups", "spec.queueingStrategy"), columns=(("COHORT",),)),
        Shape(FLAVOR, ("spec.nodeLabels", "spec.nodeTaints")),
    ),
    lists=(
        *("podSets", "podSetAssignments", "resourceGroups", "nodeTaints"),
        *("flavorsReservation", "flavorsUsage", "admissionChecks"),
    ),
    titles=("ADMITTED BY", "RESERVED IN", "PENDING WORKLOADS", "ADMITTED WORKLOADS"),
    asks=(
        Ask("why Kueue holds each Workload", "kubectl get workloads.kueue.x-k8s.io -A -o yaml", WORKLOAD),
        Ask(
            "Kueue's quotas and flavors",
            "kubectl get clusterqueues,localqueues,resourceflavors -A -o yaml",
            CLUSTER_QUEUE,
        ),
        Ask(
            "Kueue's settings",
            "kubectl get configmaps -A --field-selector metadata.name=kueue-manager-config -o yaml",
            CONFIG_MAP,
        ),
    ),
)

ADDON = Component(
    name="kueue",
    images=("registry.k8s.io/kueue/kueue",),
    namespace="kueue-system",
    kinds=(CLUSTER_QUEUE, LOCAL_QUEUE, FLAVOR, WORKLOAD, COHORT, WORKLOAD_PRIORITY, ADMISSION_CHECK, TOPOLOGY),
    traces=TRACES,
    samples=Ref("gpurepro.addons.kueue.samples:sample_work"),
    install=Ref("gpurepro.addons.kueue.install:INSTALLER"),
    messages=Ref("gpurepro.addons.kueue.messages:MESSAGES"),
    causes=Ref("gpurepro.addons.kueue.causes:CAUSES"),
    upgrade=Ref("gpurepro.addons.kueue.upgrade:HOOKS"),
    replay=Ref("gpurepro.addons.kueue.replay:HOOKS"),
    operations=Ref("gpurepro.addons.kueue.operations:HOOKS"),
    capture=Ref("gpurepro.addons.kueue.capture.hooks:CAPTURE"),
)
