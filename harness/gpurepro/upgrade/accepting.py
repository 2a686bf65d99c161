"""TO's `accept`, for what the rehearsal itself found. An entry clears only what it names."""

from collections.abc import Iterable, Iterator

from gpurepro.results import Acceptance
from gpurepro.results.rehearsal import Verdict
from gpurepro.text import unknown
from gpurepro.upgrade.findings import Finding, Listed


class Accepting:
    def __init__(self, entries: Iterable[Acceptance]) -> None:
        self._entries = list(entries)
        self._in_force = {_plain(each.what): each for each in self._entries if not each.expired}

    def entries_for(self, finding: Finding) -> list[Acceptance]:
        """Those that clear it: one that names its object, or one for each of the pods that it restarted."""
        if finding.listed.counts_as is Verdict.SAFE or not finding.acceptable:
            return []
        if entry := self._in_force.get(_plain(finding.what)):
            return [entry]
        pods = [_plain(f"Pod {pod}") for pod in finding.pods] if finding.listed is Listed.RESTARTED else []
        return [self._in_force[pod] for pod in pods] if self._in_force.keys() >= set(pods) else []

    def warnings(self, findings: Iterable[Finding]) -> Iterator[str]:
        counted = [each for each in findings if each.listed.counts_as is not Verdict.SAFE and each.acceptable]
        used = {entry for each in counted for entry in self.entries_for(each)}
        names = sorted({each.what for each in counted})
        for entry in self._entries:
            if entry.expired:
                yield f"accept: {entry.what} expired after {entry.until}, and no longer counts"
            elif entry not in used:
                hint = f": {unknown('finding', entry.what, names)}" if 0 < len(names) <= 20 else ""
                yield f"accept: {entry.what} matches nothing{hint}"


def _plain(what: str) -> str:
    """`Job train` is `job default/train`."""
    return " ".join(what.lower().split()).replace(" default/", " ", 1)
