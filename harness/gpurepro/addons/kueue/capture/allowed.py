"""What may be kept of Kueue's objects, annotations and settings."""

from gpurepro.addons.kueue.component import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    FLAVOR,
    GROUP,
    LOCAL_QUEUE,
    TOPOLOGY,
    WORKLOAD_PRIORITY,
)
from gpurepro.capturing.controllers import SITE_VALUES, configuration_rule
from gpurepro.capturing.fields import NAME_FORM
from gpurepro.capturing.hooks import Fields
from gpurepro.capturing.pods import PLACEMENT, REQUIREMENTS, SELECTOR, TAINT, TOLERATIONS
from gpurepro.capturing.rules import (
    DURATION,
    FLAG,
    KEY,
    KIND,
    LABEL_VALUE,
    LABELS,
    NAME,
    NUMBER,
    OTHER,
    QUANTITY,
    RESOURCES,
    Entries,
    Json,
    Rule,
    each,
    inert,
    like,
    one_of,
)
from gpurepro.capturing.shown import Shown
from gpurepro.model import Kind

_FLAVOR: Rule = {
    "nodeLabels": LABELS,
    "nodeTaints": [TAINT | {"timeAdded": inert}],
    "tolerations": TOLERATIONS,
    "topologyName": NAME,
}
_FLAVOR_QUOTA: Rule = {"name": KEY, **each("nominalQuota borrowingLimit lendingLimit", QUANTITY)}
_SHARE: dict[str, Rule] = {"fairSharing": {"weight": QUANTITY}}
_COHORT: dict[str, Rule] = {
    **_SHARE,
    **each("parent parentName cohort cohortName", NAME),
    "resourceGroups": [{"coveredResources": [KEY], "flavors": [{"name": NAME, "resources": [_FLAVOR_QUOTA]}]}],
}
_STOP = one_of("None Hold HoldAndDrain")
_VICTIMS = one_of("Never LowerPriority LowerOrNewerEqualPriority Any")
_CLUSTER_QUEUE: Rule = {
    **_COHORT,
    "queueingStrategy": one_of("StrictFIFO BestEffortFIFO"),
    "namespaceSelector": SELECTOR,
    "flavorFungibility": {
        **each("whenCanBorrow whenCanPreempt", one_of("Borrow Preempt MayStopSearch TryNextFlavor")),
        "preference": one_of("BorrowingOverPreemption PreemptionOverBorrowing"),
    },
    "preemption": {
        **each("reclaimWithinCohort withinClusterQueue", _VICTIMS),
        "borrowWithinCohort": {"policy": _VICTIMS, "maxPriorityThreshold": NUMBER},
    },
    "admissionChecks": [NAME],
    "admissionChecksStrategy": {"admissionChecks": [{"name": NAME, "onFlavors": [NAME]}]},
    "stopPolicy": _STOP,
    "admissionScope": {"admissionMode": one_of("UsageBasedAdmissionFairSharing NoAdmissionFairSharing")},
    "concurrentAdmissionPolicy": {
        "migration": {
            "mode": one_of("TryPreferredFlavors RetainFirstAdmission"),
            "constraints": {"lastAcceptableFlavorName": NAME},
        }
    },
}
SURROUNDINGS: dict[Kind, Fields] = {
    WORKLOAD_PRIORITY: {"value": NUMBER},
    TOPOLOGY: {"spec": {"levels": [{"nodeLabel": KEY}]}},
    FLAVOR: {"spec": _FLAVOR},
    ADMISSION_CHECK: {"spec": {"controllerName": KEY, "retryDelayMinutes": inert, "parameters": inert}},
    COHORT: {"spec": _COHORT},
    CLUSTER_QUEUE: {"spec": _CLUSTER_QUEUE},
    LOCAL_QUEUE: {"spec": {"clusterQueue": NAME, "stopPolicy": _STOP, **_SHARE}},
}

_NAMING_KEYS = (
    "podset-required-topology podset-preferred-topology podset-slice-required-topology pod-group-pod-index-label"
)
_ANNOTATIONS: dict[str, Rule] = {
    **each(_NAMING_KEYS, KEY),
    "podset-slice-required-topology-constraints": Json([{"topology": KEY, "size": NUMBER}]),
    **each("podset-group-name pod-group-name", LABEL_VALUE),
    **each("podset-slice-size pod-group-total-count job-min-parallelism", NUMBER),
    **each("podset-unconstrained-topology pod-group-fast-admission pod-group-serving retriable-in-group", FLAG),
    **each("job-completions-equal-parallelism elastic-job", FLAG),
}
ANNOTATIONS = {f"{GROUP}/{key}": rule for key, rule in _ANNOTATIONS.items()}
KEY_FIELDS = ("nodeLabel", "topology", "labelKeysToCopy", *(f"{GROUP}/{key}" for key in _NAMING_KEYS.split()))

