"""The rules for metadata, for what decides where and whether a pod runs, and for the specs that kinds share."""

import re
from typing import Any

from gpurepro.capturing.fields import valid_labels
from gpurepro.capturing.rules import (
    COUNT,
    FLAG,
    KEY,
    LABEL_VALUE,
    LABELS,
    NAME,
    NUMBER,
    OTHER,
    RESOURCES,
    Annotations,
    Rule,
    Where,
    each,
    inert,
    one_of,
)
from gpurepro.model.fields import mapping
from gpurepro.objects import dig

_PART = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(rf"(?:[-a-zA-Z0-9.]+(?::\d{{1,5}})?/)?{_PART}(?:/{_PART})*(?::\w[-\w.]{{0,127}})?", re.ASCII)
_DIGEST = re.compile(r"@sha(?:256|512):[0-9a-f]{64,128}\Z")


def image(value: Any) -> str:
    """The reference alone, without a `user:password@` before it."""
    text = str(value)
    digest = _DIGEST.search(text)
    reference = text[: digest.start() if digest else None].rpartition("@")[2]
    if len(reference) > 400 or not _REFERENCE.fullmatch(reference):
        return "unknown"
    return reference + (digest[0] if digest else "")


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
NODE_SELECTOR: Rule = {"nodeSelectorTerms": [_NODE_TERM]}
_NODE_AFFINITY: Rule = {
    _REQUIRED: NODE_SELECTOR,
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
RESTART = one_of("Always OnFailure Never")
ACCESS_MODES: Rule = [one_of("ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod")]
CLAIM_SPEC: dict[str, Rule] = {
    "accessModes": ACCESS_MODES,
    "resources": REQUIREMENTS,
    "storageClassName": NAME,
    "volumeMode": one_of("Filesystem Block"),
    OTHER: inert,
}
CLAIM_TEMPLATE: Rule = {"metadata": {"name": NAME, OTHER: inert}, "spec": CLAIM_SPEC, OTHER: inert}
_VOLUME: Rule = {
    "name": NAME,
    "persistentVolumeClaim": {"claimName": NAME, "readOnly": FLAG},
    "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM_SPEC, "metadata": inert}},
}
_PORT: Rule = {**each("containerPort hostPort", NUMBER), "protocol": one_of("TCP UDP SCTP"), OTHER: inert}
CONTAINER_RESOURCES: Rule = {**each("requests limits", RESOURCES), "claims": [each("name request", NAME)]}
_CONTAINER: Rule = {
    "name": NAME,
    "image": image,
    "restartPolicy": RESTART,
    "resources": CONTAINER_RESOURCES,
    "ports": [Where(lambda port: dig(port, "hostPort"), _PORT)],
    OTHER: inert,
}
POD_SPEC: dict[str, Rule] = {
    **each("initContainers containers", [_CONTAINER]),
    **PLACEMENT,
    "hostNetwork": FLAG,
    "resources": {"requests": RESOURCES, "limits": RESOURCES, "claims": inert},
    "resourceClaims": [each("name resourceClaimName resourceClaimTemplateName", NAME)],
    "schedulerName": NAME,
    "schedulingGates": [{"name": KEY}],
    "schedulingGroup": {"podGroupName": NAME},
    "workloadRef": each("name podGroup podGroupReplicaKey", NAME),
    **each("priorityClassName runtimeClassName serviceAccountName", NAME),
    "restartPolicy": RESTART,
    "terminationGracePeriodSeconds": NUMBER,
    "volumes": [Where(lambda volume: dig(volume, "persistentVolumeClaim") or dig(volume, "ephemeral"), _VOLUME)],
    OTHER: inert,
}
METADATA: Rule = {"name": NAME, "namespace": NAME, "labels": LABELS, "annotations": Annotations()}
# No label is a loss here: one that is spoiled cannot be selected either.
MARKS: Rule = {"labels": lambda labels: valid_labels(mapping(labels)), "annotations": Annotations(), OTHER: inert}
TEMPLATE: Rule = {"metadata": MARKS, "spec": POD_SPEC}

_STEP: Rule = each("maxUnavailable maxSurge partition", COUNT)
ROLLOUT: Rule = {
    "type": one_of("RollingUpdate Recreate OnDelete"),
    **each("rollingUpdate rollingUpdateConfiguration", _STEP),
}
_FAILURE_RULE: Rule = {
    "action": one_of("FailJob FailIndex Ignore Count"),
    "onExitCodes": {"containerName": NAME, "operator": one_of("In NotIn"), "values": [NUMBER]},
    "onPodConditions": [{"type": KEY, "status": one_of("True False Unknown")}],
}
JOB_SPEC: Rule = {
    **each("parallelism completions backoffLimit backoffLimitPerIndex maxFailedIndexes", NUMBER),
    "suspend": FLAG,
    "completionMode": one_of("Indexed NonIndexed"),
    "podFailurePolicy": {"rules": [_FAILURE_RULE]},
    "podReplacementPolicy": one_of("TerminatingOrFailed Failed"),
    "template": TEMPLATE,
    OTHER: inert,
}
