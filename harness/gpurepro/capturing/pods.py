"""Metadata, and what decides where and whether a pod runs."""

import re
from typing import Any

from gpurepro.capturing.rules import (
    FLAG,
    KEY,
    LABEL_VALUE,
    LABELS,
    NAME,
    NUMBER,
    QUANTITY,
    RESOURCES,
    Json,
    Rule,
    each,
    inert,
    like,
    one_of,
)

TASK_GROUPS = "yunikorn.apache.org/task-groups"

_PART = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(rf"(?:[-a-zA-Z0-9.]+(?::\d{{1,5}})?/)?{_PART}(?:/{_PART})*(?::\w[-\w.]{{0,127}})?", re.ASCII)
_DIGEST = re.compile(r"@sha(?:256|512):[0-9a-f]{64,128}\Z")
_GANG_PARAMETER = re.compile(r"placeholderTimeoutInSeconds=\d{1,10}|gangSchedulingStyle=(Hard|Soft)", re.ASCII)


def image(value: Any) -> str:
    """The reference alone, without a `user:password@` before it."""
    text = str(value)
    digest = _DIGEST.search(text)
    reference = text[: digest.start() if digest else None].rpartition("@")[2]
    if len(reference) > 400 or not _REFERENCE.fullmatch(reference):
        return "unknown"
    return reference + (digest[0] if digest else "")


def _gang_parameters(value: Any) -> str:
    """YuniKorn ignores any others."""
    return " ".join(filter(_GANG_PARAMETER.fullmatch, str(value).split()))


_OPERATOR = one_of("In NotIn Exists DoesNotExist Equal Gt Lt")
_EXPRESSIONS: Rule = [{"key": KEY, "operator": _OPERATOR, "values": [LABEL_VALUE]}]
SELECTOR: Rule = {"matchLabels": LABELS, "matchExpressions": _EXPRESSIONS}
TAINT: dict[str, Rule] = {"key": KEY, "value": LABEL_VALUE, "effect": one_of("NoSchedule PreferNoSchedule NoExecute")}
TOLERATIONS: Rule = [TAINT | {"operator": _OPERATOR, "tolerationSeconds": NUMBER}]
REQUIREMENTS: Rule = {"requests": RESOURCES, "limits": RESOURCES}

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_NODE_TERM: Rule = {
    "matchExpressions": _EXPRESSIONS,
    "matchFields": [{"key": one_of("metadata.name"), "operator": _OPERATOR, "values": [NAME]}],
}
_POD_TERM: Rule = {
    **each("labelSelector namespaceSelector", SELECTOR),
    **each("matchLabelKeys mismatchLabelKeys", [KEY]),
    "namespaces": [NAME],
    "topologyKey": KEY,
}
_POD_AFFINITY: Rule = {_REQUIRED: [_POD_TERM], _PREFERRED: [{"weight": NUMBER, "podAffinityTerm": _POD_TERM}]}
_NODE_AFFINITY: Rule = {
    _REQUIRED: {"nodeSelectorTerms": [_NODE_TERM]},
    _PREFERRED: [{"weight": NUMBER, "preference": _NODE_TERM}],
}
_SPREAD: Rule = {
    **each("maxSkew minDomains", NUMBER),
    **each("nodeAffinityPolicy nodeTaintsPolicy", one_of("Honor Ignore")),
    "topologyKey": KEY,
    "whenUnsatisfiable": one_of("DoNotSchedule ScheduleAnyway"),
    "labelSelector": SELECTOR,
    "matchLabelKeys": [KEY],
}
PLACEMENT: dict[str, Rule] = {
    "nodeSelector": LABELS,
    "affinity": {"nodeAffinity": _NODE_AFFINITY, **each("podAffinity podAntiAffinity", _POD_AFFINITY)},
    "tolerations": TOLERATIONS,
    "topologySpreadConstraints": [_SPREAD],
}
_RESTART = one_of("Always OnFailure Never")
POD_FIELDS: dict[str, Rule] = {
    **PLACEMENT,
    "hostNetwork": FLAG,
    "resources": {"requests": RESOURCES, "limits": RESOURCES, "claims": inert},
    "schedulerName": NAME,
    "schedulingGates": [{"name": KEY}],
    "schedulingGroup": {"podGroupName": NAME},
    "workloadRef": each("name podGroup podGroupReplicaKey", NAME),
    **each("priorityClassName runtimeClassName", NAME),
    "restartPolicy": _RESTART,
    "terminationGracePeriodSeconds": NUMBER,
}
_CONTAINER: Rule = {
    "name": NAME,
    "image": image,
    "restartPolicy": _RESTART,
    "resources": REQUIREMENTS,
    "ports": [{**each("containerPort hostPort", NUMBER), "protocol": one_of("TCP UDP SCTP")}],
}
POD_SPEC: Rule = POD_FIELDS | each("initContainers containers", [_CONTAINER])

_KUEUE: dict[str, Rule] = {
    **each("podset-required-topology podset-preferred-topology podset-slice-required-topology", KEY),
    "podset-slice-required-topology-constraints": Json([{"topology": KEY, "size": NUMBER}]),
    **each("podset-group-name pod-group-name", LABEL_VALUE),
    "pod-group-pod-index-label": KEY,
    **each("podset-slice-size pod-group-total-count job-min-parallelism", NUMBER),
    **each("podset-unconstrained-topology pod-group-fast-admission pod-group-serving retriable-in-group", FLAG),
    **each("job-completions-equal-parallelism elastic-job", FLAG),
}
_TASK_GROUP: Rule = {
    **PLACEMENT,
    "name": LABEL_VALUE,
    "minMember": NUMBER,
    "minResource": RESOURCES,
    "labels": LABELS,
    "annotations": inert,
}
_YUNIKORN: dict[str, Rule] = {
    **each("app-id task-group-name", KEY),
    **each("queue parentqueue", like(r"[-\w.]{1,253}")),
    "task-groups": Json([_TASK_GROUP]),
    "schedulingPolicyParameters": _gang_parameters,
    "allow-preemption": FLAG,
    **each("namespace.quota namespace.guaranteed", Json(RESOURCES)),
    **each("namespace.maxApps namespace.max.cpu namespace.max.memory", QUANTITY),
}
ANNOTATIONS: dict[str, Rule] = {
    **{f"kueue.x-k8s.io/{key}": rule for key, rule in _KUEUE.items()},
    **{f"leaderworkerset.sigs.k8s.io/{key}": KEY for key in ("exclusive-topology", "subgroup-exclusive-topology")},
    **{f"yunikorn.apache.org/{key}": rule for key, rule in _YUNIKORN.items()},
}
METADATA: Rule = {"name": NAME, "namespace": NAME, "labels": LABELS, "annotations": ANNOTATIONS}
TEMPLATE: Rule = {"metadata": METADATA, "spec": POD_SPEC}
