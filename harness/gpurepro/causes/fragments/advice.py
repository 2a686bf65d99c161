"""For each of Kubernetes' own causes: the fix, what a message of it leaves open, and the command that settles that."""

from gpurepro.causes.fragments.grammar import Advice
from gpurepro.causes.words import Cause

_PODS_AND_NODES = "kubectl get nodes,pods -A -o yaml"

WEBHOOK = Advice(
    Cause.WEBHOOK_UNREACHABLE,
    "Bring the webhook's pods back, or remove its configuration if its controller was uninstalled.",
    "why the webhook does not answer, and whether it does by now",
    "kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations,endpointslices,pods -A -o yaml",
)
REJECTED = Advice(
    Cause.REJECTED,
    "Change what the refusal names, in the workload or in the template that the object is made from.",
    "whether the object is still refused",
    "kubectl get events {scope} --field-selector type=Warning -o yaml",
)
NOT_SERVED = Advice(
    Cause.API_NOT_SERVED,
    "Install the release's CRDs, or write the object in a version that the cluster serves.",
    "whether the kind is absent, or served in another version",
    "kubectl api-resources",
)
REFERENCE = Advice(
    Cause.MISSING_REFERENCE,
    "Create it, or name one that exists.",
    "whether it was never made, or has another name or namespace",
    "kubectl get priorityclasses,runtimeclasses,serviceaccounts,configmaps,secrets {scope} -o name",
)
QUOTA = Advice(
    Cause.NAMESPACE_QUOTA,
    "Ask for less, end other work in the namespace, or raise the ResourceQuota.",
    "who uses the quota",
    "kubectl get resourcequotas,pods {scope} -o yaml",
)
LIMITS = Advice(
    Cause.LIMIT_RANGE,
    "Bring the requests and limits within the LimitRange, or change it.",
    "which LimitRange it is, and what else it demands",
    "kubectl get limitranges {scope} -o yaml",
)
EVICTED = Advice(
    Cause.EVICTED,
    "Give it a higher priority, or requests that cover what it uses.",
    "whether a new pod has taken its place",
    "kubectl get pods {scope} -o yaml",
)
CAPACITY = Advice(
    Cause.NO_CAPACITY,
    "Ask for less, end other work, or add a node.",
    "whether the nodes are full, have the room in pieces too small, or do not offer the resource at all",
    _PODS_AND_NODES,
)
FRAGMENTS = Advice(
    Cause.FRAGMENTATION,
    "Ask for less a pod, pack the small pods onto fewer nodes, or add a node.",
    "how much is free on each node",
    _PODS_AND_NODES,
)
NOT_ADVERTISED = Advice(
    Cause.RESOURCE_NOT_ADVERTISED,
    "Ask for the resource by the name that the nodes offer, or repair the device plugin.",
    "what the other nodes offer, and whether the device plugin runs on them",
    _PODS_AND_NODES,
)
SELECTOR = Advice(
    Cause.NODE_SELECTOR,
    "Correct the node selector or affinity, or label the nodes.",
    "which label is lacking",
    _PODS_AND_NODES,
)
TAINT = Advice(
    Cause.NODE_TAINT,
    "Tolerate the taint, or take it off the nodes; uncordon those that are cordoned.",
    "whether those nodes would suit it otherwise",
    _PODS_AND_NODES,
)
AFFINITY = Advice(
    Cause.POD_AFFINITY,
    "Loosen the rule, or add a node where it can be met.",
    "which pods are in the way",
    _PODS_AND_NODES,
)
VOLUME = Advice(
    Cause.VOLUME,
    "Give it a volume that can be bound and mounted where the pod can run.",
    "which claim it is, and what the claim waits for",
    "kubectl get persistentvolumeclaims,persistentvolumes,storageclasses,events {scope} -o yaml",
)
CLAIM = Advice(
    Cause.DEVICE_CLAIM,
    "Claim a class and devices that the driver publishes, or free some.",
    "whether the devices are taken, unpublished or not what the claim selects",
    "kubectl get resourceclaims,resourceclaimtemplates,deviceclasses,resourceslices -A -o yaml",
)
GANG = Advice(
    Cause.GANG_INCOMPLETE,
    "Make room for the whole group, or lower its minimum.",
    "whether some of its pods do not exist, or do not fit",
    "kubectl get podgroups,pods,nodes -A -o yaml",
)
ADMISSION = Advice(
    Cause.DEVICE_ADMISSION,
    "Delete the failed pod, so that a new one is scheduled, once the node's devices are healthy and free.",
    "why the kubelet and the scheduler disagreed",
    _PODS_AND_NODES,
)
IMAGE = Advice(
    Cause.IMAGE_PULL,
    "Correct the image's name or tag, or give the pod a pull secret.",
    "whether the name, the credentials or the network is at fault",
    "kubectl get events {scope} --field-selector reason=Failed -o yaml",
)
CONTAINER = Advice(
    Cause.CONTAINER_FAILS,
    "Mend what the container's log shows; if it was killed, raise its memory limit or give its probes more time.",
    "why the container fails",
    "kubectl logs POD --all-containers --previous",
)
NODE = Advice(
    Cause.NODE_LOST,
    "Bring the node back, or delete the Node so that its pods are replaced.",
    "whether the node is coming back",
    _PODS_AND_NODES,
)
BUDGET = Advice(
    Cause.DISRUPTION_BUDGET,
    "Add a replica, or loosen the PodDisruptionBudget for the drain.",
    "whether the budget can ever allow a disruption",
    "kubectl get poddisruptionbudgets,pods {scope} -o yaml",
)
ROLLOUT = Advice(
    Cause.ROLLOUT_BLOCKED,
    "If the new pod needs what the old one holds, set maxSurge to 0 and maxUnavailable to 1.",
    "what the new pods wait for",
    "kubectl get deployments,replicasets,pods,nodes -A -o yaml",
)
FINALIZER = Advice(
    Cause.FINALIZER,
    "Restore the controller that owns the finalizer; remove the finalizer by hand only if that one will never act.",
    "why the finalizer's controller does not remove it",
    "kubectl get deployments,pods -A -o yaml",
)
CONTROLLER = Advice(
    Cause.CONTROLLER_DOWN,
    "Install or restart the controller, and mend what its log shows.",
    "whether the controller is absent, crashing or hung",
    "kubectl get deployments,pods,leases -A -o yaml",
)
