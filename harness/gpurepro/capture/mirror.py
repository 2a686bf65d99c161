"""Everything that a capture holds, before it is written."""

from dataclasses import dataclass

from gpurepro.capture.devices import devices_by_node
from gpurepro.capture.families import families_in
from gpurepro.capture.installations import configure, installations_in, stored_versions_in
from gpurepro.capture.labels import Selection
from gpurepro.capture.omissions import note_omissions, unread_objects
from gpurepro.capture.placement import held_by_others, place
from gpurepro.capture.pools import NodeExtras, pools_in
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capture.surroundings import surroundings_of
from gpurepro.capture.workloads import work_in
from gpurepro.capturing.controllers import Installation
from gpurepro.capturing.notes import Notes
from gpurepro.dump import Dump
from gpurepro.errors import BadInput
from gpurepro.model import Key
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import POD
from gpurepro.objects import Obj
from gpurepro.stack import KUBERNETES
from gpurepro.stack.captured import STATE


@dataclass(frozen=True)
class Mirror:
    components: dict[str, Installation]
    pools: list[Obj]
    node_names: dict[str, str]
    """What each of the dump's nodes is called in a replay. This is not written."""
    surroundings: list[Obj]
    workloads: list[Obj]
    missing: list[Key]
    stored_versions: dict[str, list[str]]
    notes: Notes
    purpose: str = ""
    """What it was shrunk for, if it was."""

    def summary(self) -> list[str]:
        lines = [
            f"{name} {each.version}" + (f" (a guess: {each.guess})" if each.guess else "")
            for name, each in self.components.items()
        ]
        waiting = sum(STATE in mapping(each, "metadata", "annotations") for each in self.workloads)
        lines += [
            f"nodes: {sum(pool['count'] for pool in self.pools)}; pools: {len(self.pools)}",
            f"queues, quotas, classes, claims and namespaces: {len(self.surroundings)}",
            f"workloads: {len(self.workloads)}; not running: {waiting}",
        ]
        lines += [f"named, and shown not to exist: {len(self.missing)}"] * bool(self.missing)
        return [f"Captured{self.purpose}:", *(f"  {line}" for line in lines)]


def mirror_of(dump: Dump, origin: str) -> Mirror:
    """`origin` names the dump in an error."""
    rules = Rulebook()
    inventory = rules.inventory_of(dump)
    installations = installations_in(inventory, rules)
    families = families_in(inventory, rules, installations.keys())
    work = work_in(families, inventory, rules)
    workloads = [obj for each in work for obj in each.objects]
    surroundings = surroundings_of(work, inventory, rules)
    objects = [*surroundings.objects, *workloads]

    selection = Selection(objects, [each.configuration for each in installations.values()], rules, installations.keys())
    selection.prune(objects)
    extras = NodeExtras(devices_by_node(inventory, objects), held_by_others(families, work))
    pools, node_names = pools_in(inventory, objects, selection, extras)
    place(work, objects, node_names)

    configure(installations, objects, inventory, rules)
    if not (pools or objects):
        _refuse_if_empty(dump, installations, origin)
    if not workloads and not inventory.lists(POD):
        inventory.notes.assume("workloads", "the dump shows none, so a rehearsal tries only samples")
    note_omissions(inventory, rules, installations.keys(), {family.head for family in families})
    return Mirror(
        components=installations,
        pools=pools,
        node_names=node_names,
        surroundings=surroundings.objects,
        workloads=workloads,
        missing=surroundings.missing,
        stored_versions=stored_versions_in(inventory, installations),
        notes=inventory.notes,
    )


def _refuse_if_empty(dump: Dump, components: dict[str, Installation], origin: str) -> None:
    """Versions alone are a capture, unless the objects that came with them were lost."""
    if unread := unread_objects(dump):
        lead = "its objects could not be read, so there is no node, queue or workload to capture"
    elif (
        components.keys() & dump.versions.keys() or components.keys() - {KUBERNETES} or components[KUBERNETES].settings
    ):
        return
    else:
        lead, unread = "nothing to capture: no version, node, queue or workload was found", list(dump.unread)
    raise BadInput("".join([f"{origin}: {lead}", *(f"\n  not read: {each}" for each in unread[:5])]))
