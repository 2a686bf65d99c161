"""One list from what objects show and what fragments say."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from gpurepro.causes.fragments.choosing import stage_of
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.words import Cause, Confidence

# One object's message gives the first, where the tables around it in a ticket can show one of the others.
_NARROWER = {
    Cause.NO_CAPACITY: (Cause.RESOURCE_NOT_ADVERTISED, Cause.FRAGMENTATION, Cause.ROLLOUT_BLOCKED),
    Cause.QUOTA_IN_USE: (Cause.QUEUE_ORDER, Cause.ROLLOUT_BLOCKED),
    Cause.QUEUE_INACTIVE: (Cause.QUEUE_STOPPED,),
    Cause.CONTAINER_FAILS: (Cause.CONTROLLER_DOWN,),
    Cause.REJECTED: (Cause.LIMIT_RANGE,),
}


def merged(from_objects: Sequence[Explanation], from_fragments: Sequence[Explanation]) -> list[Explanation]:
    """Objects decide, unless they leave open what a fragment tells. Each list comes best first."""
    kept = list(from_objects)
    by_name = defaultdict(list)
    for at, each in enumerate(from_objects):
        by_name[each.subject.name].append(at)
    others = []
    for told in from_fragments:
        if told.subject.name:
            rivals = [at for at in by_name[told.subject.name] if _may_be_one(kept[at].subject, told.subject)]
            # Objects take a pod with no owner shown for a workload, though its name may tell its owner.
            rivals += by_name[told.seen_on.name] if told.seen_on and told.seen_on.name != told.subject.name else ()
        else:
            rivals = [at for at, each in enumerate(from_objects) if _may_be_one_trouble(each, told)]
        if not rivals:
            others.append(told)
        elif _says_more(told, shown := kept[rivals[0]]):
            kept[rivals[0]] = replace(told, subject=told.subject if told.subject.name else shown.subject)
    sure = [each for each in kept if each.confidence > Confidence.POSSIBLE]
    guessed = [each for each in kept if each.confidence is Confidence.POSSIBLE]
    return [*sure, *others, *guessed] if others else kept


def _may_be_one(one: Subject, other: Subject) -> bool:
    return not one.namespace or other.namespace in ("", one.namespace)


def _may_be_one_trouble(shown: Explanation, told: Explanation) -> bool:
    """What names no workload is taken to be about one that is shown, unless it plainly tells of another stage."""
    is_related = stage_of(shown.cause) == stage_of(told.cause) or told.cause in _NARROWER.get(shown.cause, ())
    is_weak = Confidence.POSSIBLE in (shown.confidence, told.confidence)
    return (is_related or is_weak) and _may_be_one(shown.subject, told.subject)


def _says_more(told: Explanation, shown: Explanation) -> bool:
    if shown.confidence is Confidence.CERTAIN:
        return False
    return told.cause in _NARROWER.get(shown.cause, ()) or told.confidence > shown.confidence
