"""Kubernetes' own rules for a capture and every component's hooks, as one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from gpurepro.addons import registry
from gpurepro.capture import allowed
from gpurepro.capturing.hooks import CaptureHooks, Fields
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.pods import METADATA, TEMPLATE
from gpurepro.capturing.rules import FLAG, NAME, NUMBER, Rule, Sieve, each, inert
from gpurepro.dump import Dump
from gpurepro.errors import BadInput
from gpurepro.model import Kind, Path, paths_in
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, describe, dig

_GroupKind = tuple[str, str]
_FIELD = re.compile(r"[A-Za-z][-A-Za-z0-9]{0,62}", re.ASCII)
_SMALL = 1000


class Rulebook:
    def __init__(self) -> None:
        self.kinds = registry.known_kinds()
        given = registry.hooks("capture")
        self.by_name = {each.name: given.get(each.name, CaptureHooks()) for each in self.kinds.components}
        for name, hooks in self.by_name.items():
            if not isinstance(hooks, CaptureHooks):
                raise BadInput(f"the component {name} cannot be used: its `capture` is not a CaptureHooks")
        self.hooks: list[CaptureHooks] = list(self.by_name.values())
        self.surroundings = _joined(allowed.SURROUNDINGS, *(each.surroundings for each in self.hooks))
        self.dependencies = _joined(allowed.DEPENDENCIES, *(each.dependencies for each in self.hooks))
        self.records = {kind.group_kind for each in self.hooks for kind in each.records}
        self.annotations = {key: rule for each in self.hooks for key, rule in each.annotations.items()}
        self.fields = _joined(allowed.WORKLOADS, *(each.workloads for each in self.hooks))
        self.fields |= self.surroundings | self.dependencies

    def inventory_of(self, dump: Dump) -> Inventory:
        versions = {kind: version for each in self.hooks for kind, version in each.api_versions(dump).items()}
        return Inventory(dump, self.kinds, versions)

    def serving(self, obj: Obj) -> CaptureHooks | None:
        component = self.kinds.component_of(obj)
        return self.by_name[component.name] if component else None

    def allowed(self, obj: Obj, inventory: Inventory) -> Obj:
        """A copy that shares nothing with the dump. Every object of a capture comes through here."""
        fields = self.fields.get(group_kind_of(obj))
        rule = {**(_by_its_type(obj, inventory) if fields is None else fields), "metadata": METADATA}
        sieve = Sieve(self.annotations)
        kept = {key: obj[key] for key in ("apiVersion", "kind")}
        kept |= sieve.allowed(obj, rule | each("apiVersion kind", inert))
        inventory.notes.lost_fields(describe(kept), sieve.lost)
        return kept


def _joined(*tables: Mapping[Kind, Fields]) -> dict[_GroupKind, Fields]:
    return {kind.group_kind: fields for table in tables for kind, fields in table.items()}


def _by_its_type(workload: Obj, inventory: Inventory) -> Fields:
    """For a kind with no rule: what its `WorkloadType` points to, and the names, small numbers and switches beside."""
    known = inventory.kinds.workload_type(workload)
    assert known
    rules: dict[Path, Rule] = {known.suspend: FLAG} if known.suspend else {}
    rules |= {path: NUMBER for pattern in known.counts for path in paths_in(workload, pattern)}
    rules |= {each.path: TEMPLATE for each in known.pod_sets(workload, inventory.graph) if each.path}
    beside = {place: rule for path in rules for place, rule in _beside(workload, path)}
    fields: dict[str, Any] = {}
    for path, rule in (beside | rules).items():
        if all(isinstance(step, int) or _FIELD.fullmatch(step) for step in path):
            _insert(fields, path, rule)
    return fields


def _beside(workload: Obj, path: Path) -> Iterator[tuple[Path, Rule]]:
    for depth in range(1, len(path)):
        section = dig(workload, *path[:depth])
        for key, value in section.items() if isinstance(section, dict) else ():
            if key == "name" or (isinstance(value, int) and abs(value) < _SMALL):
                yield (*path[:depth], key), NAME if key == "name" else FLAG if isinstance(value, bool) else NUMBER


def _insert(container: Any, path: Path, rule: Rule) -> None:
    """A list's items share one rule."""
    step, rest = 0 if isinstance(path[0], int) else path[0], path[1:]
    if not rest:
        container[step] = rule
        return
    if not dig(container, step):
        container[step] = [{}] if isinstance(rest[0], int) else {}
    _insert(container[step], rest, rule)
