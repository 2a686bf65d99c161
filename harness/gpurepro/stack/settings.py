"""Changes to a stack by dotted key: the language of `--set`, and of a scenario's pins and set-up."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gpurepro.errors import BadInput
from gpurepro.objects import dig, merged
from gpurepro.stack.addon_names import refusal
from gpurepro.stack.files import build_stack
from gpurepro.stack.model import KUBERNETES, Stack
from gpurepro.stack.values import MAX_SETTING_DEPTH
from gpurepro.yamlfile import keeping_spelling, parse_typed

Settings = Mapping[str, Any]
"""Such as `{"kubernetes": "1.37", "kubernetes.featureGates.GenericWorkload": True}`."""


def component_of(key: str) -> str:
    return key.partition(".")[0]


def parse_settings(assignments: Iterable[str], addons: Collection[str], flag: str = "--set") -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, _, value = (part.strip() for part in assignment.partition("="))
        key = key.removeprefix("addons.")
        origin = f"{flag} {key[:200]}"  # without the value, which may be a credential
        if not key or not value:
            raise BadInput(f"{origin}: expected COMPONENT=VERSION or COMPONENT.KEY=VALUE")
        if key.count(".") > MAX_SETTING_DEPTH:
            raise BadInput(f"{origin}: nested deeper than the limit of {MAX_SETTING_DEPTH} levels")
        component = component_of(key)
        if component != KUBERNETES and component not in addons:
            raise BadInput(f"{origin}: {refusal('component', component, addons, KUBERNETES)}")
        if key in (component, f"{component}.version"):
            settings[component] = value
        else:
            settings[key] = _value(value, origin)
    return settings


def _value(text: str, origin: str) -> Any:
    """Only what begins like a list, a mapping or a quotation is YAML. Else `#`, `&` and `!` would eat a text."""
    if not re.match(r"""[\[{"'\u2018\u201c]|- |[-\w./]+:\s""", text):
        return keeping_spelling(text)
    documents = parse_typed(text, origin).documents
    if len(documents) != 1:
        raise BadInput(f"{origin}: holds {len(documents)} documents, not one")
    return documents[0][0]


def with_settings(stack: Stack, settings: Settings, origin: str = "--set") -> Stack:
    data = stack.as_data()
    for key, value in evaluated(settings, stack).items():
        path = path_of(key)
        # Unsetting what is not there would leave empty sections, and a controller may refuse one beside a flag.
        if value is not None or path[2:3] != ["config"] or dig(data, *path) is not None:
            data = merged(data, *as_stack_data({key: value}))
    return build_stack(data, origin, Path.cwd(), None)


def as_stack_data(settings: Settings) -> Iterator[dict[str, Any]]:
    """Each setting as the part of a stack file that would say it."""
    for key, change in settings.items():
        for step in reversed(path_of(key)):
            change = {step: change}
        yield change


def evaluated(settings: Settings, stack: Stack) -> Settings:
    """A value may be a function of the stack, for a setting that releases spell differently."""
    return {key: value(stack) if callable(value) else value for key, value in settings.items()}


def path_of(key: str) -> list[str]:
    component, *rest = key.split(".")
    if rest[:1] == ["runtimeConfig"] and rest[1:]:
        rest = [rest[0], ".".join(rest[1:])]  # API groups have dots of their own
    return [*([] if component == KUBERNETES else ["addons"]), component, *(rest or ["version"])]
