"""From a folder to all that it deploys. A part that another part uses, as an overlay does its base, is no root."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpurepro.errors import BadInput
from gpurepro.model.fields import items, word
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import describe, name_of, namespace_of
from gpurepro.repository import argocd, flux, kustomize
from gpurepro.repository.charts import CHART, Release, local_chart
from gpurepro.repository.files import read_file, text_of
from gpurepro.repository.folders import is_chart, parts_of
from gpurepro.repository.relevance import weight_of_mention
from gpurepro.repository.rendering import Found, Reader, Rendering, Unread, Weight, digest_of, not_read
from gpurepro.repository.tree import kustomization_in
from gpurepro.repository.values import read_values
from gpurepro.repository.variables import how_to_fill, unfilled

_Follow = Callable[[Reader, Found, Sequence[Found]], Rendering]
# Objects that point at more to read.
_POINTERS: dict[tuple[str, str], _Follow] = {
    flux.KUSTOMIZATION: flux.read_kustomization,
    flux.RESOURCE_SET: flux.read_resource_set,
    argocd.APPLICATION: argocd.read_application,
    argocd.APPLICATION_SET: argocd.read_application_set,
}
# These come last, as their sources and values may be anywhere.
_WITH_RELEASES = _POINTERS | {flux.HELM_RELEASE: flux.read_helm_release}
_MOST_POINTERS = 5000
_TOP_KEY = re.compile(r"^([\w.-]+):", re.MULTILINE)


@dataclass
class Root:
    path: Path
    rendering: Rendering = field(default_factory=Rendering)
    error: BadInput | None = None
    """Raised only if it stays a root: a base need not render alone."""
    deploys_itself: bool = False
    """Then its tool's rendering is the true one, and has taken the place of all that was read before."""
    followed: set[str] = field(default_factory=set)


def roots_of(reader: Reader, folder: Path) -> list[Root]:
    parts = sorted(parts_of(reader.tree, folder), key=lambda part: (is_chart(part), part.is_dir(), len(part.parts)))
    loose = {part: _read(reader, part) for part in parts if part.is_file()}
    roots: list[Root] = []
    used: set[Path] = set()

    def follow(root: Root, pointers: dict[tuple[str, str], _Follow], *, patient: bool = False) -> None:
        try:
            _follow(reader, root, pointers, [*roots, *loose.values()], patient=patient)
        except BadInput as error:
            root.error = root.error or error
        used.update(root.rendering.used)

    for charts in (False, True):
        for part in parts:
            if is_chart(part) == charts and part not in used:
                roots.append(loose.get(part) or _read(reader, part))
                follow(roots[-1], _POINTERS, patient=True)
        for root in _outermost(roots):
            follow(root, _POINTERS)
        roots = _outermost(roots)
        for root in roots:
            follow(root, _WITH_RELEASES)
    roots = _outermost(roots)
    if error := next((root.error for root in roots if root.error), None):
        raise error
    roots.append(_left_over(reader, folder, roots))
    for chart in [root for root in roots[:-1] if is_chart(root.path)]:
        _note_other_values(reader, folder, chart, roots)
    return roots


def hooks_not_run(found: Sequence[Found]) -> Iterator[Unread]:
    return argocd.hooks_among(found)


def is_machinery(found: Found) -> bool:
    return flux.is_machinery(found.obj) or argocd.is_machinery(found.obj)


def _read(reader: Reader, part: Path) -> Root:
    root, name = Root(part), reader.tree.name(part)
    try:
        if part.is_file():
            root.rendering = read_file(reader, part)
        elif not (file := kustomization_in(part)):
            chart = word(read_values(reader, reader.tree.get(part, CHART, name)), "name")
            release = Release(name=chart.lower() or "release", namespace="", file=name, how="a Helm chart")
            root.rendering = local_chart(reader, part, release)
        elif read_values(reader, reader.tree.get(part, file.name, name)).get("kind") != "Component":
            root.rendering = kustomize.build(reader, part, {}, name)
    except BadInput as error:
        root.error = error
    return root


