"""What may be kept of Kubernetes' own kinds. These fields, each with a value of its own form: none takes free text."""

import re
from typing import Any

from gpurepro.capturing.hooks import Fields
from gpurepro.capturing.pods import (
    ACCESS_MODES,
    CLAIM_SPEC,
    CLAIM_TEMPLATE,
    JOB_SPEC,
    NODE_SELECTOR,
    POD_SPEC,
    ROLLOUT,
    SELECTOR,
    TEMPLATE,
    TOLERATIONS,
)
from gpurepro.capturing.rules import (
    COUNT,
    FLAG,
    KEY,
    KIND,
    LABEL_VALUE,
    LABELS,
    NAME,
    NUMBER,
    OTHER,
    RESOURCES,
    Rule,
    each,
    inert,
    one_of,
)
from gpurepro.model import Kind, kinds

_OPERATOR = r"[=!<>]=|&&|\|\||[-+*<>!.,?:()\[\]]"
_TEXT = r"""(?P<quote>["'])[-\w ./^$*+?|()\[\]]{0,128}(?P=quote)"""
_EXPRESSION = re.compile(rf"(?:\s|[A-Za-z_]\w{{0,62}}\b|\d{{1,19}}\b|{_OPERATOR}|{_TEXT})+", re.ASCII)


def _device_selector(value: Any) -> str | None:
    """CEL that asks about a device: names, numbers, operators and short texts, and no comment."""
    text = str(value)
    return text if len(text) <= 10_240 and "device." in text and _EXPRESSION.fullmatch(text) else None


_REPLICATED: Rule = {
    "replicas": NUMBER,
    **each("strategy updateStrategy", ROLLOUT),
    "serviceName": NAME,
    "podManagementPolicy": one_of("OrderedReady Parallel"),
    "selector": SELECTOR,
    "template": TEMPLATE,
    "volumeClaimTemplates": [CLAIM_TEMPLATE],
    OTHER: inert,
}
WORKLOADS: dict[Kind, Fields] = {
    kinds.POD: {"spec": POD_SPEC},
    kinds.JOB: {"spec": JOB_SPEC},
    **{
        kind: {"spec": _REPLICATED}
        for kind in (kinds.DAEMON_SET, kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.STATEFUL_SET)
    },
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

_BUDGET: Rule = {
    **each("minAvailable maxUnavailable", COUNT),
    "selector": SELECTOR,
    "unhealthyPodEvictionPolicy": one_of("IfHealthyBudget AlwaysAllow"),
}
SURROUNDINGS: dict[Kind, Fields] = {
    kinds.NAMESPACE: {},
    kinds.PRIORITY_CLASS: {"value": NUMBER, "globalDefault": FLAG, "preemptionPolicy": _PREEMPTS},
    kinds.RUNTIME_CLASS: {
        "handler": NAME,
        "overhead": {"podFixed": RESOURCES},
        "scheduling": {"nodeSelector": LABELS, "tolerations": TOLERATIONS},
    },
    kinds.LIMIT_RANGE: {"spec": {"limits": [_LIMIT]}},
    kinds.RESOURCE_QUOTA: {"spec": _QUOTA},
    kinds.DISRUPTION_BUDGET: {"spec": _BUDGET},
    kinds.GANG_WORKLOAD: {"spec": _GANGS},
    kinds.POD_GROUP: {"spec": _GANG},
}
"""In the order of creating."""

_DEVICE_SELECTORS: Rule = [{"cel": {"expression": _device_selector}}]
_DEVICES_ASKED: dict[str, Rule] = {
    **each("name deviceClassName", NAME),
    "selectors": _DEVICE_SELECTORS,
    "allocationMode": one_of("ExactCount All"),
    "count": NUMBER,
    "adminAccess": FLAG,
    "tolerations": TOLERATIONS,
    "capacity": {"requests": RESOURCES},
}
_DEVICE_CLAIM: Rule = {
    "devices": {
        "requests": [{**_DEVICES_ASKED, "exactly": _DEVICES_ASKED, "firstAvailable": [_DEVICES_ASKED]}],
        "constraints": [{"requests": [KEY], **each("matchAttribute distinctAttribute", KEY)}],
        "config": inert,  # only the driver reads it
    }
}
DEPENDENCIES: dict[Kind, Fields] = {
    kinds.STORAGE_CLASS: {
        "provisioner": KEY,
        "volumeBindingMode": one_of("Immediate WaitForFirstConsumer"),
        "allowedTopologies": [{"matchLabelExpressions": [{"key": KEY, "values": [LABEL_VALUE]}]}],
    },
    kinds.VOLUME: {
        "spec": {
            "accessModes": ACCESS_MODES,
            "capacity": RESOURCES,
            "storageClassName": NAME,
            "volumeMode": CLAIM_SPEC["volumeMode"],
            "nodeAffinity": {"required": NODE_SELECTOR},
            OTHER: inert,
        }
    },
    kinds.CLAIM: {"spec": CLAIM_SPEC | {"volumeName": NAME}},
    kinds.DEVICE_CLASS: {"spec": {"selectors": _DEVICE_SELECTORS, "extendedResourceName": KEY, "config": inert}},
    kinds.RESOURCE_CLAIM_TEMPLATE: {"spec": {"metadata": inert, "spec": _DEVICE_CLAIM}},
    kinds.RESOURCE_CLAIM: {"spec": _DEVICE_CLAIM},
}
"""Kept only where something captured names them."""
