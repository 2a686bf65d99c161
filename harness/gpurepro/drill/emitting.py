"""Writing a finding as a scenario that needs nothing but the files beside it."""

import dataclasses
import json
import textwrap
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

import yaml

from gpurepro.cluster.redaction import REDACTED, redacted, shown_setting
from gpurepro.drill.earning import Case
from gpurepro.drill.scenario import MANIFESTS, Broken, Unlike
from gpurepro.drill.sharing import shareable
from gpurepro.experiment import Act
from gpurepro.objects import Obj
from gpurepro.stack import KUBERNETES, Stack
from gpurepro.text import printable

_WIDTH = 112
_STRIPPED = "it came only with the whole manifests, and those here lack whatever could be a credential"


@dataclass(frozen=True)
class Emitted:
    id: str
    title: str
    seen: str
    should: str
    watched: Broken | Unlike


def scenario_files(
    emitted: Emitted, stack: Stack, case: Case, objects: list[Obj], acts: Sequence[Act], seed: int, secrets: Set[str]
) -> dict[str, str]:
    files = {MANIFESTS: yaml.safe_dump_all(shareable(objects), sort_keys=False)}
    setup = {key: _literal(value) for key, value in _settings(stack)}
    for name, spec in stack.addons.items():
        if spec.config_file:
            [config] = spec.config_documents()
            files[f"{name}-config.yaml"] = yaml.safe_dump(_shown(config), sort_keys=False)
            setup[f"{name}.configFile"] = f'str(Path(__file__).with_name("{name}-config.yaml"))'
    pools = [pool.model_dump(mode="json", by_alias=True, exclude_defaults=True) for pool in stack.nodes or ()]
    attributes = {
        "id": _literal(emitted.id),
        "source": f"Page({_literal(f'Found by gpurepro drill, with seed {seed}')})",
        "needs": _tuple(f"component({_literal(name)})" for name in stack.addons),
        "pins": _literal(stack.versions),
        "setup": _block("{}", [f"{_literal(key)}: {value}" for key, value in setup.items()]) if setup else "",
        "nodes": _tuple(f"NodePool.model_validate({_literal(pool)})" for pool in pools),
        "real_node": "True" if stack.real_node else "",
        "real_gpus": _literal(stack.as_data()["realNode"]) if stack.real_node else "",
        "not_yet_run": "" if case.is_shareable else _literal(_STRIPPED),
        "steps": _tuple(map(_call, case.steps)),
        "watched": _call(emitted.watched),
    }
    told = [f"{number}. {act.step}: {act.detail or act.outcome}" for number, act in enumerate(acts, 1)]
    paragraphs = [f"Apply {MANIFESTS}{', then:' if told else '.'}", *told, f"Seen: {emitted.seen}.", emitted.should]
    lines = [line for each in paragraphs for line in textwrap.wrap(_prose(redacted(each, secrets)), _WIDTH)]
    body = "".join(f"    {name} = {value}\n" for name, value in attributes.items() if value)
    drill_names = ["DrillScenario", type(emitted.watched).__name__, *["Step"] * bool(case.steps)]
    files["scenario.py"] = (
        "from pathlib import Path\n\n" * ("Path(__file__)" in body)
        + f"from gpurepro.drill import {', '.join(sorted(drill_names) + ['component'] * bool(stack.addons))}\n"
        + f"from gpurepro.scenario import {'NodePool, ' * bool(pools)}Page\n\n\n"
        + f'class Found(DrillScenario):\n    """{_prose(emitted.title)}.\n\n'
        + "".join(f"    {line}\n" for line in lines)
        + f'    """\n\n{body}'
    )
    return files


def _settings(stack: Stack) -> Iterator[tuple[str, Any]]:
    """In the language of `--set`, all but the versions."""
    data = stack.as_data()
    for name, spec in {KUBERNETES: data[KUBERNETES], **data.get("addons", {})}.items():
        for key, value in spec.items():
            if key in ("config", "helm"):
                yield f"{name}.{key}", _shown(value)
            elif key not in ("version", "configFile"):
                yield f"{name}.{key}", value


def _shown(settings: Any) -> Any:
    """A setting that could be a credential is left out, and so has its default."""

    def kept(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: kept(inner) for key, inner in value.items() if inner != REDACTED}
        return [kept(each) for each in value if each != REDACTED] if isinstance(value, list) else value

    return kept(shown_setting("", settings))


def _call(value: Any) -> str:
    """A dataclass as it would be written."""
    fields = [(each, getattr(value, each.name)) for each in dataclasses.fields(value)]
    given = [
        _literal(held) if each.default is dataclasses.MISSING else f"{each.name}={_literal(held)}"
        for each, held in fields
        if held != each.default
    ]
    return f"{type(value).__name__}({', '.join(given)})"


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(value) if isinstance(value, str) and value.isascii() else repr(value)


def _tuple(items: Iterator[str]) -> str:
    return _block("()", list(items))


def _block(brackets: str, items: list[str]) -> str:
    return brackets[0] + "".join(f"\n        {each}," for each in items) + f"\n    {brackets[1]}" if items else ""


def _prose(text: str) -> str:
    """For a docstring, which a user's text must not be able to end."""
    return " ".join(printable(text).split()).replace("\\", "/").replace('"', "'")