_GROUP_KIND = like(rf"[A-Z][A-Za-z0-9]{{0,62}}(\.{NAME_FORM})?")
CONFIGURATION: dict[str, Rule] = {
    **configuration_rule(r"config\.kueue\.x-k8s\.io"),
    **each("visibilityServer multiKueue", inert),  # MultiKueue's can name a command that fetches credentials
    "metrics": {"enableClusterQueueResources": FLAG, OTHER: inert},
    "controller": {"groupKindConcurrency": Entries(_GROUP_KIND, NUMBER), "cacheSyncTimeout": NUMBER},
    "manageJobsWithoutQueueName": FLAG,
    "managedJobsNamespaceSelector": SELECTOR,
    "waitForPodsReady": {
        **each("enable blockAdmission", FLAG),
        **each("timeout recoveryTimeout", DURATION),
        "requeuingStrategy": {
            "timestamp": one_of("Creation Eviction"),
            **each("backoffLimitCount backoffBaseSeconds backoffMaxSeconds", NUMBER),
        },
    },
    "integrations": {
        "frameworks": [like(rf"pod|deployment|statefulset|{NAME_FORM}/[a-z]{{1,63}}")],
        "externalFrameworks": [_GROUP_KIND],
        "podOptions": each("namespaceSelector podSelector", SELECTOR),
        "labelKeysToCopy": [KEY],
    },
    "queueVisibility": {"clusterQueues": {"maxCount": NUMBER}, "updateIntervalSeconds": NUMBER},
    "fairSharing": {
        "enable": FLAG,
        "preemptionStrategies": [one_of("LessThanOrEqualToFinalShare LessThanInitialShare")],
    },
    "admissionFairSharing": {**each("usageHalfLifeTime usageSamplingInterval", DURATION), "resourceWeights": RESOURCES},
    "resources": {
        "quotaCheckStrategy": one_of("BlockUndeclared IgnoreUndeclared"),
        "excludeResourcePrefixes": [like(r"[-a-z0-9.]{1,253}(/[-\w.]{0,63})?")],
        "transformations": [
            {**each("input multiplyBy", KEY), "strategy": one_of("Retain Replace"), "outputs": RESOURCES}
        ],
        "deviceClassMappings": [{"name": KEY, "deviceClassNames": [NAME]}],
    },
    "objectRetentionPolicies": {"workloads": each("afterFinished afterDeactivatedByKueue", DURATION)},
}
HELM_VALUES: dict[str, Rule] = {
    **each("enableKueueViz kueueViz", inert),
    **SITE_VALUES,
    **each("enableVisibilityAPF enableVisibilityAuthReaderRoleBinding", FLAG),
    "managerConfig": inert,  # it is read as a configuration
    "mutatingWebhook": {"reinvocationPolicy": one_of("Never IfNeeded")},
    "controllerManager": {
        **SITE_VALUES,
        **PLACEMENT,
        "replicas": NUMBER,
        "featureGates": [{"name": KIND, "enabled": FLAG}],
        "manager": {**SITE_VALUES, "resources": REQUIREMENTS, "logLevel": NUMBER},
    },
}

SHOWN = Shown(
    fields="""
    podSets priorityClassSource queueName clusterQueue cohort cohortName parentName queueingStrategy stopPolicy
    admissionChecks controllerName topologyName
    """,
    sections="""
    resourceGroups preemption flavorFungibility fairSharing admissionChecksStrategy nodeLabels nodeTaints levels
    topologyRequest priorityClassRef
    """,
    marks=(
        r"kueue\.x-k8s\.io/((cluster-|local-)?queue-name|priority-class|job-uid|managed|podset|workload|role-hash"
        r"|prebuilt-workload-name|pod-group-(name|total-count|serving)|podset-(required|preferred)-topology)"
        r"|gpurepro\.io/passed-checks"
    ),
    settings=(
        r"integrations\.(frameworks|externalFrameworks)|requeuingStrategy\.timestamp|fairSharing\.preemptionStrategies"
        r"|transformations\.(input|strategy|multiplyBy|outputs\..*)|deviceClassMappings\.(name|deviceClassNames)"
    ),
)
