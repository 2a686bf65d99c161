"""A fix's changes, made to a copy in a way that can be undone."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from gpurepro.addons.registry import known_kinds
from gpurepro.causes.records import AddNodes, Change, Create, Delete, Patch, Subject
from gpurepro.causes.selectors import HOSTNAME
from gpurepro.cluster.redaction import secret_values
from gpurepro.diagnose.proving.carrying import CannotCarry, carried, patched
from gpurepro.model import Graph, Key, Kind
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import CLAIM, NODE, POD, STORAGE_CLASS, VOLUME
from gpurepro.objects import Obj, merge_patch, merged, name_of
from gpurepro.replay import Replay
from gpurepro.replay.deploying import Deployed, apply_all
from gpurepro.replay.loading import identity
from gpurepro.replay.settling import nudge
from gpurepro.stack import NodePool
from gpurepro.stack.captured import STATE

_FREE_TO_BIND = {"metadata": {"annotations": {STATE: None}}}


@dataclass(frozen=True)
class Original:
    """The cluster that was diagnosed, which the fixes speak of."""

    graph: Graph
    node_names: Mapping[str, str]
    """The copy's name for each."""


class Changes:
    def __init__(self, live: Replay, copy: Graph, original: Original) -> None:
        self._cluster, self._copy, self._original = live.cluster, copy, original
        self._manifests = {identity(obj): obj for obj in live.deployed.applied}
        self._undoing: list[Callable[[], object]] = []
        self.touched: list[Obj] = []
        """The objects that were there before, and were changed or deleted."""
        self.lasts = False
        """Something was deleted that cannot be made again."""
        self.provisions = False
        """It made a StorageClass, whose provisioner gpurepro then plays."""

    def make(self, change: Change) -> None:
        """Raises CannotCarry, or the API server's refusal."""
        match change:
            case Create():
                self._create(change.obj)
            case AddNodes():
                self._add_nodes(change)
            case Delete():
                self._delete(self._counterpart(change))
            case Patch():
                self._patch(change)

    def undo(self) -> None:
        """Of all but workloads and claims, which have a state of their own and have to be submitted again."""
        while self._undoing:
            self._undoing.pop()()

    def _create(self, obj: Obj) -> None:
        api = self._cluster.api
        if api.current(obj):
            raise CannotCarry(f"the copy has a stand-in for {Subject.of(obj)}, as the input does not prove it missing")
        self._undoing.append(functools.partial(api.delete, api.create(obj)))
        if obj["kind"] == STORAGE_CLASS.kind:
            self.provisions = True
            for claim in self._copy.of_kind(CLAIM):
                if word(claim, "spec", "storageClassName") == name_of(obj):
                    self.touched.append(api.patch(claim, _FREE_TO_BIND))
        elif obj["kind"] == VOLUME.kind:
            nudge(self._cluster, self._copy.of_kind(CLAIM))

    def _add_nodes(self, change: AddNodes) -> None:
        try:
            pools = [_pool_like(node, f"added-{len(self._undoing)}-{at}") for at, node in enumerate(change.nodes)]
        except ValidationError:
            raise CannotCarry("no node of the copy can have the labels and resources that the fix asks for") from None
        nodes = self._cluster.create_nodes(*pools)
        self._undoing.append(functools.partial(self._remove_nodes, nodes))
        self._cluster.await_nodes(nodes)

    def _remove_nodes(self, nodes: list[Obj]) -> None:
        """With their pods, which would otherwise outlive them by a minute."""
        for node in nodes:
            self._cluster.api.delete(node)
            for pod in self._cluster.api.list(POD, fields=f"spec.nodeName={name_of(node)}"):
                self._cluster.api.delete_at_once(pod)

    def _delete(self, target: Obj) -> None:
        self.touched.append(target)
        self._cluster.delete(target)
        self._restore_later(target)

    def _patch(self, change: Patch) -> None:
        target = self._counterpart(change)
        before = self._original.graph.get(_key(change)) or target
        after = patched(before, change)
        self._cluster.secrets |= secret_values([after])
        self.touched.append(target)
        hostnames = self._hostnames()
        if change.resubmit and (manifest := self._manifests.get(identity(target))):
            fixed = carried(before, after, manifest, hostnames)
            self._delete(target)
            self._cluster.apply(merged(fixed, _FREE_TO_BIND) if fixed["kind"] == CLAIM.kind else fixed)
            return
        fixed = carried(before, after, target, hostnames)
        patch = functools.partial(self._cluster.api.patch, target, subresource=change.subresource)
        patch(merge_patch(target, fixed))
        if not is_submitted_again(self._copy.root(target)):
            self._undoing.append(functools.partial(patch, merge_patch(fixed, target)))

    def _restore_later(self, target: Obj) -> None:
        if is_submitted_again(self._copy.root(target)):
            return
        if not (manifest := self._manifests.get(identity(target))):
            self.lasts = True
            return
        self._undoing.append(functools.partial(self._restore, manifest))

    def _restore(self, manifest: Obj) -> None:
        """A namesake that the fix made may differ in a field that cannot be changed."""
        self._cluster.delete(manifest)
        apply_all(self._cluster, [manifest], done := Deployed())
        self.lasts |= bool(done.refused)

    def _counterpart(self, change: Patch | Delete) -> Obj:
        """Nodes, and what controllers make, have other names on the copy."""
        key = _key(change)
        if key.kind == NODE.kind:
            found = self._copy.find(NODE, self._original.node_names.get(key.name, ""))
        elif not (found := self._copy.get(key)) and (made := self._original.graph.get(key)):
            owner = self._copy.get(Key.of(self._original.graph.root(made)))
            like = [each for each in self._copy.descendants(owner) if each["kind"] == key.kind] if owner else []
            found = next((each for each in like if _phase(each) == _phase(made)), None)
        if not found or not (current := self._cluster.api.current(found)):
            raise CannotCarry(f"the copy has no {change.target}")
        return current

    def _hostnames(self) -> dict[str, str]:
        label = "metadata", "labels", HOSTNAME
        pairs = (
            (self._original.graph.find(NODE, name), self._copy.find(NODE, copied))
            for name, copied in self._original.node_names.items()
        )
        return {word(node, *label): word(copy, *label) for node, copy in pairs if word(node, *label) and copy}


def is_submitted_again(obj: Obj) -> bool:
    return known_kinds().is_workload(obj) or obj["kind"] == CLAIM.kind


def _key(change: Patch | Delete) -> Key:
    target = change.target
    return Key(*Kind(change.api_version, target.kind).group_kind, target.namespace, target.name)


def _phase(obj: Obj) -> str:
    return word(obj, "status", "phase")


def _pool_like(node: Obj, name: str) -> NodePool:
    taints = [{key: word(each, key) for key in ("key", "value", "effect")} for each in items(node, "spec", "taints")]
    labels, resources = mapping(node, "metadata", "labels"), mapping(node, "status", "allocatable")
    return NodePool.model_validate({"name": name, "labels": labels, "taints": taints, "resources": resources})
