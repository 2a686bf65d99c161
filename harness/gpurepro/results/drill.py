"""The shape of drill.json, and of the record that each of a drill's items keeps."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from pydantic import Field, computed_field

from gpurepro.errors import Exit
from gpurepro.results.model import Outcome, Record, Result
from gpurepro.results.rehearsal import Concern

DRILL = "drill.json"
PART = "part.json"
GROUP = "(drill)/"
"""How the id of a drill's row in results.json begins, as that of no scenario can."""
UNFINISHED = "it ended before this part did"


class Verdict(StrEnum):
    CLEAN = "clean"
    FOUND = "found"
    UNKNOWN = "unknown"


class Finding(Record):
    rule: str
    stack: str
    object: str
    steps: list[str]
    seen: str
    known: str | None = None
    """The id of the catalogued failure that it matches."""
    scenario: str | None = None
    scenario_id: str = ""
    holds: str = ""
    """What should have held."""
    also: list[str] = []
    """What the other rules say of the same object after the same steps."""
    until_a_timer: bool = False
    """It shows only until a timer fires, as during a back-off."""
    writes: list[str] = []
    """What each step did."""
    objects: list[str] = []
    """The fewest manifests with which it came."""
    evidence: str | None = None
    """A folder, which also holds the history of the fewest steps."""
    fault: str = ""
    """The same for one fault, whichever steps and like workload show it."""


class Difference(Record):
    object: str
    steps: list[str]
    a: str
    b: str
    aspect: str = ""
    refusal: str = ""
    until_a_timer: bool = False
    writes: list[str] = []
    objects: list[str] = []
    scenario: str | None = None
    scenario_id: str = ""
    evidence: str | None = None
    fault: str = ""


class StackUsed(Record):
    name: str
    versions: dict[str, str]

    @property
    def in_words(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.versions.items())


class Saved(Record):
    """A history's file."""

    stack: str
    file: str
    title: str = ""


class Part(Record):
    """One pytest item. Its paths are relative to its own folder."""

    name: str
    title: str
    seed: int
    stacks: list[StackUsed]
    is_finished: bool = False
    seconds: float = 0
    operations: dict[str, int] = {}
    findings: list[Finding] = []
    differences: list[Difference] = []
    untested: list[Concern] = []
    unconfirmed: list[Concern] = []
    """What was seen, and did not come again on a fresh cluster."""
    notes: list[str] = []
    histories: list[Saved] = []

    @property
    def gaps(self) -> list[Concern]:
        return self.untested + [Concern(what=self.title, reason=UNFINISHED)] * (not self.is_finished)

    def row(self, evidence: str, backend: str) -> Result:
        """As a row of results.json, so that shards, merges and JUnit treat it as they do a scenario."""
        seen = [f"{each.rule}: {each.object}: {each.seen}" for each in self.findings]
        seen += [f"{each.object}: {each.a}, against {each.b}" for each in self.differences]
        outcome = Outcome.REPRODUCED if seen else Outcome.INCONCLUSIVE if self.gaps else Outcome.NOT_AFFECTED
        return Result(
            id=GROUP + self.name,
            title=self.title,
            outcome=outcome,
            expected=Outcome.NOT_AFFECTED,
            symptom="; ".join(seen) or None,
            reason="; ".join(f"{each.what}: {each.reason}" for each in self.gaps),
            backend=backend,
            versions=self.stacks[0].versions,
            seconds=self.seconds,
            evidence=evidence,
        )


class Drill(Record):
    format: Literal[1] = Field(default=1, alias="schema")
    seed: int = 0
    stacks: list[StackUsed] = []
    operations: dict[str, int] = {}
    findings: list[Finding] = []
    differences: list[Difference] = []
    untested: list[Concern] = []
    unconfirmed: list[Concern] = []
    notes: list[str] = []
    histories: list[Saved] = []
    interrupted: bool = False
    shard: tuple[int, int] | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        if self.findings or self.differences:
            return Verdict.FOUND
        return Verdict.UNKNOWN if self.untested or self.interrupted else Verdict.CLEAN

    @property
    def exit_code(self) -> Exit:
        codes = {Verdict.CLEAN: Exit.OK, Verdict.FOUND: Exit.SURPRISE, Verdict.UNKNOWN: Exit.NO_ANSWER}
        return Exit.INTERRUPTED if self.interrupted else codes[self.verdict]

    @classmethod
    def of(cls, parts: Sequence[Part]) -> "Drill":
        """Of several findings of one fault, the one with the fewest steps stands for all."""
        findings: dict[tuple[str, str], Finding] = {}
        for finding in sorted((each for part in parts for each in part.findings), key=lambda each: len(each.steps)):
            findings.setdefault((finding.stack, finding.fault), finding)
        differences: dict[str, Difference] = {}
        for each in sorted((each for part in parts for each in part.differences), key=lambda each: len(each.steps)):
            differences.setdefault(each.fault, each)
        return cls(
            seed=parts[0].seed if parts else 0,
            stacks=list({each.model_dump_json(): each for part in parts for each in part.stacks}.values()),
            operations=dict(sorted(sum((Counter(part.operations) for part in parts), Counter[str]()).items())),
            findings=list(findings.values()),
            differences=list(differences.values()),
            untested=list(dict.fromkeys(each for part in parts for each in part.gaps)),
            unconfirmed=list(dict.fromkeys(each for part in parts for each in part.unconfirmed)),
            notes=list(dict.fromkeys(each for part in parts for each in part.notes)),
            histories=[each for part in parts for each in part.histories],
        )
