"""One list from what objects show and what fragments say."""

from collections.abc import Sequence

from gpurepro.causes.records import Explanation
from gpurepro.causes.words import Confidence


def merged(from_objects: Sequence[Explanation], from_fragments: Sequence[Explanation]) -> list[Explanation]:
    """Objects decide, unless they allow only a guess and a program says more. Each list comes best first."""
    if not from_fragments:
        return list(from_objects)
    sure = [each for each in from_objects if each.confidence > Confidence.POSSIBLE]
    told = _without(from_fragments, sure)
    stated = [each for each in told if each.confidence > Confidence.POSSIBLE]
    guessed = _without([each for each in from_objects if each.confidence is Confidence.POSSIBLE], stated)
    return [*sure, *_without(told, guessed), *guessed]


def _without(weaker: Sequence[Explanation], stronger: Sequence[Explanation]) -> list[Explanation]:
    """One that names no workload is taken to be about the same as the others."""
    names = {each.subject.name for each in stronger}
    return [each for each in weaker if not (names and (not each.subject.name or names & {"", each.subject.name}))]
