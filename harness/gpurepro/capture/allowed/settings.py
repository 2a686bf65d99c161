"""The add-ons' configuration and Helm values."""

from gpurepro.capturing.fields import NAME_FORM
from gpurepro.capturing.pods import PLACEMENT, REQUIREMENTS, SELECTOR, image
from gpurepro.capturing.rules import (
    DURATION,
    FLAG,
    GATES,
    KEY,
    KIND,
    NAME,
    NUMBER,
    OTHER,
    RESOURCES,
    Entries,
    Rule,
    each,
    inert,
    like,
    one_of,
)

_GROUP_KIND = like(rf"[A-Z][A-Za-z0-9]{{0,62}}(\.{NAME_FORM})?")
_CONTROLLER: dict[str, Rule] = {
    "apiVersion": like(r"config\.(kueue|lws)\.x-k8s\.io/v\d((alpha|beta)\d)?"),
    "kind": one_of("Configuration"),
    # These tie a controller to its surroundings. MultiKueue's can name a command that fetches credentials.
    **each("namespace internalCertManagement webhook health pprofBindAddress tls visibilityServer multiKueue", inert),
    "leaderElection": {"leaderElect": FLAG, **each("leaseDuration renewDeadline retryPeriod", DURATION), OTHER: inert},
    "metrics": {"enableClusterQueueResources": FLAG, OTHER: inert},
    "controller": {"groupKindConcurrency": Entries(_GROUP_KIND, NUMBER), "cacheSyncTimeout": NUMBER},
    "clientConnection": each("qps burst", NUMBER),
    "featureGates": GATES,
}
_GANG_SCHEDULING: Rule = {"schedulerProvider": one_of("volcano kubernetes")}
_KUEUE: Rule = {
    **_CONTROLLER,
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
CONFIGURATION: dict[str, Rule] = {"kueue": _KUEUE, "lws": _CONTROLLER | {"gangSchedulingManagement": _GANG_SCHEDULING}}

# The replay has no registry, monitoring or dashboard, names its own release, and times the probes itself.
_OF_THE_SITE = each(
    "nameOverride fullnameOverride image imagePullSecrets podAnnotations priorityClassName enablePrometheus "
    "podSecurityContext securityContext containerSecurityContext readinessProbe livenessProbe podDisruptionBudget "
    "metrics metricsService enableKueueViz kueueViz enableCertManager certManager",
    inert,
)
HELM_VALUES: dict[str, Rule] = {
    "kueue": {
        **_OF_THE_SITE,
        **each("enableVisibilityAPF enableVisibilityAuthReaderRoleBinding", FLAG),
        "managerConfig": inert,  # it is read as a configuration
        "mutatingWebhook": {"reinvocationPolicy": one_of("Never IfNeeded")},
        "controllerManager": {
            **_OF_THE_SITE,
            **PLACEMENT,
            "replicas": NUMBER,
            "featureGates": [{"name": KIND, "enabled": FLAG}],
            "manager": {**_OF_THE_SITE, "resources": REQUIREMENTS, "logLevel": NUMBER},
        },
    },
    "lws": {
        **_OF_THE_SITE,
        **PLACEMENT,
        "replicaCount": NUMBER,
        "resources": REQUIREMENTS,
        "enableDisaggregatedSet": FLAG,
        "gangSchedulingManagement": _GANG_SCHEDULING,
    },
}

YUNIKORN: Rule = {
    **each("service.schedulingInterval service.volumeBindTimeout service.dispatchTimeout", DURATION),
    **each("service.disableGangScheduling service.enableConfigHotRefresh", FLAG),
    **each("service.placeholderRunAsUser service.placeholderRunAsGroup service.placeholderFsGroup", NUMBER),
    **each("service.eventChannelCapacity kubernetes.qps kubernetes.burst", NUMBER),
    "service.placeholderImage": image,
    "service.nodeInstanceTypeNodeLabelKey": KEY,
    "log.level": like(r"-?\d|(?i:debug|info|warn|error|dpanic|panic|fatal)"),
    OTHER: inert,
}
_USERS = like(r"[-\w.@:/#$*]{1,253}")
_MATCHED_USERS = like(r"[-\w.@:/#$*^+?()\[\]{}|\\]{1,253}")
_QUEUE_NAME = like(r"[-\w.]{1,253}")
_QUEUE_DEFAULTS: dict[str, Rule] = {
    "maxapplications": NUMBER,
    "resources": each("guaranteed max", RESOURCES),
    "properties": {
        "application.sort.policy": like(r"(?i:fifo|fair|stateaware)"),
        "application.sort.priority": like(r"(?i:enabled|disabled)"),
        **each("priority.policy preemption.policy", like(r"(?i:default|fence|disabled)")),
        **each("priority.offset application.unschedasks.backoff", NUMBER),
        **each("preemption.delay quota.preemption.delay application.unschedasks.backoff.delay", DURATION),
        OTHER: inert,  # YuniKorn only stores them
    },
}
_LIMITS: Rule = [
    {"limit": inert, **each("users groups", [_USERS]), "maxresources": RESOURCES, "maxapplications": NUMBER}
]
_QUEUE: dict[str, Rule] = {
    **_QUEUE_DEFAULTS,
    "name": _QUEUE_NAME,
    "parent": FLAG,
    **each("adminacl submitacl", like(r"[-\w.@:/#$*,]{0,4096}( [-\w.:*,]{0,4096})?")),
    "childtemplate": _QUEUE_DEFAULTS,
    "limits": _LIMITS,
}
_QUEUE["queues"] = [_QUEUE]
_PLACEMENT_RULE: dict[str, Rule] = {
    "name": like(r"(?i:provided|user|fixed|tag)"),
    "create": FLAG,
    "value": _QUEUE_NAME,
    "filter": {"type": like(r"(?i:allow|deny)"), **each("users groups", [_MATCHED_USERS])},
}
_PLACEMENT_RULE["parent"] = _PLACEMENT_RULE
_PARTITION: Rule = {
    "name": _QUEUE_NAME,
    "queues": [_QUEUE],
    "placementrules": [_PLACEMENT_RULE],
    "limits": _LIMITS,
    "preemption": each("enabled quotapreemptionenabled", FLAG),
    "nodesortpolicy": {"type": like(r"(?i:fair|binpacking)"), "resourceweights": RESOURCES},
    "statedumpfilepath": inert,
}
YUNIKORN_QUEUES: Rule = {"partitions": [_PARTITION], "checksum": inert}
