"""Who holds what a workload needs, and what follows when they are stuck too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpurepro.causes.amounts import shown
from gpurepro.causes.records import Explanation, Fact, Fix, Subject
from gpurepro.causes.wording import listed

MOST_BLOCKERS = 20

Holders = Sequence[tuple[Subject, int]]


def ranked(held: Mapping[Subject, int]) -> tuple[tuple[Subject, int], ...]:
    """The largest first."""
    return tuple(sorted(((subject, value) for subject, value in held.items() if value), key=lambda e: (-e[1], e[0])))


def held_by(holders: Holders, resource: str) -> str:
    return listed((f"{subject} ({shown(resource, value)})" for subject, value in holders[:4]), len(holders))


def followed(explanations: Sequence[Explanation]) -> list[Explanation]:
    """Each after its stuck blockers, and with no advice to wait for them."""
    stuck = {each.subject: each for each in explanations}
    # Those that wait in one queue share one tuple of blockers, which can be thousands long.
    among: dict[int, list[Subject]] = {}
    for each in explanations:
        if id(each.blockers) not in among:
            among[id(each.blockers)] = [blocker for blocker in each.blockers if blocker in stuck]
    behind = {
        each.subject: [blocker for blocker in among[id(each.blockers)][: MOST_BLOCKERS + 1] if blocker != each.subject]
        for each in explanations
    }
    blocking = {blocker for blockers in among.values() for blocker in blockers} if any(behind.values()) else set()
    ordered: dict[Subject, Explanation] = {}
    for first in sorted(stuck, key=lambda subject: subject not in blocking):
        path, entered = [first], {first}
        while path:
            if ahead := next((each for each in behind[path[-1]] if each not in ordered and each not in entered), None):
                path.append(ahead)
                entered.add(ahead)
            elif (subject := path.pop()) not in ordered:
                ordered[subject] = _behind(stuck[subject], [stuck[each] for each in behind[subject]])
    return list(ordered.values())


def _behind(found: Explanation, stuck: Sequence[Explanation]) -> Explanation:
    blockers = tuple(dict.fromkeys((*(each.subject for each in stuck), *found.blockers[:MOST_BLOCKERS])))
    found = replace(found, blockers=blockers[:MOST_BLOCKERS])
    if not stuck:
        return found
    first = stuck[0]
    return replace(
        found,
        facts=(*found.facts, Fact("stuck too", listed(f"{each.subject} ({each.cause})" for each in stuck))),
        fixes=(
            Fix(f"first mend or delete {first.subject}, which is stuck itself: {first.cause}"),
            *(each for each in found.fixes if not each.waits),
        ),
    )
