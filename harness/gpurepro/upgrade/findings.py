"""What a rule has to say of one object."""

from enum import StrEnum

from gpurepro.results.model import Record
from gpurepro.results.rehearsal import Verdict


class Listed(StrEnum):
    """Where in upgrade.json a finding goes."""

    RESTARTED = "restarted"
    DELETED = "deleted"
    REJECTED = "rejected"
    STUCK = "stuck"
    REGRESSED = "regressed"
    BLOCKED = "blocked"
    UNTESTED = "untested"
    EXISTING = "existing"
    INTENDED = "intended"
    INERT = "inert"
    WARNINGS = "warnings"
    NO_ROOM = "no room"
    """In an action: the change itself used that room up."""
    WORKLOADS = "workloads"
    """Only in its workload's story."""

    @property
    def counts_as(self) -> Verdict:
        harm = (Listed.RESTARTED, Listed.DELETED, Listed.REJECTED, Listed.STUCK, Listed.REGRESSED, Listed.BLOCKED)
        return Verdict.HARMFUL if self in harm else Verdict.UNKNOWN if self is Listed.UNTESTED else Verdict.SAFE


class Finding(Record):
    listed: Listed
    what: str
    reason: str
    step: str = ""
    pods: tuple[str, ...] = ()
    """As `namespace/name`."""
    workloads: tuple[str, ...] = ()
    """Besides `what`, those in whose story it belongs."""
    rule: str = ""
    operations: tuple[str, ...] = ()
    acceptable: bool = True
    """False for a part of the rehearsal that gave no answer: nobody can know what they would be accepting."""


def no_answer(what: str, reason: str, step: str = "") -> Finding:
    return Finding(listed=Listed.UNTESTED, what=what, reason=reason, step=step, acceptable=False)
