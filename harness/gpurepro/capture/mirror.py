"""Everything that a capture holds, before it is written."""

from dataclasses import dataclass

from gpurepro.capture.components import Component, components_in, stored_versions_in
from gpurepro.capture.inventory import Inventory
from gpurepro.capture.labels import Selection
from gpurepro.capture.omissions import note_omissions, unread_objects
from gpurepro.capture.pools import pools_in
from gpurepro.capture.queues import queues_in
from gpurepro.capture.workloads import workloads_in
from gpurepro.capturing.fields import mapping
from gpurepro.capturing.notes import Notes
from gpurepro.dump import Dump
from gpurepro.errors import BadInput
from gpurepro.kube.templates import STATE_ANNOTATION, pod_specs
from gpurepro.objects import Obj
from gpurepro.stack import KUBERNETES
from gpurepro.stack.assumed import STANDS_FOR

_JOB_INTEGRATION = "batch/job"


@dataclass(frozen=True)
class Mirror:
    components: dict[str, Component]
    pools: list[Obj]
    queues: list[Obj]
    workloads: list[Obj]
    stored_versions: dict[str, list[str]]
    notes: Notes

    def summary(self) -> list[str]:
        lines = [
            f"{name} {each.version}" + (f" (a guess: {each.guess})" if each.guess else "")
            for name, each in self.components.items()
        ]
        waiting = sum(STATE_ANNOTATION in mapping(each, "metadata", "annotations") for each in self.workloads)
        lines += [
            f"nodes: {sum(pool['count'] for pool in self.pools)}; pools: {len(self.pools)}",
            f"queues, quotas, priorities and namespaces: {len(self.queues)}",
            f"workloads: {len(self.workloads)}; not running: {waiting}",
        ]
        return ["Captured:", *(f"  {line}" for line in lines)]


def mirror_of(dump: Dump, origin: str) -> Mirror:
    notes = Notes()
    inventory = Inventory(dump, notes)
    components = components_in(dump, inventory, notes)
    workloads = workloads_in(inventory, notes)
    queues = queues_in(inventory, workloads, notes)
    objects = [*queues, *workloads]
    selection = Selection(
        [objects, [each.configuration for each in components.values()]],
        with_yunikorn="yunikorn" in components
        or any(spec.get("schedulerName") == "yunikorn" for spec in pod_specs(workloads)),
    )
    selection.prune(objects)
    pools = pools_in(inventory, objects, selection, notes)
    if not (pools or objects):
        _refuse_if_empty(dump, components, origin)
    if not workloads and "Pod" not in dump.listed:
        notes.assume("workloads", "the dump shows none, so a rehearsal tries only samples")
    if "kueue" in components and any(STANDS_FOR in mapping(each, "metadata", "annotations") for each in workloads):
        _manage_jobs(components["kueue"], notes)
    note_omissions(dump, inventory, notes)
    return Mirror(components, pools, queues, workloads, stored_versions_in(inventory), notes)


def _refuse_if_empty(dump: Dump, components: dict[str, Component], origin: str) -> None:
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


def _manage_jobs(kueue: Component, notes: Notes) -> None:
    """Or the stand-ins would go past the queues."""
    frameworks = mapping(kueue.configuration, "integrations").get("frameworks")
    if isinstance(frameworks, list) and _JOB_INTEGRATION not in frameworks:
        frameworks.append(_JOB_INTEGRATION)
        notes.assume(f"Kueue's {_JOB_INTEGRATION} integration", "it is turned on, for the stand-ins")
