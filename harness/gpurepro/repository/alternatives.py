"""Putting a folder's roots together, unless they are alternatives."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from gpurepro.addons.registry import known_kinds
from gpurepro.errors import BadInput
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import CONFIG_MAP, SECRET, group_kind_of
from gpurepro.objects import Obj, describe, merged, name_of, namespace_of
from gpurepro.repository.addons import Addon
from gpurepro.repository.rendering import Found
from gpurepro.repository.tree import Tree

_MOST_SHOWN = 25
Thing = TypeVar("Thing")


def identity(obj: Obj) -> Hashable:
    return group_kind_of(obj), namespace_of(obj) or "default", name_of(obj) or id(obj)


def combined(
    tree: Tree, folder: Path, parts: dict[Path, tuple[list[Addon], list[Found]]]
) -> tuple[list[Addon], list[Found]]:
    """`parts` are by root. Raises BadInput if two say different things of one add-on or object."""
    addons = _grouped(
        ((root, each) for root, (own, _) in parts.items() for each in own), lambda each: each.install.addon
    )
    objects = _grouped(
        ((root, each) for root, (_, own) in parts.items() for each in own), lambda each: identity(each.obj)
    )
    clashes = [
        (group[0][1].install.addon, [(root, each.install.file) for root, each in group])
        for group in addons
        if len(group) > 1 and len({each.digest for _, each in group}) > 1
    ]
    clashes += [
        (describe(group[0][1].obj), [(root, each.file) for root, each in group])
        for group in objects
        if not (_agree([each.obj for _, each in group]) or _is_harmless(group))
    ]
    if clashes:
        raise BadInput(_explained(tree, folder, clashes))
    return [group[0][1] for group in addons], [_as_one([each for _, each in group]) for group in objects]


def _grouped(things: Iterable[tuple[Path, Thing]], key: Callable[[Thing], Hashable]) -> list[list[tuple[Path, Thing]]]:
    groups: dict[Hashable, list[tuple[Path, Thing]]] = {}
    for root, thing in things:
        groups.setdefault(key(thing), []).append((root, thing))
    return list(groups.values())


def _agree(objects: Sequence[Obj]) -> bool:
    """Many parts of one platform may each declare a namespace, with labels of their own."""
    if objects[0]["kind"] != "Namespace":
        return all(_body(obj) == _body(objects[0]) for obj in objects[1:])
    labels = {(key, str(value)) for obj in objects for key, value in mapping(obj, "metadata", "labels").items()}
    return len(labels) == len(dict(labels))


def _is_harmless(group: list[tuple[Path, Found]]) -> bool:
    """One platform has two of something that nothing here acts on, such as a dashboard."""
    acted_on = {kind.group_kind for kind in known_kinds().kinds} - {CONFIG_MAP.group_kind, SECRET.group_kind}
    return len({root for root, _ in group}) == 1 and group_kind_of(group[0][1].obj) not in acted_on


def _body(obj: Obj) -> Obj:
    return merged(obj, {"metadata": {"namespace": None}})


def _as_one(same: Sequence[Found]) -> Found:
    first = same[0]
    for each in same[1:] if first.obj["kind"] == "Namespace" else ():
        first = replace(first, obj=merged(first.obj, each.obj))
    return first


def _explained(tree: Tree, folder: Path, clashes: list[tuple[str, list[tuple[Path, str]]]]) -> str:
    what, places = next((each for each in clashes if len({root for root, _ in each[1]}) > 1), clashes[0])
    if len(roots := list(dict.fromkeys(root for root, _ in places))) == 1:
        files = " and ".join(dict.fromkeys(file for _, file in places))
        return f"is not one platform: it deploys {what} in two ways, from {files}. Name a folder that deploys it once"
    rivals = [{root for root, _ in each} for _, each in clashes]
    choices = {_widest_alone(root, folder, rivals) for each in rivals for root in each}
    names = sorted(map(tree.name, choices))
    more = [f"and {len(names) - _MOST_SHOWN} more"] if len(names) > _MOST_SHOWN else []
    advice = "Name one of these" + (
        "" if all(map(Path.is_dir, choices)) else " (a file, in a stack file's `manifests`)"
    )
    both = " and ".join(map(tree.name, roots[:2]))
    lead = f"holds alternatives, not one platform: {both} each have their own {what}. {advice}:"
    return "\n  ".join([lead, *names[:_MOST_SHOWN], *more])


def _widest_alone(root: Path, folder: Path, rivals: list[set[Path]]) -> Path:
    """The widest folder around a root in which no two roots clash."""
    for around in reversed(root.parents):
        if around.is_relative_to(folder) and all(
            sum(each.is_relative_to(around) for each in roots) < 2 for roots in rivals
        ):
            return around
    return root
