"""Queues and flavors that are missing, or that refuse a Workload."""

import re
from collections.abc import Iterator

from gpurepro.addons.kueue.signs.holds import LOGGED, Held, Hold, holds
from gpurepro.addons.kueue.signs.objects import GPU, WAITING, WORKLOAD, flavors_of, tolerates
from gpurepro.dump import Excerpt
from gpurepro.model.fields import items, word
from gpurepro.objects import is_true, uid_of
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import About, error_messages
from gpurepro.signs.fields import cite, cite_row
from gpurepro.signs.model import Basis, Hit, sign

_CLUSTER_QUEUE = About("ClusterQueue", lambda found: is_true(found.obj, "Active"), lambda row: False)
_NO_LOCAL_QUEUE = r"\b[Ll]ocalQueue \"?([\w./-]{1,320})\"? does(?:n'?t| not) exist|because of missing LocalQueue"
_NO_FLAVOR = r"FlavorNotFound|references missing ResourceFlavor|[Ss]ome resourceFlavors are not found"
_FLAVOR_ABSENT = (
    r"flavors?\b[^.]{0,60}(?:(?:\bnot|n't|\bnever) (?:list|exist|there|found|created|applied)|is missing"
    r"|was (?:deleted|renamed))"
)
_FLAVOR_EDITED = (
    r"\b(?:removed|deleted|dropped|cleared|took|(?:after|by) (?:removing|deleting|dropping)) [^.]{0,60}taints?\b"
    r"|taints?\b[^.]{0,40} (?:removed|deleted|dropped|gone|taken off)|untainted"
    r"|\b(?:added [^.]{0,30}toleration|(?:fixed|corrected) [^.]{0,30}(?:labels?|taints?))[^.]{0,30}flavor"
    r"|\b(?:fixed|corrected) [^.]{0,30}nodeLabels"
)


@sign("doesn't exist", "missing LocalQueue")
def local_queue_not_found(case: Case) -> Iterator[Hit]:
    """Kueue says so, or a waiting Workload's queue is not among those listed for its namespace."""
    for each in error_messages(case, _NO_LOCAL_QUEUE, WORKLOAD):
        queue = each.namespace and case.named("LocalQueue", each.namespace, each.match[1] or "")
        if not (queue and uid_of(queue.obj)):
            yield each.hit(subject=WAITING)
    tables = [table for table in case.dump.tables if table.kind == "LocalQueue"]
    none_listed = case.says(r"get (?:localqueues?|lq)\b[^$]{0,80}?No resources found")
    for row in case.dump.rows("Workload") if tables or none_listed else ():
        waits = row["QUEUE"] and not WORKLOAD.row_is_well(row)
        if waits and not case.row("LocalQueue", row["NAMESPACE"], row["QUEUE"]):
            listing = none_listed or Excerpt.of(f"no LocalQueue {row['QUEUE']} is listed for it", tables[0].place)
            yield Hit(Basis.TOLD, (cite_row(row), listing), WAITING, explains=not case.once(holds))


@sign("FlavorNotFound", "missing ResourceFlavor", "resourceFlavors are not found")
def flavor_not_found(case: Case) -> Iterator[Hit]:
    """The ClusterQueue says so, or is inactive and names a flavor that is not listed."""
    for each in error_messages(case, _NO_FLAVOR, _CLUSTER_QUEUE):
        yield each.hit(subject=WAITING)
    existing = {row.name for row in case.dump.rows("ResourceFlavor")}
    existing |= {each.name for each in case.dump.of_kind("ResourceFlavor")}
    inactive = next(error_messages(case, r"ClusterQueue \S{1,253} is inactive|ClusterQueueIsInactive", WORKLOAD), None)
    if inactive and not case.is_survey and (told := case.says(_FLAVOR_ABSENT)):
        yield Hit(Basis.TOLD, (told, inactive.excerpt), WAITING)
    for queue in case.dump.of_kind("ClusterQueue") if existing and inactive else ():
        missing = sorted({word(each, "name") for each in flavors_of(queue)} - existing - {""})
        if inactive and missing and not queue.conditions:
            fact = cite(queue, f"names the flavor {missing[0]}, which is not among those shown")
            yield Hit(Basis.TOLD, (fact, inactive.excerpt), WAITING)


@sign(*LOGGED)
def held_by_taint(case: Case) -> Iterator[Hit]:
    """A flavor lists a taint, which a GPU Workload does not tolerate."""
    for held in case.once(holds):
        if held.why is Hold.TAINT and not _flavor_has_changed(case, held):
            found = held.complaint.found
            if re.search(GPU, f"{held.complaint.text} {found and found.obj}") or case.mentions(GPU):
                yield held.complaint.hit(subject=held.subject)


@sign(*LOGGED)
def held_by_removed_taint(case: Case) -> Iterator[Hit]:
    """The Workload blames something that its flavor no longer has."""
    for held in case.once(holds):
        if held.why in (Hold.TAINT, Hold.AFFINITY) and (change := _flavor_has_changed(case, held)):
            yield held.complaint.hit(change, subject=held.subject)
    still_waits = r"\b(?:still|stay(?:s|ed)?|remain(?:s|ed)?|keeps?)\b[^.]{0,40}(?:pending|suspended|wait|inadmissible)"
    told = case.told(_FLAVOR_EDITED, "flavor", still_waits, unless="FailedScheduling|nodes are available")
    if told and not case.once(holds) and not case.surveys("Workload") and not case.dump.events:
        yield Hit(Basis.TOLD, (told,), WAITING)


def _flavor_has_changed(case: Case, held: Held) -> Excerpt | None:
    flavor = case.named("ResourceFlavor", "", held.flavor)
    if flavor and held.why is Hold.TAINT:
        tolerations = items(flavor.obj, "spec", "tolerations")
        taints = [each for each in items(flavor.obj, "spec", "nodeTaints") if not tolerates(tolerations, each)]
        blamed = any(word(each, "key") in held.complaint.match[0] for each in taints)
        if not blamed and (uid_of(flavor.obj) or not flavor.partial or "spec" in flavor.obj):
            return cite(flavor, "has no such taint, or tolerates it")
        if uid_of(flavor.obj):
            return None
    return case.told(_FLAVOR_EDITED, unless=r"kubectl taint|taints? (?:from|off|on) (?:the |all |our )*(?:\w+ )?nodes?")
