"""The storage provisioner, played by gpurepro."""

from gpurepro.cluster.cluster import Cluster
from gpurepro.model.fields import word
from gpurepro.model.kinds import CLAIM, STORAGE_CLASS, VOLUME
from gpurepro.objects import Obj, dig, name_of, namespace_of, uid_of
from gpurepro.stack.captured import STATE, CapturedState

NUDGE = "gpurepro.io/nudge"


def bind_claims(cluster: Cluster) -> None:
    """An empty volume for each claim that waits, a StatefulSet's too, unless the stack says that it gets none."""
    for claim in cluster.api.list(CLAIM):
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


def _is_provisioned(claim: Obj, cluster: Cluster) -> bool:
    storage_class = STORAGE_CLASS.new(word(claim, "spec", "storageClassName"))
    if cluster.stack.lacks(storage_class):
        return cluster.api.current(storage_class) is not None
    if cluster.stack.lacks(VOLUME.new(word(claim, "spec", "volumeName"))):
        return False
    return word(claim, "metadata", "annotations", STATE) != CapturedState.WAITING
