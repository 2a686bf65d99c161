"""Why Kueue holds a Workload, from the reasons that it lists for each pod set and flavor."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from gpurepro.addons.kueue.signs.objects import WAITING, WORKLOAD
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import ErrorMessage, error_messages
from gpurepro.signs.model import Basis, Hit, Sign


class Hold(IntEnum):
    """From the nearest to being admitted to the furthest."""

    IN_USE = 1
    BORROWING_LIMIT = 2
    """Old releases say the same whether the limit is used up or too small."""
    TOO_SMALL = 3
    TAINT = 4
    AFFINITY = 5
    NOT_COVERED = 6


_FLAVOR = r"(?: in flavor \"?([\w.-]{0,253}\w))"
_REASONS = {
    Hold.IN_USE: rf"insufficient unused quota(?: in cohort)?(?: for \S{{1,320}}{_FLAVOR}?)?",
    Hold.BORROWING_LIMIT: rf"borrowing limit for \S{{1,320}}{_FLAVOR} exceeded",
    Hold.TOO_SMALL: rf"insufficient quota for \S{{1,320}}{_FLAVOR}|request(?: \(\w{{1,20}}\))? > maximum capacity",
    Hold.TAINT: rf"untolerated taint (?:[^{{}}]{{0,10}}\{{[^{{}}]{{0,400}}\}}|\S{{1,400}}){_FLAVOR}",
    Hold.AFFINITY: r"flavor ([\w.-]{1,253}) doesn't match (?:with )?node affinity",
    Hold.NOT_COVERED: r"resource \S{1,320} unavailable in ClusterQueue()",
}
LOGGED = ("assign flavors", "insufficient unused quota", "insufficient quota for", "unavailable in ClusterQueue")
_NOT_HELD = r"Flavors considered|Quota reserved in ClusterQueue|Pending the preemption of"
_ANOTHER_MESSAGE = r"(?<!; )(?=couldn.t assign flavors to pod set)"


@dataclass(frozen=True)
class Held:
    why: Hold
    flavor: str
    complaint: ErrorMessage

    @property
    def subject(self) -> str:
        return self.complaint.subject or WAITING


def held_for(why: Hold) -> Sign:
    """Kueue gives this reason, and it is the one that decides."""

    def look(case: Case) -> Iterator[Hit]:
        for held in case.once(holds):
            if held.why is why:
                yield held.complaint.hit(subject=held.subject)
            elif held.why is Hold.BORROWING_LIMIT and why in (Hold.IN_USE, Hold.TOO_SMALL):
                yield Hit(Basis.TOLD, (held.complaint.excerpt,), held.subject, about=held.complaint.found)

    return Sign(look, LOGGED)


def holds(case: Case) -> list[Held]:
    rows = case.dump.rows("Workload")
    nothing_waits = rows and all(map(WORKLOAD.row_is_well, rows))
    return [
        held
        for complaint in error_messages(case, "|".join(_REASONS.values()), WORKLOAD)
        if complaint.found or not nothing_waits
        for held in _holds_in(complaint)
    ]


def _holds_in(complaint: ErrorMessage) -> list[Held]:
    messages = (each for each in re.split(_ANOTHER_MESSAGE, complaint.text) if not re.search(_NOT_HELD, each))
    reasons = dict.fromkeys(reason for message in messages for reason in _deciding(message))
    pointing = {why: _pointing_at(why, complaint) for why in {why for why, _ in reasons}}
    return [Held(why, flavor, pointing[why]) for why, flavor in reasons]


def _pointing_at(why: Hold, complaint: ErrorMessage) -> ErrorMessage:
    """Only what a pattern matches is quoted, so this one takes in the pod set and the amount."""
    whole = rf"(?:couldn't assign flavors to pod set [\w-]{{1,63}}: )?(?:{_REASONS[why]})(?:, \w{{1,20}} more needed)?"
    return replace(complaint, match=re.search(whole, complaint.text) or complaint.match)


def _deciding(message: str) -> set[tuple[Hold, str]]:
    """Every pod set must fit, and any one flavor will do. What waiting cannot cure comes before what it can."""
    verdicts = {verdict for pod_set in message.split("assign flavors to pod set") if (verdict := _nearest(pod_set))}
    return {verdict for verdict in verdicts if verdict[0] is not Hold.IN_USE} or verdicts


def _nearest(pod_set: str) -> tuple[Hold, str] | None:
    worst: dict[str, Hold] = {}
    for why, pattern in _REASONS.items():
        for match in re.finditer(pattern, pod_set):
            worst[match[1] or ""] = why
    if worst.get("") is Hold.NOT_COVERED:
        return Hold.NOT_COVERED, ""
    # A reason with no flavor is a scrap of one that has it, or a person's paraphrase.
    named = {flavor: why for flavor, why in worst.items() if flavor} or worst
    return min(((why, flavor) for flavor, why in named.items()), default=None)
