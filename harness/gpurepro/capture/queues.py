"""What the workloads are admitted and scheduled by: queues, quotas, priorities and namespaces."""

from collections.abc import Iterator

from gpurepro.capture.allowed.kinds import SURROUNDINGS, allowed_object
from gpurepro.capture.families import RECORD
from gpurepro.capture.inventory import GANG_GROUP, KUEUE_GROUP, Inventory, Key
from gpurepro.capture.originals import QUEUE_LABEL
from gpurepro.capture.stand_ins import workload_priority_class
from gpurepro.capturing.fields import is_name, labels_of, mapping, number, only
from gpurepro.capturing.notes import Notes
from gpurepro.capturing.scrubbing import shell_of
from gpurepro.kube.templates import pod_specs
from gpurepro.objects import Obj, describe, is_deleting, is_true, namespace_of

_ASK_FOR_QUEUES = "kubectl get clusterqueues,localqueues,resourceflavors,workloads -A -o yaml"


def queues_in(inventory: Inventory, workloads: list[Obj], notes: Notes) -> list[Obj]:
    local_queues = inventory.of_kind(KUEUE_GROUP, "LocalQueue")
    namespaces = {"", *map(namespace_of, workloads), *(key.namespace for key in local_queues)}
    objects = []
    for (group, kind), fields in SURROUNDINGS.items():
        for key, obj in inventory.of_kind(group, kind).items():
            if kind == "PriorityClass" and key.name.startswith("system-"):
                inventory.leave_out(key, "the system's and the add-ons' own")
            elif len(inventory.lineage(key)) > 1 and group == GANG_GROUP:
                inventory.leave_out(key, "owned, or made by a controller")
            elif (key.name if kind == "Namespace" else key.namespace) in namespaces:
                inventory.use(key)
                kept = shell_of(obj) | only(obj, fields)
                objects.append(_cluster_queue(kept, key, inventory, notes) if kind == "ClusterQueue" else kept)
                if is_deleting(obj):
                    notes.differs(f"{describe(obj)} was being deleted; the replay leaves it standing")
    if local_queues or any(QUEUE_LABEL in labels_of(each) for each in workloads):
        for kind in ("LocalQueue", "ClusterQueue", "ResourceFlavor"):
            if not inventory.of_kind(KUEUE_GROUP, kind):
                reason = f"there is no {kind}, so queued work will wait; if one exists, add: {_ASK_FOR_QUEUES}"
                notes.assume("Kueue's queues", reason)
    return [allowed_object(obj, notes) for obj in (*_implied_priorities(inventory), *objects)]


def _cluster_queue(queue: Obj, key: Key, inventory: Inventory, notes: Notes) -> Obj:
    spec = dict(mapping(queue, "spec"))
    if key in inventory.partial:
        spec.setdefault("namespaceSelector", {})  # `describe` shows "every namespace" as nothing
    # No check has a controller in the replay. Leaving them in keeps an inactive queue inactive.
    if is_true(inventory.objects[key], "Active"):
        checks = [spec.pop(name, None) for name in ("admissionChecks", "admissionChecksStrategy")]
        if any(checks):
            notes.assume(key.described, "it has lost its admission checks, so work that waited for one will run")
    return queue | {"spec": spec}


def _implied_priorities(inventory: Inventory) -> Iterator[Obj]:
    """Classes that the dump lacks, from the values that pods and Workloads were given."""
    implied: dict[Key, tuple[str, int]] = {}
    for pod in inventory.of_kind("", "Pod").values():
        name = str(mapping(pod, "spec").get("priorityClassName") or "")
        implied[Key(GANG_GROUP, "PriorityClass", "", name)] = f"{GANG_GROUP}/v1", number(pod, "spec", "priority")
    for record in inventory.of_kind(*RECORD).values():
        value = number(record, "spec", "priority")
        if name := workload_priority_class(record):
            implied[Key(KUEUE_GROUP, "WorkloadPriorityClass", "", name)] = record["apiVersion"], value
        elif names := [str(spec["priorityClassName"]) for spec in pod_specs(record) if spec.get("priorityClassName")]:
            implied[Key(GANG_GROUP, "PriorityClass", "", names[0])] = f"{GANG_GROUP}/v1", value
    for key, (version, value) in implied.items():
        if is_name(key.name) and not key.name.startswith("system-") and key not in inventory.objects:
            yield {"apiVersion": version, "kind": key.kind, "metadata": {"name": key.name}, "value": value}
