"""For each of Kueue's causes: the fix, what a message of it leaves open, and the command that settles that."""

from gpurepro.causes.fragments import Advice
from gpurepro.causes.words import Cause

_QUEUES = "kubectl get clusterqueues,localqueues,resourceflavors,workloads.kueue.x-k8s.io -A -o yaml"
WITH_NODES = "kubectl get clusterqueues,resourceflavors,workloads.kueue.x-k8s.io,nodes,pods -A -o yaml"

NOT_QUEUED = Advice(
    Cause.NOT_QUEUED,
    "Put the queue's label on the workload itself, and have Kueue manage its kind and namespace.",
    "whether the label is misplaced, Kueue leaves out its kind or namespace, or Kueue is not running",
    "kubectl get configmaps -A --field-selector metadata.name=kueue-manager-config -o yaml",
)
MISSING = Advice(
    Cause.QUEUE_MISSING,
    "Create the queue, or name one that exists. A LocalQueue must be in the workload's own namespace.",
    "whether it was never made, or has another name or namespace",
    _QUEUES,
)
INACTIVE = Advice(
    Cause.QUEUE_INACTIVE,
    "Create what the ClusterQueue names, or correct the name in it.",
    "which flavors, topologies and admission checks exist, and whether the queue is stopped",
    "kubectl get clusterqueues,resourceflavors,admissionchecks,topologies -o yaml",
)
STOPPED = Advice(Cause.QUEUE_STOPPED, "Set the queue's stopPolicy to None.", "who stopped it, and why", _QUEUES)
NAMESPACE = Advice(
    Cause.QUEUE_NAMESPACE,
    "Label the namespace, or set the ClusterQueue's namespaceSelector to {}. One that is left out selects nothing.",
    "whether the selector is absent, or the namespace lacks its labels",
    "kubectl get clusterqueues,namespaces -o yaml",
)
IN_USE = Advice(
    Cause.QUOTA_IN_USE,
    "End some of the work that holds the quota, ask for less, or raise the quota.",
    "who holds the quota, and whether they are running or stuck themselves",
    WITH_NODES,
)
TOO_SMALL = Advice(
    Cause.QUOTA_TOO_SMALL,
    "Ask for less, or raise the quota or the borrowing limit. Waiting will not help.",
    "whether the nominal quota, a borrowing limit or a lending limit is the bound",
    _QUEUES,
)
NOT_COVERED = Advice(
    Cause.RESOURCE_NOT_COVERED,
    "Add the resource to the ClusterQueue's coveredResources, or to Kueue's excludeResourcePrefixes.",
    "whether the workload asks for others that are not covered either",
    _QUEUES,
)
MISMATCH = Advice(
    Cause.FLAVOR_MISMATCH,
    "Make the pods' selector and tolerations agree with a flavor, or give the flavor the toleration.",
    "which flavor it is meant for",
    _QUEUES,
)
TOPOLOGY = Advice(
    Cause.TOPOLOGY_NO_FIT,
    "Require a wider level of the topology, make it preferred, or free a whole domain.",
    "whether the domains are too small, or only too full",
    WITH_NODES,
)
CHECK = Advice(
    Cause.ADMISSION_CHECK,
    "Mend what the check's own message names, such as a node pool's limit.",
    "what the check waits for",
    "kubectl get workloads.kueue.x-k8s.io,admissionchecks -A -o yaml",
)
ORDER = Advice(
    Cause.QUEUE_ORDER,
    "Get the workload that is ahead of it running, or take that one out of the queue.",
    "which workload is ahead, and whether this one would fit",
    WITH_NODES,
)
EVICTED = Advice(
    Cause.EVICTED,
    "Remove what had it evicted. If it was deactivated, set the Workload's spec.active to true.",
    "whether it is being queued again",
    _QUEUES,
)
