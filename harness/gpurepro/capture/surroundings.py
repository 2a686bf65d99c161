"""What the workloads are admitted and scheduled by: queues, quotas, classes, claims and namespaces."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gpurepro.capture.claims import claim_for_replay, volume_for_replay
from gpurepro.capture.obstacles import obstacles_to
from gpurepro.capture.references import references
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capture.workloads import Work
from gpurepro.capturing.fields import amounts, described, is_name, only
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.scrubbing import shell_of
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Confidence
from gpurepro.model import Key, kinds
from gpurepro.model.fields import mapping, number, word
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, describe, is_deleting, merged, name_of
from gpurepro.stack.captured import LATE, CapturedState


@dataclass(frozen=True)
class Surroundings:
    objects: list[Obj]
    """In the order of creating."""
    missing: list[Key]
    """What is named, and shown not to exist."""


def surroundings_of(work: list[Work], inventory: Inventory, rules: Rulebook) -> Surroundings:
    obstacles = obstacles_to(work, inventory)
    implied = {key: obj for key, obj in _implied(inventory, rules) if Subject(*key[1:]) not in obstacles}
    available = implied | inventory.objects
    kept = {key: _kept(available[key], inventory, rules) for key in _always_kept(work, available, inventory, rules)}
    # For each object that is named, whether all that names it runs.
    by_running: dict[Key, bool] = defaultdict(lambda: True)
    naming = [(obj, each.state is CapturedState.RUNNING) for each in work for obj in each.objects]
    naming += [(claims, each.state is CapturedState.RUNNING) for each in work for claims in claims_of_pods(each)]
    naming += [(obj, False) for obj in kept.values()]
    for obj, runs in naming:  # it grows
        for key in references(obj, rules):
            by_running[key] &= runs
            if key in available and key not in kept and _is_wanted(key, inventory, rules):
                kept[key] = _kept(available[key], inventory, rules)
                naming.append((kept[key], False))
    absent = {key: runs for key, runs in by_running.items() if key not in available}
    missing = [
        key for key, runs in absent.items() if _stays_missing(key, runs, obstacles.get(Subject(*key[1:])), inventory)
    ]
    order = [kinds.NAMESPACE.group_kind, *rules.dependencies, *rules.surroundings]
    return Surroundings([kept[key] for key in sorted(kept, key=lambda key: order.index(key[:2]))], missing)


def _always_kept(work: list[Work], available: dict[Key, Obj], inventory: Inventory, rules: Rulebook) -> Iterator[Key]:
    keys = [key for key in available if key[:2] in rules.surroundings]
    # A namespace matters if it holds work, or an add-on's objects, such as a queue.
    namespaces = {"", *(each.family.head.namespace for each in work)}
    namespaces.update(key.namespace for key in keys if rules.serving(available[key]))
    for key in keys:
        if key[:2] == kinds.PRIORITY_CLASS.group_kind and key.name.startswith("system-"):
            inventory.leave_out(key, "the system's and the add-ons' own")
        elif key in inventory.objects and _is_made_again(key, inventory):
            inventory.leave_out(key, "owned, or made by a controller")
        elif (key.name if key[:2] == kinds.NAMESPACE.group_kind else key.namespace) in namespaces:
            yield key
    if _shows_devices(inventory):  # a class may also serve an extended resource, which names none
        yield from inventory.of_kind(kinds.DEVICE_CLASS)


def _is_made_again(key: Key, inventory: Inventory) -> bool:
    owners = inventory.lineage(key)[1:]
    return bool(owners) and (
        key.group == kinds.POD_GROUP.group
        or any(inventory.kinds.is_workload(inventory.objects.get(each, {})) for each in owners)
    )


def _is_wanted(key: Key, inventory: Inventory, rules: Rulebook) -> bool:
    if key.group == kinds.DEVICE_CLASS.group and not _shows_devices(inventory):
        reason = "work runs without its devices, which the dump lacks; add `kubectl get resourceslices -o yaml`"
        inventory.notes.assume(described(key), reason)
        return False
    return key[:2] in rules.dependencies


def _shows_devices(inventory: Inventory) -> bool:
    return bool(inventory.graph.of_kind(kinds.RESOURCE_SLICE)) or inventory.lists(kinds.RESOURCE_SLICE)


def claims_of_pods(work: Work) -> Iterator[Obj]:
    """A set's pods name claims that its template does not."""
    for pod in work.family.pods if work.family.replayable else ():
        if volumes := mapping(pod, "spec").get("volumes"):
            yield kinds.POD.new(name_of(pod), work.family.head.namespace, spec={"containers": [], "volumes": volumes})


def _kept(original: Obj, inventory: Inventory, rules: Rulebook) -> Obj:
    kind = group_kind_of(original)
    inventory.use(Key.of(original))
    kept = rules.allowed(shell_of(original) | only(original, rules.fields[kind]), inventory)
    if is_deleting(original):
        inventory.notes.differs(f"{describe(original)} was being deleted; the replay leaves it standing")
    if hooks := rules.serving(original):
        return hooks.for_replay(kept, original, inventory)
    if kind == kinds.CLAIM.group_kind:
        return claim_for_replay(kept, original, inventory)
    if kind == kinds.VOLUME.group_kind:
        return volume_for_replay(kept)
    if kind == kinds.RESOURCE_QUOTA.group_kind and _is_overdrawn(original):
        return merged(kept, {"metadata": {"annotations": {LATE: "spec.hard"}}})
    return kept


def _is_overdrawn(quota: Obj) -> bool:
    """So it was lowered under work that ran."""
    used = amounts(mapping(quota, "status", "used"))
    return any(used.get(name, 0) > most for name, most in amounts(mapping(quota, "spec", "hard")).items())


def _stays_missing(key: Key, only_running_work: bool, obstacle: Confidence | None, inventory: Inventory) -> bool:
    """`obstacle` is how sure it is that a workload waits for want of this object."""
    notes, is_gone = inventory.notes, inventory.dump.lacks(key.kind, key.namespace, key.name)
    if (is_gone and not only_running_work) or obstacle is Confidence.CERTAIN:
        return True
    if obstacle:
        notes.assume(described(key), "a guess: it is taken not to exist, as work waits for it and the dump lacks it")
        return True
    if is_gone:
        notes.assume(described(key), "it is gone, though running work names it, which could not start again")
    elif key.group == kinds.DEVICE_CLASS.group or inventory.kinds.component_of(
        {"apiVersion": f"{key.group}/", "kind": key.kind}
    ):
        command = f"kubectl get {key.kind.lower()}.{key.group} -A -o yaml"
        notes.assume(described(key), f"it is named, and is not in the dump; if it exists, add `{command}`")
    return False


def _implied(inventory: Inventory, rules: Rulebook) -> Iterator[tuple[Key, Obj]]:
    """Objects that the dump lacks, such as priority classes, from the values that pods were given."""
    objects = [obj for hooks in rules.hooks for obj in hooks.implied(inventory)]
    objects += [
        kinds.PRIORITY_CLASS.new(name, value=number(pod, "spec", "priority"))
        for pod in inventory.graph.of_kind(kinds.POD)
        if (name := word(pod, "spec", "priorityClassName")) and "priority" in pod["spec"]
    ]
    usable = (obj for obj in objects if is_name(name_of(obj)) and not name_of(obj).startswith("system-"))
    return ((Key.of(obj), obj) for obj in usable)
