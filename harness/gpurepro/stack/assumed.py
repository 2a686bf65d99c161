"""What `capture` writes about its assumptions, and a rehearsal reads."""

from collections.abc import Iterable

from gpurepro.stack.model import Assumption

STANDS_FOR = "gpurepro.io/stands-in-for"
LISTED = "gpurepro.io/listed-in"
"""On a stand-in whose capture has it in `assumed`, so that deleting it there is enough."""
STAND_IN_REASON = "a Job with the same requests stands in for it, so its own kind and controller are not tried"

_MOST_FOR_A_REASON = 5


def entries_for(things: Iterable[str], reason: str) -> list[Assumption]:
    """Many things with one reason are one entry, which a person can check and delete."""
    names = list(dict.fromkeys(things))
    if len(names) > _MOST_FOR_A_REASON:
        names = [f"{', '.join(names[:3])} and {len(names) - 3:,} more"]
    return [Assumption(what=what, reason=reason) for what in names]
