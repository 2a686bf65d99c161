"""Helm charts: an add-on's comes from gpurepro's own sources, a local one is rendered, and any other is not read."""

import re
import shutil
import tarfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from gpurepro.addons.registry import components
from gpurepro.errors import BadInput, CommandFailed
from gpurepro.install.helm import NO_HOOKS, chart_objects
from gpurepro.model.fields import items, mapping, strings, word
from gpurepro.objects import Obj, describe, dig, merge_patch
from gpurepro.repository import releases
from gpurepro.repository.files import is_of_interest, text_of
from gpurepro.repository.relevance import weight_of_project, weight_of_template
from gpurepro.repository.rendering import Found, Install, Reader, Rendering, Weight, digest_of, not_read
from gpurepro.repository.tree import shown_address
from gpurepro.repository.values import layered, read_values
from gpurepro.repository.variables import how_to_fill, unfilled
from gpurepro.stack import Helm

CHART = "Chart.yaml"


@dataclass(frozen=True, kw_only=True)
class Release:
    """A chart's use."""

    name: str
    namespace: str
    values: Obj = field(default_factory=dict)
    file: str
    how: str
    """Such as `a Flux HelmRelease`."""
    helm: Obj = field(default_factory=dict)
    """How its tool installs it: the other keys of a stack file's `helm`."""
    gaps: tuple[str, ...] = ()
    """Why the values may not be whole."""


def published_chart(reader: Reader, chart: str, version: str, address: str, release: Release) -> Rendering:
    if addon := releases.addon_of_chart(chart):
        rendering = _addon_chart(reader, addon, stated := releases.version_in(version), release)
        if version and not stated:
            what = f"the version of {addon} in {release.file}"
            rendering.add(not_read(what, "it names no one release", Weight.IF_CHANGED, version))
        return rendering
    reason = f"its chart is at {shown_address(address) or 'a source that is not in the folder'}, and was not fetched"
    return not_read(
        f"chart {chart} of {release.file}", reason, weight_of_project(chart), [address, version, release.values]
    )


def local_chart(reader: Reader, folder: Path, release: Release) -> Rendering:
    key = digest_of([folder, release])
    if key not in reader.rendered:
        reader.rendered[key] = _local_chart(reader, folder, release)
    return Rendering().add(reader.rendered[key])


def _local_chart(reader: Reader, folder: Path, release: Release) -> Rendering:
    name, rendering, staged = reader.tree.name(folder), Rendering(), reader.new_folder() / "chart"
    about = read_values(reader, reader.tree.get(folder, CHART, release.file))
    _stage(reader, folder, staged, release, rendering, ())
    if about.get("type") == "library":
        return Rendering(used=rendering.used)
    templates = "\n".join(
        text_of(reader, file)
        for file in sorted(rendering.used)
        if "templates" in file.parts and is_of_interest(file) and file.is_file()
    )
    try:
        objects = _render(reader, staged, release, flags=("--skip-tests", *_api_versions_asked_for(templates)))
    except CommandFailed as error:
        if error.status != 1:
            raise
        cause = error.output.strip().partition("\n\n")[0].replace(str(staged), name)
        weight = max(weight_of_template(templates), Weight.IF_CHANGED)
        return rendering.add(
            not_read(f"chart {name}", f"it does not render: {cause}", weight, [templates, release.values])
        )
    addon = releases.addon_of_chart(word(about, "name"))
    controller = next((obj for obj in objects if addon and releases.addon_run_by(obj) == addon), None)
    if not (addon and controller):
        rendering.add(_with_hooks_apart(objects, name))
        return rendering.add(_gaps(f"chart {name}", release, Weight.UNTESTED if objects else Weight.IF_CHANGED))
    stated = (releases.version_of(controller, addon), word(about, "appVersion"), word(about, "version"))
    version = next(filter(None, map(releases.exact_version_in, stated)), None)
    release = replace(release, how=f"{release.how}, with the copy in {name}")
    if version and reader.changed_version(addon) not in (None, version):
        own = read_values(reader, staged_values) if (staged_values := folder / "values.yaml").is_file() else {}
        edits = merge_patch(releases.shipped_values(reader, addon, version), own)
        return rendering.add(
            _addon_chart(reader, addon, version, replace(release, values=layered(edits, release.values)))
        )
    return rendering.add(_addon_chart(reader, addon, version, release, copy=staged))


def _addon_chart(
    reader: Reader, addon: str, stated: str | None, release: Release, copy: Path | None = None
) -> Rendering:
    version = reader.changed_version(addon) or stated
    values = release.values if version == stated else releases.without_image_tag(release.values, addon)
    namespace = word(reader.changes, "addons", addon, "namespace") or release.namespace or components()[addon].namespace
    release = replace(release, namespace=namespace, values=layered(values, reader.changed_values(addon)))
    if names := unfilled(release.values):
        release = replace(release, gaps=(*release.gaps, how_to_fill(names)))
    helm = {**release.helm, "release": release.name, "values": release.values} | ({"chart": str(copy)} if copy else {})
    install = Install(addon, version, release.file, release.how, release.namespace, helm)
    rendering = _gaps(f"the values of {addon} in {release.file}", release, Weight.UNTESTED)
    if release.helm.get("template") and releases.takes(addon, "helm"):
        try:
            objects = _render(reader, copy or releases.chart_of(reader, addon, version), release)
        except CommandFailed as error:
            if error.status != 1:
                raise
            raise BadInput(f"{release.file}: {addon}'s chart refuses its values: {error.output}") from None
        rendering.found += [Found(obj, release.file, addon) for obj in objects]
        install = replace(install, unpatched=tuple(objects))
    rendering.installs.append(install)
    return rendering


