"""From what a customer sent to a snapshot."""

from collections.abc import Iterable
from typing import Any

from gpurepro.causes.hooks import CauseHooks
from gpurepro.causes.snapshot import MessageReader, Snapshot
from gpurepro.dump import Dump, Found
from gpurepro.model import Graph, KnownKinds
from gpurepro.model.fields import items, word
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, dig, merged, uid_of

_FREE_TEXT = ("message", "expression", "data", "description")


def snapshot_from(dump: Dump, kinds: KnownKinds, hooks: Iterable[CauseHooks], read: MessageReader) -> Snapshot:
    # What the cluster returned comes last, so that it replaces a manifest of the same name.
    named = sorted((each for each in dump.objects if each.kind and each.name), key=_freshness)
    sources = [(_regular(each, kinds, is_pasted=each.partial or not dump.is_survey), each) for each in named]
    by_name_only = [
        known.new(name, namespace)
        for (kind, namespace), names in dump.names.items()
        if (known := kinds.named(kind))
        for name in names
    ]
    # A saved list can look whole and still have been filtered, so only a cluster's own answer proves an absence.
    listed = {*dump.listed, *(f"{kind} in {namespace}" for kind, namespace in dump.names)} if dump.origin else set()
    graph = Graph((*by_name_only, *(obj for obj, _ in sources)))
    return Snapshot(graph, kinds, hooks, read_message=read, events=dump.events, listed=listed, sources=sources)


def _freshness(found: Found) -> tuple[bool, bool]:
    return "status" in found.obj or bool(uid_of(found.obj)), not found.partial


def _regular(found: Found, kinds: KnownKinds, *, is_pasted: bool) -> Obj:
    """With what `kubectl describe` leaves out, and without a namespace that a tool gave to what has none."""
    obj, known = _with_version(_first_words(found.obj) if is_pasted else found.obj, kinds), kinds.named(found.kind)
    if is_pasted and (owners := items(obj, "metadata", "ownerReferences")):
        obj = merged(obj, {"metadata": {"ownerReferences": [_with_version(each, kinds) for each in owners]}})
    if found.partial and (available := dig(obj, "status", "availableReplicas")):
        obj = merged(obj, {"status": {"readyReplicas": dig(obj, "status", "readyReplicas", default=available)}})
    if known and not known.namespaced and found.namespace and group_kind_of(obj) == known.group_kind:
        obj = merged(obj, {"metadata": {"namespace": None}})
    return obj


def _with_version(obj: Obj, kinds: KnownKinds) -> Obj:
    if "apiVersion" in obj:
        return obj
    known = kinds.named(word(obj, "kind"))
    return obj | {"apiVersion": known.api_version if known else ""}


def _first_words(value: Any) -> Any:
    """Names, labels and amounts are printed, and are single words. What a person typed after one may be a secret."""
    if isinstance(value, dict):
        return {key: inner if key in _FREE_TEXT else _first_words(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_first_words, value))
    return "".join(value.split(maxsplit=1)[:1]) if isinstance(value, str) else value
