"""The shape of upgrade.json."""

import json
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


NOT_COMPARED = Concern(what="known bugs", reason="no scenarios ran, so they were not compared")
_WHOLE = "the rehearsal"


class ChangedDefault(Record):
    addon: str
    setting: str
    before: Any = None
    after: Any = None

    @property
    def change(self) -> str:
        """Of two lists, only what one has and the other lacks."""
        if isinstance(self.before, list) and isinstance(self.after, list):
            sides = {"drops": (self.before, self.after), "adds": (self.after, self.before)}
            only = {verb: [each for each in one if each not in other] for verb, (one, other) in sides.items()}
            if parts := [f"{verb} {', '.join(map(_shown, items))}" for verb, items in only.items() if items]:
                return "; ".join(parts)
        return f"{_shown(self.before)} → {_shown(self.after)}"


def _shown(value: object) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False, default=str)


class Rehearsal(Record):
    format: Literal[1] = Field(default=1, alias="schema")
    stacks: list[dict[str, str]]
    """The versions that ran: FROM, each STEP, then TO."""
    backend: str = ""
    failure: str | None = None
    """Why the upgrade itself failed."""
    restarted: list[str] = []
    deleted: list[str] = []
    rejected: list[Concern] = []
    stuck: list[Concern] = []
    gained: list[str] = []
    lost: list[str] = []
    accepted: list[Acceptance] = []
    """Bugs that would be in `gained`, but for TO's `accept`."""
    changed_defaults: list[ChangedDefault] = []
    untested: list[Concern] = []
    skipped: list[Concern] = []
    """The parts of the rehearsal that were left out on purpose."""
    warnings: list[str] = []
    """What did no harm on the day and may later, such as a stale CRD."""
    watched: list[str] = []
    """The workloads that ran before the upgrade."""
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
        if self.failure or self.restarted or self.deleted or self.rejected or self.stuck or self.gained:
            return Verdict.HARMFUL
        return Verdict.UNKNOWN if self.untested else Verdict.SAFE

    @property
    def is_unfinished(self) -> bool:
        return any(each.what == _WHOLE for each in self.untested)

    def ended_early(self, reason: str) -> "Rehearsal":
        """With this reason in place of any earlier one."""
        others = [each for each in self.untested if each.what != _WHOLE]
        return self.model_copy(update={"untested": [Concern(what=_WHOLE, reason=reason), *others]})

    @property
    def exit_code(self) -> Exit:
        return {Verdict.SAFE: Exit.OK, Verdict.HARMFUL: Exit.SURPRISE, Verdict.UNKNOWN: Exit.NO_ANSWER}[self.verdict]
