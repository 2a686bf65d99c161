"""Finding the neighbouring releases between which an outcome changes."""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from gpurepro.results.model import Outcome, Record, Result
from gpurepro.results.rehearsal import Concern
from gpurepro.versions import Version

BISECT = "bisect.json"


class Bisection(Record):
    format: Literal[1] = Field(default=1, alias="schema")
    id: str
    component: str
    before: str | None = None
    after: str | None = None
    outcomes: dict[str, Outcome] = {}
    """Of each release that was tried."""
    skipped: list[Concern] = []


def bisect(
    identity: str, component: str, releases: Sequence[Version], try_on: Callable[[Version], Result]
) -> Bisection:
    """`releases` are in order. One that gives no verdict is stepped over, at either end too."""
    left = list(releases)
    rows: dict[Version, Result] = {}

    def probe(position: Callable[[], int], at_least: int) -> int | None:
        while len(left) >= at_least:
            release = left[index := position()]
            rows[release] = rows.get(release) or try_on(release)
            if rows[release].has_verdict:
                return index
            del left[index]
        return None

    def fails(index: int) -> bool:
        return rows[left[index]].symptom_appeared

    changes = probe(lambda: 0, 2) is not None and probe(lambda: -1, 2) is not None and fails(0) != fails(-1)
    while changes and (middle := probe(lambda: len(left) // 2, 3)) is not None:
        left[:] = left[middle:] if fails(middle) == fails(0) else left[: middle + 1]
    tried = sorted(rows.items())
    return Bisection(
        id=identity,
        component=component,
        before=str(left[0]) if changes else None,
        after=str(left[1]) if changes else None,
        outcomes={str(release): row.outcome for release, row in tried},
        skipped=[
            Concern(what=str(release), reason=f"{row.outcome}: {row.reason}")
            for release, row in tried
            if not row.has_verdict
        ],
    )