def _gaps(what: str, release: Release, weight: Weight) -> Rendering:
    return not_read(what, "; ".join(release.gaps), weight) if release.gaps else Rendering()


def _api_versions_asked_for(templates: str) -> list[str]:
    """Those of add-ons, which a cluster that has the add-on would tell Helm of."""
    groups = {kind.group for component in components().values() for kind in component.all_kinds} - {""}
    asked = re.findall(r'APIVersions\.Has\s+"([\w./-]+)"', templates)
    return sorted({f"--api-versions={each}" for each in asked if each.partition("/")[0] in groups})


def _with_hooks_apart(objects: list[Obj], chart: str) -> Rendering:
    """A hook that only creates an object, as for a queue that must wait for its webhook, counts as any other."""
    rendering, times = Rendering(), Counter(map(describe, objects))
    for obj in objects:
        hook = word(obj, "metadata", "annotations", "helm.sh/hook")
        stays = obj["kind"] not in ("Job", "Pod") and times[describe(obj)] == 1
        if not hook or (stays and re.search("install|upgrade", hook)):
            rendering.found.append(Found(obj, chart))
        else:
            reason = f"it is a {hook[:80]} hook of Helm, which is not run"
            rendering.add(not_read(f"{describe(obj)} of {chart}", reason, Weight.IF_CHANGED, obj))
    return rendering


def _render(reader: Reader, chart: Path, release: Release, flags: tuple[str, ...] = NO_HOOKS) -> list[Obj]:
    helm = Helm.model_validate(release.helm).model_copy(update={"values": release.values})
    return chart_objects(reader.artifacts, release.name, chart, release.namespace or "default", helm, flags=flags)


def _stage(
    reader: Reader, folder: Path, staged: Path, release: Release, rendering: Rendering, within: tuple[Path, ...]
) -> None:
    """A copy that Helm can render with no network. Its dependencies from elsewhere are dealt with one by one."""
    tree, file = reader.tree, reader.tree.name(folder / CHART)
    if folder in within:
        raise BadInput(f"{file}: the chart depends on itself")
    _copy(reader, folder, staged, rendering, ())
    about = read_values(reader, tree.get(folder, CHART, file))
    listing = next((each for each in (folder / "requirements.yaml",) if each.is_file()), folder / CHART)
    locks = [
        read_values(reader, each) for each in (folder / "Chart.lock", folder / "requirements.lock") if each.is_file()
    ]
    locked = {word(each, "name"): word(each, "version") for lock in locks for each in items(lock, "dependencies")}
    defaults = read_values(reader, folder / "values.yaml") if (folder / "values.yaml").is_file() else {}
    values, kept = layered(defaults, release.values), []
    for dependency in items(read_values(reader, listing), "dependencies"):
        name, address, version = (word(dependency, key) for key in ("name", "repository", "version"))
        own = layered(
            mapping(values, word(dependency, "alias") or name),
            {key: values[key] for key in ("global",) if key in values},
        )
        inner = replace(release, values=own, file=file, how=f"a dependency of {release.how}")
        copies = _copies_of(staged / "charts", name)
        if address.startswith("file://") or (copies and not (address and releases.addon_of_chart(name))):
            kept.append(dependency)
            is_linked = address.startswith("file://")
            place = address.removeprefix("file://") if is_linked else f"charts/{name}"
            if is_linked or tree.find(folder, f"{place}/{CHART}", file):
                _remove(copies)
                source = tree.get(folder, place, file)
                if _is_enabled(dependency, values):
                    _stage(reader, source, staged / "charts" / source.name, inner, rendering, (*within, folder))
                else:
                    kept.pop()
            continue
        _remove(copies)
        if _is_enabled(dependency, values):
            exact = releases.exact_version_in(version) or locked.get(name) or version
            rendering.add(published_chart(reader, name, exact, address, inner))
    (staged / "requirements.yaml").unlink(missing_ok=True)
    (staged / CHART).write_text(yaml.safe_dump(about | {"apiVersion": "v2", "dependencies": kept}))


def _copy(reader: Reader, folder: Path, staged: Path, rendering: Rendering, within: tuple[Path, ...]) -> None:
    staged.mkdir(parents=True, exist_ok=True)
    rendering.used.add(folder)
    for entry in sorted(folder.iterdir()):
        source = None if entry.name == ".git" else reader.tree.find(folder, entry.name, reader.tree.name(entry))
        if source and source.is_dir() and source not in (*within, folder):
            _copy(reader, source, staged / entry.name, rendering, (*within, folder))
        elif source and source.is_file():
            rendering.used.add(source)
            if entry.name == "values.yaml":
                (staged / entry.name).write_text(text_of(reader, source))
            else:
                shutil.copyfile(source, staged / entry.name)


def _copies_of(charts: Path, name: str) -> list[Path]:
    pattern = re.compile(rf"{re.escape(name)}(-v?\d.*\.tgz)?")
    return [
        each
        for each in charts.glob("*")
        if pattern.fullmatch(each.name) and (each.is_dir() or tarfile.is_tarfile(each))
    ]


def _remove(paths: list[Path]) -> None:
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _is_enabled(dependency: Obj, values: Obj) -> bool:
    """The first condition that is set decides, and then the tags."""
    conditions = [dig(values, *path.strip().split(".")) for path in word(dependency, "condition").split(",")]
    if decided := [each for each in conditions if isinstance(each, bool)]:
        return decided[0]
    tags = [dig(values, "tags", tag) for tag in strings(dependency, "tags")]
    return True in tags or False not in tags
