"""Argo CD's Applications and ApplicationSets, as its repo-server reads them.

It never makes a Helm release: it applies what `helm template --include-crds` prints. It does not track CRDs, so it
never prunes one.
"""

import fnmatch
import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import NAMESPACE, group_kind_of
from gpurepro.objects import Obj, describe, name_of
from gpurepro.repository import releases
from gpurepro.repository.charts import Release, local_chart, published_chart
from gpurepro.repository.folders import is_chart, parts_of, read_parts
from gpurepro.repository.generators import THIS_CLUSTER, NotGenerated, generated
from gpurepro.repository.relevance import weight_of_project
from gpurepro.repository.rendering import Found, Reader, Rendering, Unread, Weight, digest_of, not_read, pinned
from gpurepro.repository.tree import kustomization_in, shown_address
from gpurepro.repository.values import layered, parse_values, read_values, with_value

_GROUP = "argoproj.io"
APPLICATION, APPLICATION_SET = (_GROUP, "Application"), (_GROUP, "ApplicationSet")
_HOOK = "argocd.argoproj.io/hook"
_KUSTOMIZE_KEYS = (
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "commonAnnotations",
    "patches",
    "components",
    "replicas",
)


def is_machinery(obj: Obj) -> bool:
    """Argo CD itself and its hooks, which are not run."""
    is_pointer = group_kind_of(obj) in (APPLICATION, APPLICATION_SET, (_GROUP, "AppProject"))
    return is_pointer or _is_argos_own(obj) or bool(_hook_of(obj))


def hooks_among(found: Sequence[Found]) -> Iterator[Unread]:
    for each in found:
        obj = each.obj
        if (hook := _hook_of(obj)) and not (each.addon or _is_argos_own(obj)):
            name = describe(obj) if name_of(obj) else f"{obj['kind']} {word(obj, 'metadata', 'generateName')}"
            reason = f"it is a {hook} hook of Argo CD, which is not run"
            yield Unread(f"{name} of {each.file}", reason, Weight.IF_CHANGED, digest_of(obj))


def _is_argos_own(obj: Obj) -> bool:
    return word(obj, "metadata", "labels", "app.kubernetes.io/part-of") == "argocd"


def _hook_of(obj: Obj) -> str:
    return word(obj, "metadata", "annotations", _HOOK) if obj["kind"] in ("Job", "Pod", "Workflow") else ""


def read_application_set(reader: Reader, pointer: Found, known: Sequence[Found]) -> Rendering:
    try:
        applications, used = generated(reader, mapping(pointer.obj, "spec"), pointer.file)
    except NotGenerated as error:
        return not_read(f"{describe(pointer.obj)} of {pointer.file}", str(error), Weight.UNTESTED, pointer.obj)
    head = {"apiVersion": pointer.obj["apiVersion"], "kind": APPLICATION[1]}
    return Rendering([replace(pointer, obj=each | head) for each in applications], used=used)


def read_application(reader: Reader, pointer: Found, known: Sequence[Found]) -> Rendering:
    spec, rendering = mapping(pointer.obj, "spec"), Rendering()
    sources = items(spec, "sources") or [mapping(spec, "source") or _dry_source(spec)]
    for source in sources:
        if source.get("chart") or source.get("path") or not source.get("ref"):
            rendering.add(_source(reader, pointer, source, sources))
    namespace = word(spec, "destination", "namespace")
    rendering.found = [each.in_namespace(namespace) for each in rendering.found]
    if namespace and (metadata := mapping(spec, "syncPolicy", "managedNamespaceMetadata")):
        rendering.found.append(Found(NAMESPACE.new(namespace, None, mapping(metadata, "labels")), pointer.file))
    return rendering


def _dry_source(spec: Obj) -> Obj:
    return mapping(spec, "sourceHydrator", "drySource")


