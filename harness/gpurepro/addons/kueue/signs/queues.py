"""Queues and flavors that are missing, or that refuse a Workload."""

import re
from collections.abc import Iterator

from gpurepro.addons.kueue.signs.holds import LOGGED, Held, Hold, holds
from gpurepro.addons.kueue.signs.objects import GPU, WAITING, WORKLOAD
from gpurepro.causes.selectors import barring_taints, tolerates
from gpurepro.dump import Excerpt
from gpurepro.model.fields import items
from gpurepro.objects import uid_of
from gpurepro.signs.case import Case
from gpurepro.signs.fields import cite
from gpurepro.signs.model import Basis, Hit, sign

_FLAVOR_EDITED = (
    r"\b(?:removed|deleted|dropped|cleared|took|(?:after|by) (?:removing|deleting|dropping)) [^.]{0,60}taints?\b"
    r"|taints?\b[^.]{0,40} (?:removed|deleted|dropped|gone|taken off)|untainted"
    r"|\b(?:added [^.]{0,30}toleration|(?:fixed|corrected) [^.]{0,30}(?:labels?|taints?))[^.]{0,30}flavor"
    r"|\b(?:fixed|corrected) [^.]{0,30}nodeLabels"
)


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
    if told and not case.once(holds) and not WORKLOAD.is_surveyed(case) and not case.dump.events:
        yield Hit(Basis.TOLD, (told,), WAITING)


def _flavor_has_changed(case: Case, held: Held) -> Excerpt | None:
    flavor = case.named("ResourceFlavor", "", held.flavor)
    if flavor and held.why is Hold.TAINT:
        tolerations = items(flavor.obj, "spec", "tolerations")
        taints = barring_taints(items(flavor.obj, "spec", "nodeTaints"))
        blamed = any(each.key in held.complaint.match[0] and not tolerates(tolerations, each) for each in taints)
        if not blamed and (uid_of(flavor.obj) or not flavor.partial or "spec" in flavor.obj):
            return cite(flavor, "has no such taint, or tolerates it")
        if uid_of(flavor.obj):
            return None
    return case.told(_FLAVOR_EDITED, unless=r"kubectl taint|taints? (?:from|off|on) (?:the |all |our )*(?:\w+ )?nodes?")
