"""Causes as JSON, and as text in which workloads that wait for one thing are told once."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpurepro.causes.records import Explanation, Fact
from gpurepro.causes.wording import listed

_MOST_TOLD = 50
_MOST_EVIDENCE = 3
_LABEL_WIDTH, _WIDTH = 11, 110
_WHOLE_WORDS: dict[str, Any] = {"break_on_hyphens": False, "break_long_words": False}


@dataclass(frozen=True)
class Group:
    """Workloads with one cause and one blocker."""

    members: Sequence[Explanation]

    @cached_property
    def example(self) -> Explanation:
        """The one whose sums are shown: one whose fix failed on a copy, or was proved there, or else the first."""
        return min(self.members, key=lambda each: (False, True, None).index(each.proved))

    @property
    def heading(self) -> str:
        """`Job team-d/train is Pending`."""
        states = {each.state for each in self.members}
        state = (len(states) == 1 and states.pop()) or "stuck"
        if len(self.members) == 1:
            return f"{self.example.subject} is {state}"
        return f"{len(self.members):,} workloads are {state}"

    @property
    def lines(self) -> list[Fact]:
        """Who they are, and the sums."""
        if len(self.members) == 1:
            return list(self.example.facts)
        names = Fact("they are", listed((each.subject for each in self.members[:4]), len(self.members)))
        is_alike = all(each.facts == self.example.facts for each in self.members)
        return [names, *([] if is_alike else [Fact("such as", str(self.example.subject))]), *self.example.facts]


def grouped(causes: Sequence[Explanation]) -> list[Group]:
    groups: dict[object, list[Explanation]] = {}
    for each in causes:
        common = each.where or each.shared or each.subject
        groups.setdefault((each.cause, each.confidence, each.summary, common), []).append(each)
    return list(map(Group, groups.values()))


def cause_as_json(found: Explanation) -> dict[str, Any]:
    return {
        "kind": found.subject.kind or None,
        "namespace": found.subject.namespace or None,
        "name": found.subject.name or None,
        "cause": str(found.cause),
        "confidence": str(found.confidence),
        "summary": found.summary,
        "facts": [f"{each.label}: {each.text}" for each in found.facts],
        "blockers": list(map(str, found.blockers)),
        "evidence": list(found.evidence),
        "fixes": [each.text for each in found.fixes],
        "ask": found.ask or None,
        "proved": found.proved,
        "proof": found.proof or None,
    }


def causes_as_text(causes: Sequence[Explanation]) -> list[str]:
    groups = grouped(causes)
    rest = sum(len(each.members) for each in groups[_MOST_TOLD:])
    return [*map(_as_text, groups[:_MOST_TOLD]), *([f"And {rest:,} more, which --json lists."] if rest else [])]


def _as_text(group: Group) -> str:
    found = group.example
    fixes = [Fact("or" if at else "fix", each.text) for at, each in enumerate(found.fixes)]
    evidence = [Fact("" if at else "evidence", each) for at, each in enumerate(found.evidence[:_MOST_EVIDENCE])]
    proof = [Fact("", found.proof)] if found.proof else []
    lines = [
        f"{group.heading}: {found.cause} ({found.confidence})",
        textwrap.fill(found.summary, _WIDTH, initial_indent="  ", subsequent_indent="  ", **_WHOLE_WORDS),
        *map(_row, (*group.lines, *fixes[:1], *proof, *fixes[1:], *evidence)),
        *([f"  {'to be sure':<{_LABEL_WIDTH}}{found.ask}"] if found.ask else []),
    ]
    return "\n".join(lines)


def _row(fact: Fact) -> str:
    label = f"  {fact.label:<{_LABEL_WIDTH - 1}} "
    return textwrap.fill(fact.text, _WIDTH, initial_indent=label, subsequent_indent=" " * len(label), **_WHOLE_WORDS)
