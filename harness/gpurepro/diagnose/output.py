"""A diagnosis as text for a person, and as JSON."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from gpurepro.causes.wording import counted, listed
from gpurepro.diagnose.cause_forms import cause_as_json, causes_as_text
from gpurepro.diagnose.findings import Diagnosis, Finding
from gpurepro.dump import Dump
from gpurepro.scenario.declaration import Scenario
from gpurepro.scenario.runbook import fix
from gpurepro.signs import Basis

_CONFIDENCE = {Basis.SHOWN: "certain", Basis.QUOTED: "likely", Basis.TOLD: "possible"}
_WIDTH = 110
_MOST_UNREAD = 10


def as_json(diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        "schema": 1,
        "causes": list(map(cause_as_json, diagnosis.causes)),
        "unexplained": list(map(str, diagnosis.unexplained)),
        "findings": [
            {
                "id": each.scenario.id,
                "title": each.scenario.title(),
                "confidence": _CONFIDENCE[each.basis],
                "evidence": list(map(str, each.evidence)),
                "fixes": _fixes(each.scenario),
                "command": each.command,
            }
            for each in diagnosis.findings
        ],
        "versions": {name: str(found.version) for name, found in diagnosis.versions.items()},
        "guessed_versions": [name for name, found in diagnosis.versions.items() if found.guess],
        "set_aside": [
            {"id": each.scenario.id, "reason": each.reason, "evidence": list(map(str, each.evidence))}
            for each in diagnosis.set_aside
        ],
        "not_checked": [{"what": gap.what, "ask": gap.ask} for gap in diagnosis.gaps],
        "unread": list(map(str, diagnosis.unread)),
    }


def as_text(diagnosis: Diagnosis) -> str:
    versions = [
        f"{name} {found.version}{f', upgraded from {found.previous}' if found.previous else ''}"
        f" ({'a guess, from ' if found.guess else ''}{found.evidence.place})"
        for name, found in diagnosis.versions.items()
    ]
    asks = defaultdict(list)
    for gap in diagnosis.gaps:
        asks[gap.ask].append(gap.what)
    unread = list(map(str, diagnosis.unread))
    if len(unread) > _MOST_UNREAD:
        unread[_MOST_UNREAD:] = [f"and {len(unread) - _MOST_UNREAD} more, which --json lists"]
    parts = [
        *causes_as_text(diagnosis.causes),
        *map(_finding, diagnosis.findings),
        ""
        if diagnosis.causes or diagnosis.findings
        else f"No cause or known failure was found.\n{what_was_read(diagnosis.dump)}",
        _section("Waiting, for no reason that this input shows", [listed(diagnosis.unexplained)]),
        _section("Set aside", [f"{each.scenario.id}: {each.reason}" for each in diagnosis.set_aside]),
        _section("Versions", versions),
        _section("Not checked; ask for", [f"{ask}  # {', '.join(what)}" for ask, what in asks.items()]),
        _section("Not read", unread),
    ]
    return "\n\n".join(filter(None, parts))


def what_was_read(dump: Dump) -> str:
    kinds = Counter(each.kind or "fragment" for each in dump.objects)
    sizes = {"event": dump.events, "table": dump.tables, "log line": dump.logs, "paragraph": dump.text}
    parts = [counted(len(each), noun) for noun, each in sizes.items() if each]
    if kinds:
        most = listed(f"{count:,} {kind}" for kind, count in kinds.most_common())
        parts.insert(0, f"{counted(len(dump.objects), 'object')} ({most})")
    return f"Read {', '.join(parts) or 'nothing'}."


def _finding(finding: Finding) -> str:
    scenario = finding.scenario
    refuted = [f"Does not work: {each.name}. {each.why_not}" for each in scenario.remedies() if not each.works]
    sections = (
        _section("Evidence", map(str, finding.evidence)),
        _section("Cause", [_wrapped(scenario.cause(), "")] if scenario.cause() else []),
        _section("Fix", [_wrapped(each, "- ") for each in (*_fixes(scenario), *refuted)]),
        _section("To see it" + (" (not yet run)" if scenario.not_yet_run else ""), [finding.command]),
    )
    body = textwrap.indent("\n".join(filter(None, sections)), "  ")
    return f"{scenario.id} ({_CONFIDENCE[finding.basis]}): {scenario.title()}\n{body}"


def _fixes(scenario: type[Scenario]) -> list[str]:
    return [" ".join(fix(scenario, each).split()) for each in scenario.remedies() if each.works]


def _wrapped(text: str, bullet: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet), break_on_hyphens=False
    )


def _section(heading: str, lines: Iterable[str]) -> str:
    body = textwrap.indent("\n".join(lines), "  ")
    return body and f"{heading}:\n{body}"
