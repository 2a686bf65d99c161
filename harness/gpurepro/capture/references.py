"""What an object names, and cannot do without."""

from collections.abc import Iterator

from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.fields import is_name
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Key, Kind, kinds
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj, namespace_of

_BUILT_IN = {("PriorityClass", "system-cluster-critical"), ("PriorityClass", "system-node-critical")}


def references(obj: Obj, rules: Rulebook) -> list[Key]:
    own = (Key(*kind.group_kind, namespace_of(obj) * kind.namespaced, name) for kind, name in _named_by(obj))
    keys = [*own, *(key for hooks in rules.hooks for key in hooks.references(obj))]
    usual = {*_BUILT_IN, ("ServiceAccount", "default")}
    return [key for key in dict.fromkeys(keys) if is_name(key.name) and (key.kind, key.name) not in usual]


def _named_by(obj: Obj) -> Iterator[tuple[Kind, str]]:
    spec = mapping(obj, "spec")
    for pod in pod_specs(spec):
        yield kinds.PRIORITY_CLASS, word(pod, "priorityClassName")
        yield kinds.RUNTIME_CLASS, word(pod, "runtimeClassName")
        yield kinds.SERVICE_ACCOUNT, word(pod, "serviceAccountName")
        yield kinds.POD_GROUP, word(pod, "schedulingGroup", "podGroupName")
        yield kinds.GANG_WORKLOAD, word(pod, "workloadRef", "name")
        for volume in items(pod, "volumes"):
            yield kinds.CLAIM, word(volume, "persistentVolumeClaim", "claimName")
            yield kinds.STORAGE_CLASS, word(volume, "ephemeral", "volumeClaimTemplate", "spec", "storageClassName")
        for claim in items(pod, "resourceClaims"):
            yield kinds.RESOURCE_CLAIM, word(claim, "resourceClaimName")
            yield kinds.RESOURCE_CLAIM_TEMPLATE, word(claim, "resourceClaimTemplateName")
    if obj["kind"] == kinds.CLAIM.kind:
        yield kinds.STORAGE_CLASS, word(spec, "storageClassName")
        yield kinds.VOLUME, word(spec, "volumeName")
    for request in (*items(spec, "devices", "requests"), *items(spec, "spec", "devices", "requests")):
        for each in (request, mapping(request, "exactly"), *items(request, "firstAvailable")):
            yield kinds.DEVICE_CLASS, word(each, "deviceClassName")
