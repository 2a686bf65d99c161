"""A stack's `accept`: which entry stands for a bug, and which entries do nothing."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from gpurepro.results import Acceptance, Outcome, Result
from gpurepro.stack import Stack
from gpurepro.text import unknown


def acceptance_of(identity: str, stack: Stack) -> Acceptance | None:
    """Of several entries for one bug, the one that lasts longest. `until` is the last day on which it counts."""
    entries = [each for each in stack.accept if each.what.strip() == identity]
    if not entries:
        return None
    entry = max(entries, key=lambda each: each.until or date.max)
    expired = (entry.until or date.max) < date.today()
    return Acceptance(what=identity, because=entry.because.strip(), until=entry.until, expired=expired)


def accept_warnings(stack: Stack, categories: Mapping[str, str], rows: Sequence[Result]) -> Iterator[str]:
    """`categories` has every known scenario. A bug that was not among the `rows` may be another shard's."""
    bugs = [identity for identity, category in categories.items() if category == "bug"]
    for identity in dict.fromkeys(each.what.strip() for each in stack.accept):
        entry, own = acceptance_of(identity, stack), [row for row in rows if row.id == identity]
        if identity not in categories:
            yield f"accept: an entry matches nothing: {unknown('bug', identity, bugs)}"
        elif identity not in bugs:
            yield f"accept: {identity} matches nothing: it is a {categories[identity]}, and only bugs are accepted"
        elif entry and entry.expired:
            yield f"accept: {identity} expired after {entry.until}, and no longer counts"
        elif own and all(map(_rules_out, own)):
            yield f"accept: {identity} matches nothing: this stack does not have that bug"


def _rules_out(row: Result) -> bool:
    if row.outcome is Outcome.NOT_APPLICABLE:
        return not row.lacks_capability
    return row.outcome is Outcome.NOT_AFFECTED and not row.surprising
