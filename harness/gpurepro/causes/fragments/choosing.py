"""Which of a ticket's readings to tell: one for each workload, and of those with no name one for each trouble."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from gpurepro.causes.fragments.owners import Owners
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause

_CAUSES = list(Cause)
_STAGES_BEGIN = [
    _CAUSES.index(each)
    for each in (Cause.NOT_QUEUED, Cause.NO_CAPACITY, Cause.DEVICE_ADMISSION, Cause.DISRUPTION_BUDGET)
]

Owned = tuple[Subject, Reading]


def choose(readings: Sequence[Reading], owners: Owners) -> list[Owned]:
    """The best first."""
    owned = [(owners.workload_of(each.about), each) for each in sorted(readings, key=lambda each: each.rank)]
    if not owned:
        return []
    best = owned[0][1]
    chosen = [(_presumed_workload(owned, owners), _with_all_evidence(owned))]
    namespaces = {(chosen[0][0].kind, chosen[0][0].name): {chosen[0][0].namespace}}
    causes = {best.cause}
    for workload, reading in owned[1:]:
        if reading.weight is Weight.SYMPTOM and best.weight is not Weight.SYMPTOM:
            continue
        if workload.name:
            seen = namespaces.setdefault((workload.kind, workload.name), set())
            is_new = not seen or (bool(workload.namespace) and not seen & {"", workload.namespace})
            seen.add(workload.namespace)
        else:
            is_new = reading.cause not in causes and all(_is_apart(reading, each) for _, each in chosen)
        if is_new:
            chosen.append((workload, reading))
            causes.add(reading.cause)
    return chosen


def _presumed_workload(owned: Sequence[Owned], owners: Owners) -> Subject:
    """If the best reading names none: the one workload with that cause, or else the one that may be in trouble."""
    workload, best = owned[0]
    if workload.name:
        return workload
    alike = {(each.kind, each.name): each for each, reading in owned if each.name and reading.cause is best.cause}
    if alike:
        return next(iter(alike.values())) if len(alike) == 1 or not best.about.name else workload
    sole = None if best.about.name else owners.sole_workload()
    stated = (reading for each, reading in owned if each == sole and reading.weight is not Weight.SYMPTOM)
    return sole if sole and sole.name and not any(_is_apart(best, each) for each in stated) else workload


def _with_all_evidence(owned: Sequence[Owned]) -> Reading:
    """A part of an object is in the text too, so one line of a file can have been read twice."""
    workload, best = owned[0]
    by_place: dict[str, str] = {}
    for each, reading in owned:
        if reading.cause is best.cause and each.name in ("", workload.name or each.name):
            for line in reading.evidence:
                by_place.setdefault(line.partition(": ")[0], line)
    return replace(best, evidence=tuple(by_place.values()))


def _is_apart(one: Reading, other: Reading) -> bool:
    """Whether they tell of two troubles. Those of one stage that name no two objects are taken for one."""
    if Weight.SYMPTOM in (one.weight, other.weight):
        return False
    if one.about.name and other.about.name:
        return one.about.name != other.about.name
    return stage_of(one.cause) != stage_of(other.cause)


def stage_of(cause: Cause) -> int:
    """Writing it, the queue, the scheduler, the node, or later."""
    return bisect_right(_STAGES_BEGIN, _CAUSES.index(cause))
