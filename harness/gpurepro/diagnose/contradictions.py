"""Catalogue findings that a workload's cause speaks against."""

from collections.abc import Sequence

from gpurepro.causes.family import families
from gpurepro.causes.records import Explanation
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.words import Confidence
from gpurepro.scenario.declaration import Scenario
from gpurepro.signs import Basis, Hit


class Contradictions:
    def __init__(self, snapshot: Snapshot, causes: Sequence[Explanation]) -> None:
        self._snapshot = snapshot
        self._best = causes[0] if causes else None
        self._any = {each.cause for each in causes}
        self._by_subject = {each.subject: each for each in causes}

    def of(self, scenario: type[Scenario], hit: Hit) -> str:
        """Why this sign of the failure is not to be believed, if it is not."""
        if not scenario.leads_to or not self._best:
            return ""
        known = families(self._snapshot)
        if hit.about and (about := self._snapshot.object_from(hit.about)) and known.has(about):
            found = self._by_subject.get(known.of(about).subject)
            return self._against(scenario, found) if found and found.confidence > Confidence.POSSIBLE else ""
        if hit.basis is Basis.SHOWN or self._any.intersection(scenario.leads_to):
            return ""
        # A description can tell what a message leaves open.
        enough = Confidence.CERTAIN if hit.explains else Confidence.LIKELY
        is_open = hit.basis is Basis.TOLD and self._best.confidence < enough
        return "" if is_open else self._against(scenario, self._best)

    def _against(self, scenario: type[Scenario], found: Explanation) -> str:
        if found.cause not in scenario.leads_to:
            return f"the cause{f' of {found.subject}' * bool(found.subject.name)} is {found.cause}"
        blocker = self._by_subject.get(found.stuck_behind) if found.stuck_behind else None
        if not blocker or blocker.cause in scenario.leads_to:
            return ""
        return f"{found.subject} is held up by {blocker.subject}, which is stuck itself: {blocker.cause}"
