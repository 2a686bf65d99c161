"""Whether going back to FROM works."""

from collections.abc import Callable

from gpurepro.causes.words import Cause
from gpurepro.results.rehearsal import Rollback, Verdict
from gpurepro.text import count
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.history import Asked, History, Moment
from gpurepro.upgrade.rules import objects, workloads


def rollback_of(history: History, is_accepted: Callable[[Finding], bool]) -> Rollback | None:
    """None where time alone, or an early end, left no answer."""
    if history.no_way_back:
        return Rollback(outcome="none", reason=history.no_way_back)
    if history.nothing_to_undo:
        return Rollback(outcome="works", reason="No version, setting or manifest differs, so there is nothing to undo.")
    if not (back := history.way_back):
        return None
    if back.failure:
        return Rollback(outcome="fails", reason=back.failure)
    if not (after := back.after):
        return None
    found = [*back.noted, *workloads.effects(back.before, after), *objects.effects(back.before, after)]
    found = [each for each in found if not _is_expected(each, after)]
    harm = [each for each in found if each.listed.counts_as is Verdict.HARMFUL and each.listed is not Listed.RESTARTED]
    by_hand = [each for each in harm if each.listed is Listed.REJECTED and is_accepted(each)]
    if in_the_way := [each for each in harm if each not in by_hand]:
        return Rollback(outcome="fails", reason="; ".join(f"{each.what}: {each.reason}" for each in in_the_way))
    if any(each.listed is Listed.UNTESTED for each in found):
        return None
    restarted = [each for each in found if each.pods and each.listed is not Listed.DELETED]
    pods = count(sum(len(each.pods) for each in restarted), "pod")
    cost = f"It replaces {pods}, of {', '.join(each.what for each in restarted)}" if restarted else "No pod restarts"
    notes = [f"{each.what}: {each.reason}" for each in (*by_hand, *back.noted) if each in by_hand or each not in harm]
    lead = "FROM was applied again on the same cluster, and what ran still runs"
    return Rollback(outcome="works", reason=". ".join([lead, cost, *dict.fromkeys(notes)]) + ".")


def _is_expected(finding: Finding, after: Moment) -> bool:
    """What TO added goes again, and what TO pruned may find the others packed differently."""
    asked, seen = after.asked.get(finding.what), after.workloads.get(finding.what)
    return asked is Asked.PRUNE or (asked is Asked.ADD and seen is not None and seen.cause is Cause.FRAGMENTATION)
