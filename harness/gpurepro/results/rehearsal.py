"""The shape of upgrade.json."""

import json
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field, computed_field

from gpurepro.errors import Exit
from gpurepro.results.model import Acceptance, Record, Step


class Verdict(StrEnum):
    SAFE = "safe"
    HARMFUL = "harmful"
    UNKNOWN = "unknown"


class Concern(Record):
    what: str
    reason: str


class Harm(Concern, from_attributes=True):
    step: str = ""
    """The step of the rehearsal after which it was first seen."""


class DrillFinding(Harm):
    rule: str = ""
    """Empty for an operation that ends worse than on the control."""
    operations: list[str] = []


class Origin(Record):
    """Where a stack came from."""

    name: str
    files: list[str] = []
    commit: str | None = None
    modified: bool = False
    """The files differ from that commit."""
    notes: list[str] = []
    """How it was read: where each add-on was found, and what was filled in."""


class ManifestChange(Record):
    what: str
    change: Literal["added", "changed", "pruned", "left in place"]
    fields: list[str] = []
    """Such as `spec.replicas: 4 → 3`."""


class Event(Record):
    step: str = ""
    text: str
    counts_as: Verdict = Verdict.SAFE


class WorkloadStory(Record):
    what: str
    events: list[Event]


class Drained(Record):
    what: str
    evictions: int
    starts_again: int
    """Pods that lose their work: those that were evicted, and those that their controller restarts with them."""


class Action(Record):
    what: str
    reason: str
    when: Literal["before", "after"] = "before"
    workloads: list[str] = []
    patch: str = ""
    command: str = ""


class Rollback(Record):
    outcome: Literal["works", "fails", "none"]
    reason: str


NOT_COMPARED = Concern(what="known bugs", reason="no scenarios ran, so they were not compared")
DRILLS, DRAINS = "drills", "drains"
_WHOLE = "the rehearsal"


class ChangedDefault(Record):
    addon: str
    setting: str
    before: Any = None
    after: Any = None
    touches_workloads: bool = False

    @property
    def change(self) -> str:
        return change_in_words(self.before, self.after)


def change_in_words(before: object, after: object) -> str:
    """Of two lists, only what one has and the other lacks."""
    if isinstance(before, list) and isinstance(after, list):
        sides = {"drops": (before, after), "adds": (after, before)}
        only = {verb: [each for each in one if each not in other] for verb, (one, other) in sides.items()}
        if parts := [f"{verb} {', '.join(map(_shown, items))}" for verb, items in only.items() if items]:
            return "; ".join(parts)
    return f"{_shown(before)} → {_shown(after)}"


def _shown(value: object) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False, default=str)


class Rehearsal(Record):
    format: Literal[1] = Field(default=1, alias="schema")
    stacks: list[dict[str, str]]
    """The versions that ran: FROM, each STEP, then TO."""
    origins: list[Origin] = []
    began: datetime | None = None
    backend: str = ""
    interrupted: bool = False
    failure: str | None = None
    """Why the upgrade itself failed."""
    restarted: list[str] = []
    deleted: list[str] = []
    rejected: list[Harm] = []
    stuck: list[Harm] = []
    regressed: list[DrillFinding] = []
    blocked: list[Harm] = []
    gained: list[str] = []
    lost: list[str] = []
    existing: list[DrillFinding] = []
    intended: list[str] = []
    drained: list[Drained] = []
    accepted: list[Acceptance] = []
    """The entries of TO's `accept` that cleared something."""
    cleared: list[Harm] = []
    """What they cleared, other than bugs."""
    actions: list[Action] = []
    rollback: Rollback | None = None
    """Null where the rehearsal did not get an answer."""
    workloads: list[WorkloadStory] = []
    changed_manifests: list[ManifestChange] = []
    changed_settings: list[ChangedDefault] = []
    """What the stacks themselves set differently."""
    changed_defaults: list[ChangedDefault] = []
    """What the running controllers say of their settings."""
    untested: list[Concern] = []
    inert: list[Concern] = []
    skipped: list[Concern] = []
    """The parts of the rehearsal that were left out on purpose."""
    warnings: list[str] = []
    """What did no harm on the day and may later."""
    watched: list[str] = []
    """The workloads that ran before the upgrade."""
    operations: dict[str, int] = {}
    """How often the drills did each."""
    nodes_drained: int = 0
    modelled: list[str] = []
    edits: list[str] = []
    limits: list[str] = []
    """What no rehearsal can show."""
    seconds: float = 0.0
    timeline: list[Step] = []
    evidence: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        if self.interrupted:
            return Verdict.UNKNOWN
        harm = (self.restarted, self.deleted, self.rejected, self.stuck, self.regressed, self.blocked, self.gained)
        if self.failure or any(harm):
            return Verdict.HARMFUL
        return Verdict.UNKNOWN if self.untested else Verdict.SAFE

    @property
    def is_unfinished(self) -> bool:
        return any(each.what == _WHOLE for each in self.untested)

    def ended_early(self, reason: str, *, interrupted: bool = False) -> "Rehearsal":
        """With this reason in place of any earlier one."""
        others = [each for each in self.untested if each.what != _WHOLE]
        untested = [Concern(what=_WHOLE, reason=reason), *others]
        return self.model_copy(update={"untested": untested, "interrupted": interrupted})

    @property
    def exit_code(self) -> Exit:
        return {Verdict.SAFE: Exit.OK, Verdict.HARMFUL: Exit.SURPRISE, Verdict.UNKNOWN: Exit.NO_ANSWER}[self.verdict]
