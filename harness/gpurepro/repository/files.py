"""One file of a folder: its objects, or why it gives none."""

import re
from pathlib import Path
from typing import Any

from gpurepro.errors import BadInput
from gpurepro.kube.manifests import parse_objects
from gpurepro.model.fields import word
from gpurepro.repository.relevance import weight_of_kind, weight_of_mention, weight_of_template, weight_of_terraform
from gpurepro.repository.rendering import Found, Reader, Rendering, Weight, not_read
from gpurepro.repository.variables import filled, how_to_fill, unfilled
from gpurepro.text import read_text
from gpurepro.yamlfile import parse_documents

LIMIT_MIB = 64
_MANIFESTS = (".yaml", ".yml", ".json")
_TEMPLATES = (".tftpl", ".tpl", ".tmpl", ".template", ".envsubst", ".j2", ".jinja", ".jinja2", ".gotmpl")
_TERRAFORM = (".tf", ".tfvars", ".tofu", ".hcl")
_PROGRAMS = (".jsonnet", ".libsonnet", ".cue")
_TEMPLATE_SYNTAX = re.compile(r"\{\{|\{%|%\{|\$\{")
# Files for other tools that are shaped like Kubernetes objects.
_OTHER_TOOLS = re.compile(
    r"(.*\.)?(skaffold|backstage\.io|kind\.x-k8s\.io|k3d\.io|kustomize\.config\.k8s\.io|kpt\.dev)/"
)


def is_of_interest(file: Path) -> bool:
    """Prose, pictures and scripts are not even listed."""
    return file.suffix.lower() in (*_MANIFESTS, *_TEMPLATES, *_TERRAFORM, *_PROGRAMS)


def text_of(reader: Reader, file: Path) -> str:
    try:
        return filled(read_text(file, limit_mib=LIMIT_MIB), reader.variables)
    except BadInput as error:
        raise BadInput(str(error).replace(str(file), reader.tree.name(file))) from None


def read_file(reader: Reader, file: Path) -> Rendering:
    """Raises BadInput only for a file that is meant as a manifest, and is broken."""
    rendering = _read(reader.tree.name(file), file.suffix.lower(), text_of(reader, file))
    rendering.used.add(file)
    return rendering


def _read(name: str, suffix: str, text: str) -> Rendering:
    if suffix in _TERRAFORM:
        return not_read(name, "Terraform is not read", weight_of_terraform(text), text)
    if suffix in _PROGRAMS:
        return not_read(name, "it is a program, and none is run; render it first", Weight.UNTESTED, text)
    if not all(re.search(rf"""\b{key}["']?\s*:""", text) for key in ("apiVersion", "kind")):
        return _no_manifest(name, text)
    try:
        objects = parse_objects(text, name)
    except BadInput as error:
        documents = _documents(text)
        if documents is not None and not any(map(_is_meant_as_object, documents)):
            return _no_manifest(name, text)
        if suffix in _TEMPLATES or _TEMPLATE_SYNTAX.search(text):
            names = [] if re.search(r"\{\{|\{%|%\{", text) else unfilled(text)
            return not_read(
                name, f"a template: {how_to_fill(names)}", max(weight_of_template(text), Weight.IF_CHANGED), text
            )
        if documents is None and not re.search(r"""^(- |\W*")?apiVersion["']?\s*:""", text, re.MULTILINE):
            return _no_manifest(name, text)
        raise error
    if suffix in _TEMPLATES and re.search(r"\{\{|\{%|%\{", text):
        return not_read(name, f"a template: {how_to_fill([])}", weight_of_template(text), text)
    found = [Found(obj, name) for obj in objects if not _OTHER_TOOLS.match(obj["apiVersion"])]
    return Rendering(found) if found else _no_manifest(name, text)


def _no_manifest(name: str, text: str) -> Rendering:
    hidden = any(part.startswith(".") for part in name.split("/"))
    return not_read(name, "not a manifest", Weight.LISTED if hidden else weight_of_mention(f"{name} {text}"), text)


def _documents(text: str) -> list[Any] | None:
    try:
        return parse_documents(text, "")
    except BadInput:
        return None


def _is_meant_as_object(document: Any) -> bool:
    """A controller's configuration has a kind too, but no metadata."""
    if isinstance(document, list):
        return any(map(_is_meant_as_object, document))
    version, kind = word(document, "apiVersion"), word(document, "kind")
    if not (version and kind) or _OTHER_TOOLS.match(version):
        return False
    return bool({"metadata", "items"} & document.keys()) or weight_of_kind(kind) is Weight.UNTESTED