def _source(reader: Reader, pointer: Found, source: Obj, sources: list[Obj]) -> Rendering:
    address, path, revision = (word(source, key) for key in ("repoURL", "path", "targetRevision"))
    what, tree = f"{describe(pointer.obj)} of {pointer.file}", reader.tree
    if "plugin" in source:
        return not_read(what, "a plugin renders it, and none is run", Weight.UNTESTED, source)
    is_local = not source.get("chart") and not address.startswith("oci://") and tree.is_at(address, path)
    if not is_local:
        base = f"{address.removesuffix('.git')}/{path}?ref={revision}"
        chart = word(source, "chart") or Path(address if address.startswith("oci://") else path).name
        is_base = releases.addon_at(base) and "chart" not in path
        if is_base:
            return read_parts(reader, tree.root, [], _overlay(source) | {"resources": [base]}, pointer.file)
        if (
            source.get("chart")
            or address.startswith("oci://")
            or (releases.addon_of_chart(chart) and releases.addon_at(base))
        ):
            used = Rendering()
            release = _release(reader, pointer, source, sources, None, used)
            return used.add(published_chart(reader, chart, revision, address, release))
        weight = weight_of_project(Path(address).name.removesuffix(".git"))
        return not_read(what, f"its source is {shown_address(address)}, and was not fetched", weight, source)
    folder = tree.get(tree.root, path.lstrip("/"), f"{pointer.file}: {describe(pointer.obj)}")
    rendering = pinned(what, revision)
    if is_chart(folder):
        return rendering.add(local_chart(reader, folder, _release(reader, pointer, source, sources, folder, rendering)))
    if kustomization_in(folder):
        return rendering.add(read_parts(reader, folder, [folder], _overlay(source), pointer.file))
    settings = mapping(source, "directory")
    inside = parts_of(tree, folder, whole=True) if settings.get("recurse") else dict.fromkeys(tree.entries(folder))
    files = [each for each in inside if each.is_file() and _is_included(each, folder, settings)]
    return rendering.add(read_parts(reader, folder, files, {}, pointer.file))


def _release(
    reader: Reader, pointer: Found, source: Obj, sources: list[Obj], chart: Path | None, rendering: Rendering
) -> Release:
    helm, tree, gaps = mapping(source, "helm"), reader.tree, []
    origin = f"{pointer.file}: {describe(pointer.obj)}"
    values: Obj = {}
    for name in map(str, helm.get("valueFiles") or ()):
        start, reference = chart, name
        if name.startswith("$"):
            ref, _, reference = name[1:].partition("/")
            holder = next((each for each in sources if each.get("ref") == ref), {})
            if start := tree.root if tree.is_at(word(holder, "repoURL"), reference) else None:
                rendering.add(pinned(f"{describe(pointer.obj)} of {pointer.file}", word(holder, "targetRevision")))
        elif name.startswith("/"):
            start, reference = chart and tree.root, name.lstrip("/")
        if not start or "://" in name:
            if name != "values.yaml":
                gaps.append(f"its values file {shown_address(name)} is not in this repository")
        elif tree.find(start, reference, origin) or not helm.get("ignoreMissingValueFiles"):
            rendering.used.add(file := tree.get(start, reference, origin))
            values = layered(values, read_values(reader, file))
        elif THIS_CLUSTER in reference and any(start.glob(glob.escape(reference).replace(THIS_CLUSTER, "*"))):
            gaps.append(f"its values file {name[:200]} is chosen by the cluster's name, which is not known")
    # valuesObject takes the place of values, and is not merged with it.
    values = layered(values, mapping(helm, "valuesObject") or parse_values(word(helm, "values"), origin))
    for each in items(helm, "parameters"):
        text = each.get("value")
        text = str(text).lower() if isinstance(text, bool) else word(text)
        values = with_value(values, word(each, "name"), text, origin, as_text=each.get("forceString") is True)
    if helm.get("fileParameters"):
        gaps.append("its fileParameters are not read")
    return Release(
        name=word(helm, "releaseName") or name_of(pointer.obj),
        namespace=word(helm, "namespace") or word(pointer.obj, "spec", "destination", "namespace"),
        values=values,
        file=pointer.file,
        how="an Argo CD Application",
        helm={"template": True} | ({"crds": "skip"} if helm.get("skipCrds") is True else {}),
        gaps=tuple(gaps),
    )


def _overlay(source: Obj) -> Obj:
    settings = mapping(source, "kustomize")
    overlay = {key: settings[key] for key in _KUSTOMIZE_KEYS if settings.get(key)}
    for image in map(str, settings.get("images") or ()):
        old, _, new = image.rpartition("=")
        if found := re.fullmatch(r"(.+?)(?::([\w.-]+))?(?:@.*)?", new):
            change = {"name": old or found[1], "newName": found[1], "newTag": found[2]}
            overlay.setdefault("images", []).append({key: value for key, value in change.items() if value})
    return overlay


def _is_included(file: Path, folder: Path, settings: Obj) -> bool:
    if file.suffix not in (".yaml", ".yml", ".json", ".jsonnet"):
        return False
    name = file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name
    include, exclude = word(settings, "include"), word(settings, "exclude")
    return (not include or _matches(name, include)) and not (exclude and _matches(name, exclude))


def _matches(name: str, pattern: str) -> bool:
    if found := re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", pattern):
        return any(_matches(name, found[1] + each + found[3]) for each in found[2].split(","))
    return fnmatch.fnmatchcase(name, pattern)
