"""Claims for storage. A replay binds each to an empty volume, unless it is told that the claim was not bound."""

from gpurepro.capturing.fields import replaced
from gpurepro.capturing.inventory import Inventory
from gpurepro.model.fields import mapping, word
from gpurepro.model.kinds import STORAGE_CLASS, VOLUME
from gpurepro.objects import Obj, merged, name_of, namespace_of
from gpurepro.stack.captured import STATE, CapturedState

_LAZY = "WaitForFirstConsumer"


def claim_for_replay(kept: Obj, original: Obj, inventory: Inventory) -> Obj:
    volume = inventory.graph.find(VOLUME, word(original, "spec", "volumeName"))
    if not mapping(volume, "spec", "nodeAffinity"):  # only that makes one volume differ from another
        kept = replaced(kept, ("spec", "volumeName"), None)
        named_class = word(original, "spec", "storageClassName")
        if word(original, "status", "phase") == "Bound" and inventory.dump.lacks(STORAGE_CLASS.kind, "", named_class):
            return dict(replaced(kept, ("spec", "storageClassName"), None))  # it was bound without one
    if word(original, "status", "phase") in ("Pending", "Lost") and not _awaits_its_pod(original, inventory):
        return merged(kept, {"metadata": {"annotations": {STATE: CapturedState.WAITING.value}}})
    return kept


def volume_for_replay(kept: Obj) -> Obj:
    """Where the real one lies is not kept: its driver's settings can hold credentials."""
    return merged(kept, {"spec": {"csi": {"driver": "none.gpurepro.io", "volumeHandle": name_of(kept)}}})


def _awaits_its_pod(claim: Obj, inventory: Inventory) -> bool:
    """Then it is unbound only because its pod waits for something else."""
    if word(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node"):
        return False
    if storage_class := inventory.graph.find(STORAGE_CLASS, word(claim, "spec", "storageClassName")):
        has_provisioner = storage_class.get("provisioner") != "kubernetes.io/no-provisioner"
        free = (
            word(each, "spec", "storageClassName")
            for each in inventory.graph.of_kind(VOLUME)
            if word(each, "status", "phase") == "Available"
        )
        can_bind = has_provisioner or not inventory.lists(VOLUME) or name_of(storage_class) in free
        return storage_class.get("volumeBindingMode") == _LAZY and can_bind
    about = claim["kind"], namespace_of(claim), name_of(claim)
    return any(
        each.reason == _LAZY and (each.kind, each.namespace, each.name) == about for each in inventory.dump.events
    )
