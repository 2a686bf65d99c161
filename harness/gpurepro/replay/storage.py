"""The storage provisioner, played by gpurepro."""

from gpurepro.cluster.cluster import Cluster
from gpurepro.model.fields import items, word
from gpurepro.model.kinds import CLAIM, POD, STORAGE_CLASS, VOLUME
from gpurepro.objects import Obj, condition, dig, name_of, namespace_of, uid_of
from gpurepro.stack.captured import STATE, CapturedState

NUDGE = "gpurepro.io/nudge"
_UNBOUND = "unbound immediate PersistentVolumeClaims"


def bind_claims(cluster: Cluster) -> None:
    """An empty volume for each claim that waits, a StatefulSet's too, unless the stack says that it gets none."""
    claims = cluster.api.list(CLAIM)
    _remind_scheduler(cluster, claims)
    for claim in claims:
        if dig(claim, "status", "phase") == "Pending" and _is_provisioned(claim, cluster):
            asked, name = claim["spec"], claim["spec"].get("volumeName") or f"pvc-{uid_of(claim)}"
            spec = {key: asked[key] for key in ("accessModes", "storageClassName", "volumeMode") if key in asked} | {
                "capacity": asked["resources"]["requests"],
                "claimRef": {"namespace": namespace_of(claim), "name": name_of(claim)},
                "csi": {"driver": "none.gpurepro.io", "volumeHandle": name},
            }
            volume = cluster.api.find(VOLUME, name) or cluster.api.create(VOLUME.new(name, spec=spec))
            # The binder looks at an unchanged claim only every 15 s, by when the cluster would seem to be at rest.
            cluster.api.patch(claim, {"metadata": {"annotations": {NUDGE: volume["metadata"]["resourceVersion"]}}})


def _remind_scheduler(cluster: Cluster, claims: list[Obj]) -> None:
    """It can miss a binding that comes just after it has turned a pod down, and then waits for minutes."""
    bound = {(namespace_of(each), name_of(each)): each for each in claims if dig(each, "status", "phase") == "Bound"}
    for pod in cluster.api.list(POD, fields="spec.nodeName=") if bound else ():
        used = [(namespace_of(pod), name) for name in _claims_of(pod)]
        if used and _UNBOUND in word(condition(pod, "PodScheduled"), "message") and bound.keys() >= set(used):
            cluster.api.patch(bound[used[0]], {"metadata": {"annotations": {NUDGE: str(cluster.api.revision())}}})


def _claims_of(pod: Obj) -> list[str]:
    return [
        word(volume, "persistentVolumeClaim", "claimName") or f"{name_of(pod)}-{volume['name']}"
        for volume in items(pod, "spec", "volumes")
        if volume.keys() & {"persistentVolumeClaim", "ephemeral"}
    ]


def _is_provisioned(claim: Obj, cluster: Cluster) -> bool:
    storage_class = STORAGE_CLASS.new(word(claim, "spec", "storageClassName"))
    if cluster.stack.lacks(storage_class):
        return cluster.api.current(storage_class) is not None
    if cluster.stack.lacks(VOLUME.new(word(claim, "spec", "volumeName"))):
        return False
    return word(claim, "metadata", "annotations", STATE) != CapturedState.WAITING
