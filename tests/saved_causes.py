"""The objects of a cluster that `breakages.py` broke, and causes found in any part of them."""

import functools
from dataclasses import replace
from pathlib import Path

from gpurepro.addons.registry import known_kinds
from gpurepro.addons.snapshots import snapshot_of_dump
from gpurepro.causes.explaining import explain
from gpurepro.objects import merged
from reading import read_dump

SAVED = Path(__file__).parent / "causes/saved"


@functools.cache
def saved(name="broken"):
    return read_dump([SAVED / f"{name}.json.gz"])


def as_live(dump):
    """As it was read from its cluster, in which no Secret was named."""
    return replace(dump, origin="a cluster", listed=frozenset(each.kind for each in known_kinds().kinds))


def part(*namespaces, without=(), of="broken"):
    """Those namespaces, their ClusterQueues and all else that has none. `without` holds kinds, or (kind, name)."""
    dump = saved(of)

    def is_kept(kind, namespace, name):
        if kind == "ClusterQueue":
            namespace = name.rpartition("-")[0]
        return (
            (not namespaces or namespace in ("", *namespaces)) and kind not in without and (kind, name) not in without
        )

    objects = tuple(each for each in dump.objects if is_kept(each.kind, each.namespace, each.name))
    events = tuple(each for each in dump.events if is_kept("Event", each.namespace, ""))
    return replace(dump, objects=objects, events=events, listed=dump.listed - set(without))


def changed(dump, kind, name, changes):
    """With a merge patch on each object of that kind whose name begins so."""
    objects = tuple(
        replace(each, obj=merged(each.obj, changes)) if each.kind == kind and each.name.startswith(name) else each
        for each in dump.objects
    )
    return replace(dump, objects=objects)


def causes_in(dump):
    return {(each.subject.namespace, each.subject.name): each for each in explain(snapshot_of_dump(dump))}
