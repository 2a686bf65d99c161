"""Who holds what a workload needs, and what follows when they are stuck too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpurepro.causes.amounts import shown
from gpurepro.causes.records import Explanation, Fact, Fix, Subject
from gpurepro.causes.wording import listed
from gpurepro.causes.words import Cause

MOST_BLOCKERS = 20

Holders = Sequence[tuple[Subject, int]]


def ranked(held: Mapping[Subject, int]) -> tuple[tuple[Subject, int], ...]:
    """The largest first."""
    return tuple(sorted(((subject, value) for subject, value in held.items() if value), key=lambda e: (-e[1], e[0])))


def held_by(holders: Holders, resource: str) -> str:
    return listed((f"{subject} ({shown(resource, value)})" for subject, value in holders[:4]), len(holders))


def followed(explanations: Sequence[Explanation]) -> list[Explanation]:
    """Each after the blockers that have a cause too, and with no advice to wait for one that is stuck."""
    by_subject = {each.subject: each for each in explanations}
    # Those that wait in one queue share one tuple of blockers, which can be thousands long.
    explained: dict[int, list[Subject]] = {}
    for each in explanations:
        if id(each.blockers) not in explained:
            explained[id(each.blockers)] = [one for one in each.blockers if one in by_subject][:MOST_BLOCKERS]
    behind = {each.subject: explained[id(each.blockers)] for each in explanations}
    blocking = {blocker for subject, blockers in behind.items() for blocker in blockers if blocker != subject}
    done: dict[Subject, Explanation] = {}
    entered: set[Subject] = set()
    for first in sorted(by_subject, key=lambda subject: subject not in blocking):
        path = [] if first in entered else [first]
        entered.add(first)
        while path:
            if ahead := next((each for each in behind[path[-1]] if each not in entered), None):
                path.append(ahead)
                entered.add(ahead)
            else:
                subject = path.pop()
                blockers = (done.get(each, by_subject[each]) for each in behind[subject] if each != subject)
                done[subject] = _behind(by_subject[subject], list(filter(_is_stuck, blockers)))
    return list(done.values())


def _is_stuck(found: Explanation) -> bool:
    """It will not get on by itself, as one does that only waits its turn, or that runs."""
    return found.cause is not Cause.DISRUPTION_BUDGET and not any(each.waits for each in found.fixes)


def _behind(found: Explanation, stuck: Sequence[Explanation]) -> Explanation:
    blockers = tuple(dict.fromkeys((*(each.subject for each in stuck), *found.blockers[: MOST_BLOCKERS + 1])))
    found = replace(found, blockers=tuple(each for each in blockers if each != found.subject)[:MOST_BLOCKERS])
    if not stuck:
        return found
    first = stuck[0]
    return replace(
        found,
        stuck_behind=first.subject,
        facts=(*found.facts, Fact("stuck too", listed(f"{each.subject} ({each.cause})" for each in stuck))),
        fixes=(
            Fix(f"first mend {first.subject}, which is stuck itself: {first.cause}"),
            *(each for each in found.fixes if not each.waits),
        ),
    )