def _follow(
    reader: Reader, root: Root, pointers: dict[tuple[str, str], _Follow], others: list[Root], *, patient: bool
) -> None:
    """If `patient`, it leaves those whose variables a later part may hold."""
    while waiting := [
        each for each in root.rendering.found if group_kind_of(each.obj) in pointers and _key(each) not in root.followed
    ]:
        elsewhere = (each for other in others if other is not root for each in other.rendering.found)
        known = [*reversed(root.rendering.found), *elsewhere]
        first = [each for each in waiting if group_kind_of(each.obj) in _POINTERS]
        ready = [each for each in first if flux.has_inputs(each, known)]
        if patient and not ready:
            return
        for pointer in ready or first[:1] or waiting:
            if _key(pointer) in root.followed:
                continue
            root.followed.add(_key(pointer))
            if len(root.followed) > _MOST_POINTERS:
                raise BadInput(f"{pointer.file}: more releases and applications than the limit of {_MOST_POINTERS:,}")
            if names := unfilled(word(pointer.obj, "spec", "path") + word(pointer.obj, "spec", "source", "path")):
                root.rendering.add(
                    not_read(f"{describe(pointer.obj)} of {pointer.file}", how_to_fill(names), Weight.UNTESTED)
                )
                continue
            more = pointers[group_kind_of(pointer.obj)](reader, pointer, known)
            if root.path in more.used and not root.deploys_itself:
                root.rendering, root.followed, root.deploys_itself = more, {_key(pointer)}, True
                break
            root.rendering.add(more)


def _key(pointer: Found) -> str:
    """Only a release's namespace tells: another's may just differ when it is reached a second time."""
    obj = pointer.obj
    namespace = namespace_of(obj) if group_kind_of(obj) == flux.HELM_RELEASE else ""
    return digest_of([obj["kind"], namespace, name_of(obj), pointer.file, obj.get("spec")])


def _outermost(roots: list[Root]) -> list[Root]:
    kept = list(roots)
    users: dict[Path, list[Root]] = {}
    for root in roots:
        for path in root.rendering.used - {root.path}:
            users.setdefault(path, []).append(root)
    dropped: set[Path] = set()
    for root in reversed(roots):
        if any(user.path not in dropped for user in users.get(root.path, ())):
            dropped.add(root.path)
    return [root for root in kept if root.path not in dropped]


def _note_other_values(reader: Reader, folder: Path, chart: Root, roots: list[Root]) -> None:
    """Nothing here deploys the chart, so it has its default values. Whatever does may give it one of these files."""
    passed_over = {each.what for root in roots for each in root.rendering.unread}
    own = [file for file in (chart.path / "values.yaml", chart.path / CHART) if file.is_file()]
    *defaults, about = (read_values(reader, file) for file in own)
    keys = {word(each, "alias") or word(each, "name") for each in items(about, "dependencies")}.union(*defaults)
    for file in parts_of(reader.tree, folder, whole=True):
        name, is_in_chart = reader.tree.name(file), file.is_relative_to(chart.path)
        is_rendered = is_chart(file.parent) and file.name in (CHART, "values.yaml")
        if is_in_chart and not is_rendered:
            is_rendered = file.relative_to(chart.path).parts[0] in ("templates", "crds", "charts")
        if file.suffix not in (".yaml", ".yml") or is_rendered or not (is_in_chart or name in passed_over):
            continue
        text = text_of(reader, file)
        if file.name.startswith("values") or keys & set(_TOP_KEY.findall(text)):
            for root in roots:
                root.rendering.unread = [
                    each for each in root.rendering.unread if each.what != name or each.weight is Weight.UNTESTED
                ]
            reason = "nothing here gives these values to a chart, so its defaults were used"
            chart.rendering.add(not_read(name, reason, Weight.IF_CHANGED, text))


def _left_over(reader: Reader, folder: Path, roots: list[Root]) -> Root:
    """Files beside a kustomization that does not name them, and submodules that have none."""
    used = set().union(*(root.rendering.used for root in roots))
    left = Root(folder)
    for file in parts_of(reader.tree, folder, whole=True):
        if file not in used:
            text, name = text_of(reader, file), reader.tree.name(file)
            weight = weight_of_mention(f"{name} {text}")
            left.rendering.add(not_read(name, "no kustomization or application refers to it", weight, text))
    for path in sorted(reader.tree.absent):
        if not {folder, *used}.isdisjoint((path, *path.parents)):
            reason = "it is a submodule that is not checked out; run `git submodule update --init`"
            left.rendering.add(not_read(reader.tree.name(path), reason, Weight.UNTESTED))
    return left
