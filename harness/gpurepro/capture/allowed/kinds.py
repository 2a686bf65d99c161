"""Each kind that is replayed, by API group, with its fields beside `metadata`."""

from gpurepro.capture.inventory import GANG_GROUP, KUEUE_GROUP, LWS_GROUP
from gpurepro.capturing.notes import Notes
from gpurepro.capturing.pods import METADATA, POD_SPEC, SELECTOR, TAINT, TEMPLATE, TOLERATIONS
from gpurepro.capturing.rules import (
    COUNT,
    FLAG,
    KEY,
    KIND,
    LABELS,
    NAME,
    NUMBER,
    QUANTITY,
    RESOURCES,
    Rule,
    allowed,
    each,
    inert,
    one_of,
)
from gpurepro.objects import Obj, describe

_STEP: Rule = each("maxUnavailable maxSurge partition", COUNT)
_ROLLOUT: Rule = {
    "type": one_of("RollingUpdate Recreate OnDelete"),
    **each("rollingUpdate rollingUpdateConfiguration", _STEP),
}
_GROUP: Rule = {
    "size": NUMBER,
    "restartPolicy": one_of("Default None RecreateGroupOnPodRestart RecreateGroupAfterStart"),
    "subGroupPolicy": {"subGroupPolicyType": one_of("LeaderWorker LeaderExcluded"), "subGroupSize": NUMBER},
    **each("leaderTemplate workerTemplate", TEMPLATE),
}
_WORKLOAD: Rule = {
    **each("replicas parallelism completions backoffLimit", NUMBER),
    **each("strategy updateStrategy rolloutStrategy", _ROLLOUT),
    "suspend": FLAG,
    "completionMode": one_of("Indexed NonIndexed"),
    "serviceName": NAME,
    "podManagementPolicy": one_of("OrderedReady Parallel"),
    "startupPolicy": one_of("LeaderCreated LeaderReady"),
    "networkConfig": {"subdomainPolicy": one_of("Shared UniquePerReplica")},
    "selector": SELECTOR,
    "template": TEMPLATE,
    "leaderWorkerTemplate": _GROUP,
}

_LIMIT: Rule = {
    "type": one_of("Container Pod PersistentVolumeClaim"),
    **each("max min default defaultRequest maxLimitRequestRatio", RESOURCES),
}
_SCOPE = one_of(
    "Terminating NotTerminating BestEffort NotBestEffort PriorityClass CrossNamespacePodAffinity VolumeAttributesClass"
)
_SCOPES: Rule = [{"scopeName": _SCOPE, "operator": one_of("In NotIn Exists DoesNotExist"), "values": [NAME]}]
_QUOTA: Rule = {"hard": RESOURCES, "scopes": [_SCOPE], "scopeSelector": {"matchExpressions": _SCOPES}}
_PREEMPTS = one_of("Never PreemptLowerPriority")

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

_GANG: dict[str, Rule] = {
    **each("name priorityClassName", NAME),
    **each("policy schedulingPolicy", {"basic": {}, "gang": {"minCount": NUMBER}}),
    "schedulingConstraints": {"topology": [{"key": KEY}]},
    "podGroupTemplateRef": {"workload": each("workloadName podGroupTemplateName", NAME)},
    "workloadRef": each("workloadName templateName", NAME),
    "disruptionMode": lambda mode: mode if mode in ("Pod", "PodGroup", {"single": {}}, {"all": {}}) else None,
    "priority": NUMBER,
    "preemptionPolicy": _PREEMPTS,
}
_GANGS: Rule = {
    "controllerRef": {"apiGroup": NAME, "kind": KIND, "name": NAME},
    **each("podGroups podGroupTemplates", [_GANG]),
}

SURROUNDINGS: dict[tuple[str, str], dict[str, Rule]] = {
    ("", "Namespace"): {},
    (GANG_GROUP, "PriorityClass"): {"value": NUMBER, "globalDefault": FLAG, "preemptionPolicy": _PREEMPTS},
    ("node.k8s.io", "RuntimeClass"): {
        "handler": NAME,
        "overhead": {"podFixed": RESOURCES},
        "scheduling": {"nodeSelector": LABELS, "tolerations": TOLERATIONS},
    },
    ("", "LimitRange"): {"spec": {"limits": [_LIMIT]}},
    ("", "ResourceQuota"): {"spec": _QUOTA},
    (KUEUE_GROUP, "WorkloadPriorityClass"): {"value": NUMBER},
    (KUEUE_GROUP, "Topology"): {"spec": {"levels": [{"nodeLabel": KEY}]}},
    (KUEUE_GROUP, "ResourceFlavor"): {"spec": _FLAVOR},
    (KUEUE_GROUP, "Cohort"): {"spec": _COHORT},
    (KUEUE_GROUP, "ClusterQueue"): {"spec": _CLUSTER_QUEUE},
    (KUEUE_GROUP, "LocalQueue"): {"spec": {"clusterQueue": NAME, "stopPolicy": _STOP, **_SHARE}},
    (GANG_GROUP, "Workload"): {"spec": _GANGS},
    (GANG_GROUP, "PodGroup"): {"spec": _GANG},
}
"""In the order of creating."""

KINDS: dict[tuple[str, str], dict[str, Rule]] = {
    **SURROUNDINGS,
    ("", "Pod"): {"spec": POD_SPEC},
    ("batch", "Job"): {"spec": _WORKLOAD},
    (LWS_GROUP, "LeaderWorkerSet"): {"spec": _WORKLOAD},
    **{("apps", kind): {"spec": _WORKLOAD} for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")},
}


def allowed_object(obj: Obj, notes: Notes) -> Obj:
    """A copy that shares nothing with the dump. Every object of a capture comes through here."""
    kind = {key: obj[key] for key in ("apiVersion", "kind")}
    rule = {"metadata": METADATA, **KINDS[obj["apiVersion"].rpartition("/")[0], obj["kind"]]}
    lost: set[str] = set()
    kept: Obj = kind | allowed(obj, rule | each("apiVersion kind", inert), lost)
    notes.lost_fields(describe(kept), lost)
    return kept
