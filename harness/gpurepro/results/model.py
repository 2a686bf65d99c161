"""The shape of results.json."""

from datetime import date
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from gpurepro.errors import Exit

Phase = Literal["cluster", "arrange", "trigger", "symptom", "remedy", "recovered", "verdict"]


class Outcome(StrEnum):
    REPRODUCED = "reproduced"
    NOT_AFFECTED = "not-affected"
    REMEDY_FAILED = "remedy-failed"
    INCONCLUSIVE = "inconclusive"
    NOT_APPLICABLE = "not-applicable"
    UNAVAILABLE = "unavailable"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True, serialize_by_alias=True, defer_build=True)


class Step(Record):
    """One entry of a timeline."""

    at: float
    """Seconds since the item began."""
    phase: Phase
    text: str


class RemedyResult(Record):
    name: str
    documented: bool
    expected_to_work: bool
    worked: bool | None = None
    """Null where it was not tried, or gave no answer; `detail` says which."""
    waits: bool = False
    """It changes nothing, so `worked` means that the failure ended by itself."""
    detail: str = ""
    unavailable: bool = False
    """It upgrades to a release that no source has."""
    timeline: list[Step] = []
    evidence: str | None = None


class ArtifactUsed(Record):
    name: str
    version: str
    source: str
    digest: str


class Acceptance(Record):
    """An entry of a stack's `accept`."""

    what: str
    because: str
    until: date | None = None
    expired: bool = False
    """As of the day of the run."""

    @property
    def terms(self) -> str:
        if self.expired:
            return f"{self.because} (expired after {self.until}, so it no longer counts)"
        return self.because + (f" (until {self.until})" if self.until else "")


class Minor(Record):
    """A version that the user gave with no patch."""

    component: str
    requested: str
    ran: str
    other_patches: dict[str, str] = {}
    """By bug that the patch which ran has not, the patches that the catalogue says have it."""

    @property
    def choice(self) -> str:
        return f"{self.component} {self.requested} ran as {self.ran}"

    @property
    def bugs(self) -> list[str]:
        return [f"{identity} is in {self.component} {patches}" for identity, patches in self.other_patches.items()]


class Result(Record):
    """One scenario on one stack, once."""

    id: str
    outcome: Outcome
    expected: Outcome | None = None
    title: str = ""
    category: Literal["bug", "misconfiguration"] = "misconfiguration"
    source: str | None = None
    """The address of the page or bug report."""
    cell: str = ""
    """What sets this row apart in a matrix or a rehearsal, such as `kubernetes=1.32`."""
    repetition: int = 1
    backend: str = ""
    versions: dict[str, str] = {}
    requested: dict[str, str] = {}
    symptom: str | None = None
    reason: str = ""
    """Why the outcome is not `reproduced`."""
    user_named: bool = False
    """For `unavailable`: the user asked for the missing version, rather than a scenario's pin."""
    lacks_capability: bool = False
    """For `not-applicable`: it is the backend that falls short, so the stack may well have the failure."""
    not_yet_run: bool = False
    """The scenario has never run on a release, so its expectation is read, not seen."""
    named: bool = False
    """The user asked for this scenario by its id, so it may not be skipped quietly."""
    own_stack: bool = False
    """It ran on the user's `--stack`, where a bug that reproduces is a failure."""
    accept: Acceptance | None = None
    """That stack's entry for this bug, whether or not it reproduced."""
    strict: bool = False
    fail_on_affected: bool = False
    """A merge sets these two, as they were in the row's own run."""
    attempts: int = 0
    hits: int = 0
    modelled: list[str] = []
    setup: dict[str, str] = {}
    edits: list[str] = []
    """What was changed in the add-ons' own manifests."""
    artifacts: list[ArtifactUsed] = []
    seconds: float = 0.0
    remedies: list[RemedyResult] = []
    timeline: list[Step] = []
    evidence: str | None = None
    """A folder, relative to results.json."""
    explore: str = ""
    """The command that stops a cluster at this symptom."""

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.id, self.cell, f"#{self.repetition}" if self.repetition > 1 else "")))

    @property
    def has_verdict(self) -> bool:
        return self.outcome in (Outcome.REPRODUCED, Outcome.NOT_AFFECTED, Outcome.REMEDY_FAILED)

    @property
    def skipped(self) -> bool:
        return self.outcome in (Outcome.NOT_APPLICABLE, Outcome.UNAVAILABLE)

    @property
    def surprising(self) -> bool:
        return self.has_verdict and self.outcome != self.expected

    @property
    def symptom_appeared(self) -> bool:
        return self.outcome in (Outcome.REPRODUCED, Outcome.REMEDY_FAILED)

    @property
    def is_bug_present(self) -> bool:
        return self.category == "bug" and self.symptom_appeared

    @property
    def accepted(self) -> Acceptance | None:
        """The entry that excuses this row. None excuses a surprise."""
        counts = self.accept and not self.accept.expired and self.is_bug_present and not self.surprising
        return self.accept if counts else None


class Run(Record):
    format: Literal[1] = Field(default=1, alias="schema")
    strict: bool = False
    fail_on_affected: bool = False
    interrupted: bool = False
    shard: tuple[int, int] | None = None
    """`--shard I/N`, so that a merge can tell when one is missing."""
    fixed: dict[str, str] = {}
    """What the user fixed with --stack or --set, which tells one CI job's column from another's."""
    minors: list[Minor] = []
    warnings: list[str] = []
    results: list[Result]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def accepted(self) -> list[Acceptance]:
        return list(dict.fromkeys(row.accepted for row in self.results if row.accepted))

    @property
    def not_run(self) -> str:
        """For a headline. Empty if all ran."""
        skipped = sum(row.skipped for row in self.results)
        return f"{skipped} of {len(self.results)} did not run" if skipped else ""

    @property
    def exit_code(self) -> Exit:
        rows = self.results
        if self.interrupted:
            return Exit.INTERRUPTED
        if any(map(self.fails_on, rows)):
            return Exit.SURPRISE
        if any(self.misses(row) or row.outcome is Outcome.INCONCLUSIVE for row in rows):
            return Exit.NO_ANSWER
        return Exit.OK if any(row.has_verdict for row in rows) else Exit.NO_ANSWER

    def fails_on(self, row: Result) -> bool:
        return row.surprising or self.fails_on_bug(row)

    def fails_on_bug(self, row: Result) -> bool:
        counted = self.fail_on_affected or row.fail_on_affected or row.own_stack
        return counted and row.is_bug_present and not row.accepted

    def misses(self, row: Result) -> bool:
        """The row lacks a version, or a verdict, that this run may not do without."""
        strict = self.strict or row.strict
        if row.outcome is Outcome.UNAVAILABLE:
            return row.user_named or row.named or strict
        if row.outcome is Outcome.NOT_APPLICABLE and row.named:
            # In a matrix, a cell from before the feature existed is an answer, if some other cell has a verdict.
            return row.lacks_capability or not any(each.has_verdict for each in self.results if each.id == row.id)
        return strict and any(remedy.unavailable for remedy in row.remedies)
