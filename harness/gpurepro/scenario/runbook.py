"""A scenario as a runbook, in Markdown that also reads well as plain text."""

import inspect
import textwrap

from gpurepro.scenario.declaration import Scenario
from gpurepro.scenario.remedies import Remedy
from gpurepro.stack import default_stack
from gpurepro.stack.settings import evaluated

_WIDTH = 110


def runbook(scenario: type[Scenario], *, level: int = 1) -> str:
    remedies = scenario.remedies()
    refuted = [f"Does not work: {each.name}. {each.why_not}" for each in remedies if not each.works]
    source = scenario.source
    sections = {
        "Status": _paragraph(scenario.not_yet_run and f"This scenario is not yet run: {scenario.not_yet_run}"),
        "Symptom": _paragraph(inspect.getdoc(scenario.symptom) if scenario.symptom.__doc__ else ""),
        "How to confirm it": "\n".join(f"    {command}" for command in scenario.confirm),
        "Cause": _paragraph(scenario.cause()),
        "Affected versions": _bullets(_affected(scenario)),
        "Fixes": _bullets([fix(scenario, each) for each in remedies if each.works]),
        "What the source gets wrong": _bullets([*refuted, *scenario.corrections]),
        "What is modelled": _bullets(list(scenario.modelled)),
        "To see it": f"    gpurepro up {scenario.id}" + _conditions(scenario),
        "Source": f"{source.title}: <{source.url}>" if source.url else source.title,
    }
    body = "".join(f"\n\n**{heading}**\n\n{text}" for heading, text in sections.items() if text)
    return f"{'#' * level} {scenario.id}\n\n{scenario.title()}.{body}\n"


def _affected(scenario: type[Scenario]) -> list[str]:
    origin = scenario.upgrade_from
    lead = f"Upgrades from {origin.component} {origin.affected.replace(',', ', ')} to " if origin else ""
    having = ", ".join(f"{name} {versions}" for name, versions in scenario.requires.items())
    anywhere = f"Any{having and ' with ' + having}: this is a misconfiguration, not a bug."
    return [f"{lead}{each}" for each in scenario.affected] or [anywhere]


def fix(scenario: type[Scenario], remedy: Remedy) -> str:
    notes = (
        f"{remedy.name}.",
        inspect.getdoc(getattr(scenario, remedy.method)) or "",
        "It prevents the failure, and cannot cure it." if remedy.kind == "prevention" else "",
        "" if remedy.documented else "(Not in the source.)",
    )
    return " ".join(filter(None, notes))


def _conditions(scenario: type[Scenario]) -> str:
    settings = {**scenario.pins, **evaluated(scenario.setup, default_stack())}
    listed = ", ".join(f"`{key}={value}`" for key, value in settings.items())
    return "\n\n" + _paragraph(f"It runs with {listed}.") if settings else ""


def _paragraph(text: str | None) -> str:
    return textwrap.fill(" ".join((text or "").split()), _WIDTH, break_on_hyphens=False, break_long_words=False)


def _bullets(items: list[str]) -> str:
    return "\n".join("- " + _paragraph(item).replace("\n", "\n  ") for item in items)
