"""What may be kept of YuniKorn's annotations, settings and queues."""

import re
from typing import Any

from gpurepro.capturing.pods import PLACEMENT, image
from gpurepro.capturing.rules import (
    DURATION,
    FLAG,
    KEY,
    LABEL_VALUE,
    LABELS,
    NUMBER,
    OTHER,
    QUANTITY,
    RESOURCES,
    Json,
    Rule,
    each,
    inert,
    like,
)

_GANG_PARAMETER = re.compile(r"placeholderTimeoutInSeconds=\d{1,10}|gangSchedulingStyle=(Hard|Soft)", re.ASCII)


def _gang_parameters(value: Any) -> str:
    """YuniKorn ignores any others."""
    return " ".join(filter(_GANG_PARAMETER.fullmatch, str(value).split()))


_TASK_GROUP: Rule = {
    **PLACEMENT,
    "name": LABEL_VALUE,
    "minMember": NUMBER,
    "minResource": RESOURCES,
    "labels": LABELS,
    "annotations": inert,
}
_ANNOTATIONS: dict[str, Rule] = {
    **each("app-id task-group-name", KEY),
    **each("queue parentqueue", like(r"[-\w.]{1,253}")),
    "task-groups": Json([_TASK_GROUP]),
    "schedulingPolicyParameters": _gang_parameters,
    "allow-preemption": FLAG,
    **each("namespace.quota namespace.guaranteed", Json(RESOURCES)),
    **each("namespace.maxApps namespace.max.cpu namespace.max.memory", QUANTITY),
}
ANNOTATIONS = {f"yunikorn.apache.org/{key}": rule for key, rule in _ANNOTATIONS.items()}

SETTINGS: Rule = {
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
QUEUES: Rule = {"partitions": [_PARTITION], "checksum": inert}
