"""Stand-ins for what the user's manifests refer to and do not hold."""

from collections.abc import Iterable, Iterator, Sequence

from gpurepro.addons.registry import hooks
from gpurepro.artifacts import Artifacts
from gpurepro.backends.devices import api_version, device_class
from gpurepro.cluster.cluster import Cluster
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Graph
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import (
    CLAIM,
    CRD,
    DEVICE_CLASS,
    NAMESPACE,
    PRIORITY_CLASS,
    RESOURCE_CLAIM,
    RESOURCE_CLAIM_TEMPLATE,
    RUNTIME_CLASS,
    SECRET,
    SERVICE_ACCOUNT,
    Kind,
)
from gpurepro.objects import Obj, dig, merged, name_of, namespace_of
from gpurepro.replay.claimed_devices import claim_specs, driver_and_type, requests_in
from gpurepro.replay.loading import identity
from gpurepro.stack import KUBERNETES, Stack

_ANY_CLAIM = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Ti"}}}


def stand_ins_for(objects: Sequence[Obj], stack: Stack, artifacts: Artifacts) -> list[Obj]:
    given = set(map(identity, objects))
    wanted = {
        identity(each): each
        for obj in objects
        for each in _referred_to(obj)
        if isinstance(dig(each, "metadata", "name"), str)
    }
    labels = namespace_labels(Graph(objects), stack, artifacts)
    return [
        NAMESPACE.new(name_of(obj), labels=labels.get(name_of(obj))) if Kind.of(obj) == NAMESPACE else obj
        for key, obj in wanted.items()
        if key not in given
    ]


def namespace_labels(manifests: Graph, stack: Stack, artifacts: Artifacts) -> dict[str, dict[str, str]]:
    """Those that queues and settings select each namespace by, and that it must therefore get somewhere."""
    found: dict[str, dict[str, str]] = {}
    for each in hooks("replay").values():
        found = merged(found, each.namespace_labels(manifests, stack, artifacts))
    return found


def still_needed(stand_ins: Iterable[Obj], cluster: Cluster) -> list[Obj]:
    """Not what the cluster has, nor what its stack says is missing."""
    dra = {"apiVersion": api_version(cluster.stack.version(KUBERNETES)) or DEVICE_CLASS.api_version}
    served = [obj | dra if Kind.of(obj).group == DEVICE_CLASS.group else obj for obj in stand_ins]
    return [obj for obj in served if not cluster.stack.lacks(obj) and _is_lacking(obj, cluster.api.current(obj))]


def _is_lacking(stand_in: Obj, live: Obj | None) -> bool:
    """The namespace `default` is always there, but not with the labels that it gets elsewhere."""
    return not live or not mapping(stand_in, "metadata", "labels").keys() <= mapping(live, "metadata", "labels").keys()


def _referred_to(obj: Obj) -> Iterator[Obj]:
    namespace = namespace_of(obj) or "default"
    yield NAMESPACE.new(namespace)
    for request in (request for claim in claim_specs([obj]) for request in requests_in(claim)):
        name = word(request, "deviceClassName")
        yield device_class(name, *driver_and_type(name))
    for spec in pod_specs(obj) if obj["kind"] != CRD.kind else ():
        # The controller manager makes `default` too, but a moment too late for a bare pod.
        yield SERVICE_ACCOUNT.new(spec.get("serviceAccountName") or spec.get("serviceAccount") or "default", namespace)
        yield RUNTIME_CLASS.new(spec.get("runtimeClassName", ""), handler="runc")
        yield PRIORITY_CLASS.new(spec.get("priorityClassName", ""), value=spec.get("priority", 0))
        for claim in items(spec, "resourceClaims"):
            yield RESOURCE_CLAIM.new(word(claim, "resourceClaimName"), namespace, spec={})
            yield RESOURCE_CLAIM_TEMPLATE.new(word(claim, "resourceClaimTemplateName"), namespace, spec={"spec": {}})
        secrets = [each.get("name") for each in items(spec, "imagePullSecrets")]
        for volume in items(spec, "volumes"):
            yield CLAIM.new(dig(volume, "persistentVolumeClaim", "claimName"), namespace, spec=_ANY_CLAIM)
            secrets.append(dig(volume, "secret", "secretName"))
        for container in (*items(spec, "containers"), *items(spec, "initContainers")):
            secrets += [dig(each, "valueFrom", "secretKeyRef", "name") for each in items(container, "env")]
            secrets += [dig(each, "secretRef", "name") for each in items(container, "envFrom")]
        yield from (SECRET.new(name, namespace) for name in secrets if name)
