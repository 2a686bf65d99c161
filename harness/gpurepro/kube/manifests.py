"""Reading manifests as people keep them: files, folders and kustomizations."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpurepro.errors import BadInput, CommandFailed
from gpurepro.kube.manifest_files import manifest_files
from gpurepro.objects import Obj, describe, dig
from gpurepro.programs import run
from gpurepro.results.folder import CAPTURED_STACK, ResultsFolder
from gpurepro.text import read_text
from gpurepro.yamlfile import Budget, Source, parse

_LIMIT_MIB = 64
_HELM_HEADER = {"Pulled", "Digest"}
_HINTS = {
    "items": "a list of objects needs `kind: List`",
    "LAST DEPLOYED": "use `helm template` or `helm get manifest`, which add no notes",
    "resources": "for a kustomization, name its folder",
}
_LIST_KEYS = {"apiVersion", "kind", "metadata", "items"}
# kustomize's errors can quote whole objects and secret literals, so only these parts of one are shown.
_KUSTOMIZE_CAUSES = re.compile(
    r"""line \d+: (?:mapping key "[^"]*" already defined at line \d+|(?:did not|could not|found|mapping) [a-z ]+)"""
    r"|in File: \S+|(?<=from ')[^' @?]+(?=')|no such file or directory|must build at directory|is not in or below"
    r'|unknown field "\w+"|missing (?:metadata\.name|kind)|(?:already registered id:|no matches for Id) [^\s;]+'
    r"|cycle detected|must specify --enable-helm|invalid literal source|kustomization.yaml is empty|failed to run"
)


@dataclass(frozen=True)
class Manifest:
    obj: Obj
    place: str
    """Such as `jobs.yaml: line 14`."""


def read_manifests(path: Path, kubectl: Callable[[], Path], budget: Budget | None = None) -> list[Manifest]:
    """`kubectl` is called only if there is a kustomization to render."""
    budget = budget or Budget()
    manifests: list[Manifest] = []
    size = 0
    for found in manifest_files(path):
        if found.is_dir():
            text, origin = _rendered(found, kubectl()), f"{found}, as kustomize renders it"
        else:
            text, origin = read_text(found, limit_mib=_LIMIT_MIB), str(found)
        if (size := size + len(text)) > _LIMIT_MIB << 20:
            raise BadInput(f"{path}: larger than the limit of {_LIMIT_MIB} MiB")
        captured = {CAPTURED_STACK, found.name} <= ResultsFolder(found.parent).written()
        manifests += _manifests(parse(text, origin, budget, by_pyyaml=captured), origin)
    return manifests


def kustomize(folder: Path, kubectl: Path, *, anywhere: bool = False) -> list[Obj]:
    """`anywhere` lets it load files from outside its folder, as Flux does."""
    flags = ["--load-restrictor=LoadRestrictionsNone"] if anywhere else []
    return parse_objects(_rendered(folder, kubectl, *flags), str(folder))


def parse_objects(text: str, origin: str) -> list[Obj]:
    return [manifest.obj for manifest in _manifests(parse(text, origin), origin)]


def _rendered(folder: Path, kubectl: Path, *flags: str) -> str:
    try:
        # Run from inside, or kustomize takes an @ in the path for a git address.
        return run([kubectl, "kustomize", ".", *flags], cwd=folder, env={"KUBECONFIG": os.devnull})
    except CommandFailed as error:
        if error.status != 1:
            raise  # kubectl did not run to its end, which is no fault of the input
        causes = [*dict.fromkeys(_KUSTOMIZE_CAUSES.findall(str(error))), "`kubectl kustomize` there says more"]
        raise BadInput(f"{folder}: the kustomization does not render: {'; '.join(causes)}") from None


def _manifests(source: Source, origin: str) -> Iterator[Manifest]:
    def within(value: Any, line: int, implied: Obj) -> Iterator[Manifest]:
        line = source.line_of(value) or line
        place = f"{origin}: line {line}"
        if isinstance(value, list):
            for item in value:
                yield from within(item, line, implied)
        elif str(dig(value, "kind", default="")).endswith("List") and "items" in value:
            _check_list(value, place)
            # The API server leaves these two out of a JobList's items. A plain List implies nothing.
            kind = value["kind"].removesuffix("List")
            yield from within(
                value["items"], line, {"apiVersion": value.get("apiVersion"), "kind": kind} if kind else {}
            )
        elif value not in (None, {}):
            obj = implied | value if isinstance(value, dict) else {}
            _check_object(obj, place)
            yield Manifest(obj, place)

    for document, line in source.documents:
        # `helm template oci://...` prints these before the chart's objects.
        if not (isinstance(document, dict) and document.keys() <= _HELM_HEADER):
            yield from within(document, line, {})


def _check_list(listed: Obj, place: str) -> None:
    if strays := sorted(listed.keys() - _LIST_KEYS):
        raise BadInput(f"{place}: a List has no key {strays[0][:80]!r}; is it indented too little?")
    if dig(listed, "metadata", "continue"):
        raise BadInput(f"{place}: this List is only one page of a longer one; export it with `kubectl get -o yaml`")


def _check_object(obj: Obj, place: str) -> None:
    name = dig(obj, "metadata", "name", default="")
    named = dig(obj, "metadata", "generateName") if name == "" else name
    fields = {"apiVersion": obj.get("apiVersion"), "kind": obj.get("kind"), "metadata.name": named}
    if lacking := [field for field, value in fields.items() if value in (None, "")]:
        hint = next((f"; {hint}" for key, hint in _HINTS.items() if key in obj), "")
        raise BadInput(f"{place}: not a Kubernetes object: it has no {' or '.join(lacking)}{hint}")
    fields["metadata.namespace"] = dig(obj, "metadata", "namespace", default="")
    for field, value in fields.items():
        if not isinstance(value, str):
            raise BadInput(f"{place}: {field} is not text; put it in quotes")
    for section in ("labels", "annotations"):
        entries = dig(obj, "metadata", section, default={})
        if not isinstance(entries, dict):
            raise BadInput(f"{place}: {describe(obj)}: metadata.{section}: expected keys and values")
        for key, value in entries.items():
            if not isinstance(value, str | None):
                raise BadInput(f"{place}: {describe(obj)}: metadata.{section}.{key} is not text; put it in quotes")
