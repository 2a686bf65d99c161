"""Stand-ins for what the user's manifests refer to and do not hold."""

from collections.abc import Iterator

from gpurepro.cluster.cluster import Cluster
from gpurepro.kube.templates import pod_specs
from gpurepro.model.kinds import CLAIM, NAMESPACE, SECRET, SERVICE_ACCOUNT, Kind
from gpurepro.objects import Obj, dig, name_of, namespace_of, uid_of
from gpurepro.replay.loading import identity

_VOLUME = Kind("v1", "PersistentVolume")
_PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass")
_RUNTIME_CLASS = Kind("node.k8s.io/v1", "RuntimeClass")
NUDGE = "gpurepro.io/nudge"
_ANY_CLAIM = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Ti"}}}


def missing_from(objects: list[Obj], cluster: Cluster) -> list[Obj]:
    given = set(map(identity, objects))
    wanted = {
        identity(each): each
        for obj in objects
        for each in _referred_to(obj)
        if isinstance(dig(each, "metadata", "name"), str)
    }
    return [obj for key, obj in wanted.items() if key not in given and not cluster.api.current(obj)]


def bind_claims(cluster: Cluster) -> None:
    """Plays the storage provisioner: an empty volume for each claim that waits, a StatefulSet's too."""
    for claim in cluster.api.list(CLAIM):
        if dig(claim, "status", "phase") == "Pending":
            asked, name = claim["spec"], claim["spec"].get("volumeName") or f"pvc-{uid_of(claim)}"
            spec = {key: asked[key] for key in ("accessModes", "storageClassName", "volumeMode") if key in asked} | {
                "capacity": asked["resources"]["requests"],
                "claimRef": {"namespace": namespace_of(claim), "name": name_of(claim)},
                "csi": {"driver": "none.gpurepro.io", "volumeHandle": name},
            }
            volume = cluster.api.find(_VOLUME, name) or cluster.api.create(_VOLUME.new(name, spec=spec))
            # The binder looks at an unchanged claim only every 15 s, by when the cluster would seem to be at rest.
            cluster.api.patch(claim, {"metadata": {"annotations": {NUDGE: volume["metadata"]["resourceVersion"]}}})


def _referred_to(obj: Obj) -> Iterator[Obj]:
    namespace = namespace_of(obj) or "default"
    yield NAMESPACE.new(namespace)
    for spec in pod_specs(obj) if obj["kind"] != "CustomResourceDefinition" else ():
        # The controller manager makes `default` too, but a moment too late for a bare pod.
        yield SERVICE_ACCOUNT.new(spec.get("serviceAccountName") or spec.get("serviceAccount") or "default", namespace)
        yield _RUNTIME_CLASS.new(spec.get("runtimeClassName", ""), handler="runc")
        yield _PRIORITY_CLASS.new(spec.get("priorityClassName", ""), value=spec.get("priority", 0))
        secrets = [dig(each, "name") for each in spec.get("imagePullSecrets") or ()]
        for volume in spec.get("volumes") or ():
            yield CLAIM.new(dig(volume, "persistentVolumeClaim", "claimName"), namespace, spec=_ANY_CLAIM)
            secrets.append(dig(volume, "secret", "secretName"))
        for container in (*spec["containers"], *(spec.get("initContainers") or ())):
            secrets += [dig(each, "valueFrom", "secretKeyRef", "name") for each in dig(container, "env", default=[])]
            secrets += [dig(each, "secretRef", "name") for each in dig(container, "envFrom", default=[])]
        yield from (SECRET.new(name, namespace) for name in secrets)
