"""What belongs to a LeaderWorkerSet."""

from gpurepro.addons.lws.component import TRACES
from gpurepro.dump import Found
from gpurepro.objects import uid_of
from gpurepro.signs.case import Case
from gpurepro.signs.fields import labels, owner

PREFIX = "leaderworkerset.sigs.k8s.io"
LWS = TRACES.mentioned


def belongs(case: Case, found: Found | None) -> bool:
    """By the object's labels, if it shows them, and otherwise by what the ticket is about."""
    if found and (f"{PREFIX}/name" in labels(found) or owner(found)[0] == "LeaderWorkerSet"):
        return True
    return not (found and (uid_of(found.obj) or labels(found))) and case.mentions(LWS)
