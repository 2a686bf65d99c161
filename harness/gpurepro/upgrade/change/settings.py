"""The add-ons' settings, as the stacks give them."""

from collections.abc import Iterator, Sequence
from pathlib import Path as File
from typing import Any

import yaml

from gpurepro.addons.registry import installer_of
from gpurepro.artifacts import Artifacts
from gpurepro.cluster.redaction import shown_setting
from gpurepro.cluster.redaction.settings import embedded
from gpurepro.errors import CommandFailed
from gpurepro.install.controller import Controller
from gpurepro.install.values import ignored_values
from gpurepro.model import Path
from gpurepro.model.copies import with_values
from gpurepro.objects import Obj, dig, merged
from gpurepro.results.folder import CAPTURED_STACK, ResultsFolder
from gpurepro.results.rehearsal import Action, ChangedDefault
from gpurepro.stack import KUBERNETES, AddonSpec, Stack
from gpurepro.upgrade.change.controllers import hidden_by_edits
from gpurepro.upgrade.change.differences import differences, dotted
from gpurepro.upgrade.findings import Finding


def changed_settings(before: Stack, after: Stack) -> list[ChangedDefault]:
    sides = [
        {KUBERNETES: stack.kubernetes.model_dump(by_alias=True, exclude={"version"})}
        | {name: _given(spec) for name, spec in stack.addons.items()}
        for stack in (before, after)
    ]
    return [
        ChangedDefault(addon=str(name), setting=dotted(tuple(path)), before=_shown(path, was), after=_shown(path, now))
        for (name, *path), was, now in differences(sides[0], sides[1])
    ]


def written_in(spec: AddonSpec) -> list[Obj]:
    return list(filter(None, _given(spec).values()))


def hidden_settings(
    before: Stack, after: Stack, artifacts: Artifacts, nodes: Sequence[Obj] | None
) -> Iterator[Finding]:
    for name, installer in _controllers(after).items():
        was, now = before.addons.get(name), after.addons[name]
        if was != now and (now.helm or now.manifests):
            old, new = (_deployment(installer, spec, artifacts) for spec in (was or _as_shipped(now), now))
            yield from hidden_by_edits(installer, old, new, nodes) if old and new else ()


def values_ignored(stack: Stack, artifacts: Artifacts) -> Iterator[Action]:
    for name, installer in _controllers(stack).items():
        try:
            ignored = ignored_values(installer, stack.addons[name], artifacts)
        except CommandFailed:  # the upgrade will fail too, and say why
            continue
        if ignored:
            yield Action(
                what=f"Move or delete the values that {name}'s chart ignores: {', '.join(map(dotted, ignored))}",
                reason=f"The chart of {stack.version(name)} renders the same without them, so they set nothing.",
                patch=yaml.safe_dump(_nulls(ignored), sort_keys=False),
            )


def moved_with_release(first: Stack, stack: Stack, artifacts: Artifacts, scratch: File) -> tuple[Stack, list[str]]:
    """In a captured configuration, what equals FROM's shipped value was no choice of the user's."""
    addons, notes = dict(stack.addons), []
    for name, installer in _controllers(stack).items():
        was, now = first.addons.get(name), stack.addons[name]
        if not (was and was.version != now.version and is_captured(was.config_file) and now.config_file):
            continue
        captured, own = _configuration(was), _configuration(now)
        old, new = (_shipped(installer, spec, artifacts) for spec in (was, now))
        moving = {
            path: after
            for path, before, after in differences(old, new)
            if path != ("apiVersion",) and _is_same(dig(captured, *path), before) and _is_same(dig(own, *path), before)
        }
        if moving and old and new:
            file = scratch / f"{name}-{now.version}.yaml"
            file.write_text(yaml.safe_dump(with_values(own, moving)))
            addons[name] = now.model_copy(update={"config_file": file})
            moved = ", ".join(map(dotted, moving))
            notes.append(f"{name}'s captured configuration had {moved} as shipped, so they move with {now.version}")
    return stack.model_copy(update={"addons": addons}), notes


def is_captured(file: File | None) -> bool:
    return file is not None and {CAPTURED_STACK, file.name} <= ResultsFolder(file.parent).written()


def _controllers(stack: Stack) -> dict[str, Controller]:
    return {name: each for name in stack.addons if isinstance(each := installer_of(name), Controller)}


def _given(spec: AddonSpec) -> Obj:
    return {
        "values": _opened(spec.helm and spec.helm.values),
        "configFile": _configuration(spec),
        "config": spec.config,
    }


def _opened(value: Any) -> Any:
    """A chart may take a whole configuration as one text."""
    if isinstance(value, dict):
        return {key: _opened(inner) for key, inner in value.items()}
    return (isinstance(value, str) and embedded(value)) or value


def _configuration(spec: AddonSpec) -> Obj:
    return dict(spec.config_documents()[0]) if spec.config_file else {}


def _shown(path: Sequence[str | int], value: Any) -> Any:
    return shown_setting(".".join(step for step in path if isinstance(step, str)), value)


def _as_shipped(spec: AddonSpec) -> AddonSpec:
    return AddonSpec.model_validate({"version": spec.version} | ({"helm": {}} if spec.helm else {}))


def _deployment(installer: Controller, spec: AddonSpec, artifacts: Artifacts) -> Obj | None:
    try:
        found = installer.layout.deployment_in(installer.rendered(spec, artifacts))
    except CommandFailed:  # the upgrade will fail too, and say why
        return None
    return found and merged({"metadata": {"namespace": installer.namespace(spec)}}, found)


def _shipped(installer: Controller, spec: AddonSpec, artifacts: Artifacts) -> Obj:
    layout = installer.layout
    config = next(filter(layout.is_config, installer.rendered(_as_shipped(spec), artifacts)), None)
    return dict(yaml.safe_load(config["data"][layout.config_key]) or {}) if config else {}


def _is_same(one: Any, other: Any) -> bool:
    both_lists = isinstance(one, list) and isinstance(other, list)
    return sorted(map(str, one)) == sorted(map(str, other)) if both_lists else bool(one == other)


def _nulls(paths: list[Path]) -> Obj:
    patch: Obj = {}
    for *parents, last in paths:
        section = patch
        for step in parents:
            section = section.setdefault(str(step), {})
        section[str(last)] = None
    return patch
