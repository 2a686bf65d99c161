"""Flux's Kustomizations and HelmReleases, as kustomize-controller and helm-controller read them."""

import base64
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpurepro.errors import BadInput
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import group_kind_of
from gpurepro.model.secrets import secret_made_from
from gpurepro.objects import Obj, describe, dig, name_of, namespace_of
from gpurepro.repository import releases
from gpurepro.repository.charts import Release, local_chart, published_chart
from gpurepro.repository.folders import parts_of, read_parts
from gpurepro.repository.relevance import weight_of_project
from gpurepro.repository.rendering import Found, Reader, Rendering, Weight, not_read, pinned
from gpurepro.repository.tree import shown_address
from gpurepro.repository.values import layered, parse_values, read_values, with_value
from gpurepro.repository.variables import defaulted, filled_object, how_to_fill

KUSTOMIZATION = ("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE = ("helm.toolkit.fluxcd.io", "HelmRelease")
RESOURCE_SET = ("fluxcd.controlplane.io", "ResourceSet")
_SOURCES = "source.toolkit.fluxcd.io"
_OWN_SOURCE = "flux-system"  # as `flux bootstrap` names it
_SOPS_VALUE = "ENC[AES256_GCM,"
_SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
# helm-controller's crdPolicyOrDefault gives Create for an upgrade too, whatever the field's description says.
_CRD_POLICIES = {"": "create", "Create": "create", "CreateReplace": "replace", "Skip": "skip"}


def is_machinery(obj: Obj) -> bool:
    """Flux itself, which reading the repository stands in for."""
    own = word(obj, "metadata", "labels", "app.kubernetes.io/part-of") == "flux"
    group, kind = group_kind_of(obj)
    if (only := dict((KUSTOMIZATION, HELM_RELEASE)).get(group)) and kind != only:
        return False  # mistyped, which must not make it vanish
    return own or bool(re.search(r"\bfluxcd\.(io|controlplane\.io)$", group))


def read_resource_set(reader: Reader, pointer: Found, known: Sequence[Found]) -> Rendering:
    reason = "the Flux Operator's templates are not evaluated; render them first"
    return not_read(f"{describe(pointer.obj)} of {pointer.file}", reason, Weight.UNTESTED, pointer.obj)


def has_inputs(pointer: Found, known: Sequence[Found]) -> bool:
    references = items(pointer.obj, "spec", "postBuild", "substituteFrom")
    return all(_referred_to(pointer.obj, each, known) for each in references)


def read_kustomization(reader: Reader, pointer: Found, known: Sequence[Found]) -> Rendering:
    obj, spec = pointer.obj, mapping(pointer.obj, "spec")
    path, reference = word(spec, "path") or ".", mapping(spec, "sourceRef")
    source = _referred_to(obj, reference, known)
    if not _is_this_repository(reader, reference, source, path):
        return _from_elsewhere(reader, pointer, source, path)
    folder = reader.tree.get(reader.tree.root, path.lstrip("/"), f"{pointer.file}: {describe(obj)}")
    parts = list(parts_of(reader.tree, folder))
    rendering = read_parts(reader, folder, parts, _overlay(spec), pointer.file)
    return _substituted(reader, pointer, known, rendering).add(_pin(source))


def read_helm_release(reader: Reader, pointer: Found, known: Sequence[Found]) -> Rendering:
    rendering, renderers = _chart(reader, pointer, known), items(pointer.obj, "spec", "postRenderers")
    if images := [each for renderer in renderers for each in items(renderer, "kustomize", "images")]:
        what, reason = f"{describe(pointer.obj)} of {pointer.file}", "the images of its postRenderers are not applied"
        rendering.add(not_read(what, reason, Weight.IF_CHANGED, images))
    return rendering


def _chart(reader: Reader, pointer: Found, known: Sequence[Found]) -> Rendering:
    obj, spec = pointer.obj, mapping(pointer.obj, "spec")
    release = _release(pointer, known)
    holder, chart = obj, mapping(spec, "chart", "spec")
    if reference := mapping(spec, "chartRef"):
        if not (holder := _referred_to(obj, reference, known) or {}):
            return published_chart(reader, word(reference, "name"), "", "", release)
        if holder["kind"] != "HelmChart":
            address, ref = word(holder, "spec", "url"), mapping(holder, "spec", "ref")
            version = "" if ref.get("digest") and not ref.get("tag") else word(ref, "semver") or word(ref, "tag")
            return published_chart(reader, address.rstrip("/").rpartition("/")[2], version, address, release)
        chart = mapping(holder, "spec")
    name, reference = word(chart, "chart"), mapping(chart, "sourceRef")
    source = _referred_to(holder, reference, known)
    files = [str(each) for each in chart.get("valuesFiles") or ()]
    if _is_this_repository(reader, reference, source, name):
        root = reader.tree.root
        paths = [reader.tree.get(root, each, pointer.file) for each in files]
        release = replace(release, values=layered(*(read_values(reader, each) for each in paths), release.values))
        rendering = local_chart(reader, reader.tree.get(root, name, pointer.file), release)
        rendering.found = [each.in_namespace(release.namespace) for each in rendering.found]
        return rendering.add(Rendering(used=set(paths))).add(_pin(source))
    if others := [each for each in files if Path(each).name != "values.yaml"]:
        release = replace(release, gaps=(*release.gaps, f"its valuesFiles ({', '.join(others)}) are not read"))
    version = (
        word(chart, "version") if reference.get("kind") == "HelmRepository" else word(source, "spec", "ref", "tag")
    )
    return published_chart(reader, Path(name).name, version, word(source, "spec", "url"), release)


def _release(pointer: Found, known: Sequence[Found]) -> Release:
    obj, spec = pointer.obj, mapping(pointer.obj, "spec")
    origin, gaps = f"{pointer.file}: {describe(obj)}", []
    values: Obj = {}
    single = []
    for reference in items(spec, "valuesFrom"):
        key = word(reference, "valuesKey") or "values.yaml"
        text = _data_of(_referred_to(obj, reference, known)).get(key)
        if text is None:
            is_there = _referred_to(obj, reference, known) or _is_made_by_an_operator(reference, known)
            if is_there or not reference.get("optional"):
                gaps.append(f"{word(reference, 'kind')} {word(reference, 'name')} is encrypted, or not in the folder")
        elif reference.get("targetPath"):
            single.append((word(reference, "targetPath"), text))
        else:
            values = layered(values, parse_values(text, f"{origin}: {word(reference, 'name')}"))
    values = layered(values, mapping(spec, "values"))
    for path, text in single:  # these win even over `values`
        quoted = len(text) > 1 and text[0] == text[-1] in "'\""
        values = with_value(values, path, text[1:-1] if quoted else text, origin, as_text=quoted)
    policies = {key: word(spec, step, "crds") for key, step in (("crds", "install"), ("upgradeCrds", "upgrade"))}
    if dig(spec, "install", "skipCRDs") is True and not policies["crds"]:
        policies["crds"] = "Skip"
    if not {*policies.values()} <= _CRD_POLICIES.keys():
        raise BadInput(f"{origin}: crds: expected Skip, Create or CreateReplace")
    helm: Obj = {key: _CRD_POLICIES[policy] for key, policy in policies.items()}
    if patches := [
        each for renderer in items(spec, "postRenderers") for each in items(renderer, "kustomize", "patches")
    ]:
        helm["patches"] = patches
    if any(mapping(each, "kustomize").keys() - {"patches", "images"} for each in items(spec, "postRenderers")):
        gaps.append("of its postRenderers, only `patches` are applied")
    target = word(spec, "targetNamespace")
    return Release(
        name=(word(spec, "releaseName") or "-".join(filter(None, (target, name_of(obj)))))[:53].rstrip("-"),
        namespace=target or namespace_of(obj),
        values=values,
        file=pointer.file,
        how="a Flux HelmRelease",
        helm=helm,
        gaps=tuple(gaps),
    )


def _overlay(spec: Obj) -> Obj:
    overlay = {key: spec.get(key) for key in ("patches", "images", "components", "namePrefix", "nameSuffix")}
    overlay["namespace"] = spec.get("targetNamespace")
    if labels := mapping(spec, "commonMetadata", "labels"):
        overlay["labels"] = [{"pairs": labels}]
    return {key: value for key, value in overlay.items() if value}


def _from_elsewhere(reader: Reader, pointer: Found, source: Obj | None, path: str) -> Rendering:
    address, tag = word(source, "spec", "url").removesuffix(".git"), word(source, "spec", "ref", "tag")
    base = f"{address}/{path.removeprefix('./')}?ref={tag}"
    if address and releases.addon_at(base):
        overlay = _overlay(mapping(pointer.obj, "spec")) | {"resources": [base]}
        return read_parts(reader, reader.tree.root, [], overlay, pointer.file)
    reason = f"its source is {shown_address(address) or 'not in the folder'}, and was not fetched"
    weight = weight_of_project(address.rpartition("/")[2])
    return not_read(f"{describe(pointer.obj)} of {pointer.file}", reason, weight, [pointer.obj, source])


def _is_this_repository(reader: Reader, reference: Obj, source: Obj | None, path: str) -> bool:
    if reference.get("name") == _OWN_SOURCE and reference.get("kind") != "HelmRepository":
        return True
    return reference.get("kind") == "GitRepository" and reader.tree.is_at(word(source, "spec", "url"), path)


def _pin(source: Obj | None) -> Rendering:
    """The field that Flux would go by."""
    given = (word(source, "spec", "ref", key) for key in ("commit", "name", "semver", "tag", "branch"))
    return pinned(describe(source), next(filter(None, given), "")) if source else Rendering()


def _substituted(reader: Reader, pointer: Found, known: Sequence[Found], rendering: Rendering) -> Rendering:
    """Flux makes a variable that nobody sets empty. One that an unread Secret may set is left as it is."""
    settings = mapping(pointer.obj, "spec", "postBuild")
    if not settings:
        return rendering
    variables: dict[str, str] = {}
    unread = []
    for reference in items(settings, "substituteFrom"):
        if not (data := _data_of(holder := _referred_to(pointer.obj, reference, known))):
            unread.append((f"{word(reference, 'kind')} {word(reference, 'name')}", holder))
        variables |= data
    variables |= {name: word(value) for name, value in mapping(settings, "substitute").items()} | dict(reader.variables)

    def substituted(each: Found) -> Found:
        marks = (word(each.obj, "metadata", section, _SUBSTITUTE) for section in ("labels", "annotations"))
        if "disabled" in marks or "sops" in each.obj or "${" not in str(each.obj):
            return each
        return replace(each, obj=filled_object(each.obj, variables, each.file, unset=None if unread else ""))

    guessed = sorted({name for each in rendering.found for name in defaulted(each.obj)} - variables.keys())
    for name, holder in unread if guessed else ():
        reason = f"it is encrypted or not in the folder, so defaults were taken: {how_to_fill(guessed)}"
        rendering.add(not_read(f"{name}, for {describe(pointer.obj)}", reason, Weight.IF_CHANGED, holder))
    return replace(rendering, found=list(map(substituted, rendering.found)))


def _referred_to(holder: Obj, reference: Obj, known: Sequence[Found]) -> Obj | None:
    """One with no namespace will do, since that may be set by a Kustomization outside the folder."""
    namespace = word(reference, "namespace") or namespace_of(holder)
    wanted = (word(reference, "kind"), word(reference, "name"))
    named = [each.obj for each in known if (each.obj["kind"], name_of(each.obj)) == wanted]
    named = [obj for obj in named if group_kind_of(obj)[0] in ("", _SOURCES)]
    exact = [obj for obj in named if namespace_of(obj) == namespace]
    return next(iter(exact or [obj for obj in named if not (namespace and namespace_of(obj))]), None)


def _is_made_by_an_operator(reference: Obj, known: Sequence[Found]) -> bool:
    return word(reference, "kind") == "Secret" and any(
        secret_made_from(each.obj) == word(reference, "name") for each in known
    )


def _data_of(obj: Obj | None) -> dict[str, str]:
    """Empty for one that is encrypted."""
    if not obj or "sops" in obj:
        return {}
    data = {key: word(value) for key, value in mapping(obj, "data").items()}
    if obj["kind"] == "Secret":
        try:
            data = {key: base64.b64decode(value).decode() for key, value in data.items()}
        except ValueError:
            return {}
    data |= {key: word(value) for key, value in mapping(obj, "stringData").items()}
    return {} if any(_SOPS_VALUE in text for text in data.values()) else data
