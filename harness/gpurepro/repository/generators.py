"""The Applications that an ApplicationSet makes, for the generators that need only the repository."""

import fnmatch
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj, dig
from gpurepro.repository.files import text_of
from gpurepro.repository.rendering import Reader
from gpurepro.repository.values import layered
from gpurepro.yamlfile import parse_documents

_ACTION = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}")
THIS_CLUSTER = "in-cluster"
_CLUSTER = {"name": THIS_CLUSTER, "nameNormalized": THIS_CLUSTER, "server": "https://kubernetes.default.svc"}
_MOST = 2000


class NotGenerated(Exception):
    """Why the Applications cannot be known."""


def generated(reader: Reader, spec: Obj, file: str) -> tuple[list[Obj], set[Path]]:
    """With the files that were read for them."""
    if spec.get("templatePatch"):
        raise NotGenerated("its templatePatch is not evaluated")
    used: set[Path] = set()
    applications = []
    for generator in items(spec, "generators"):
        own = next((mapping(each, "template") for each in generator.values() if dig(each, "template")), {})
        template = layered(mapping(spec, "template"), own)
        applications += [_filled(template, each) for each in _parameters(reader, generator, file, used)]
    return [{"metadata": {}} | each for each in applications], used


def _parameters(reader: Reader, generator: Obj, file: str, used: set[Path]) -> list[Obj]:
    kind = next((key for key in generator if key != "selector"), "")
    settings = mapping(generator, kind)
    found: Iterator[Obj]
    if kind == "list" and not settings.get("elementsYaml"):
        found = iter(items(settings, "elements"))
    elif kind == "git":
        found = (
            each | {"values": _filled(mapping(settings, "values"), each)} for each in _git(reader, settings, file, used)
        )
    elif kind == "clusters" and not settings.get("selector"):
        found = iter([_CLUSTER | {"values": mapping(settings, "values")}])
    elif kind == "matrix" and len(inner := items(settings, "generators")) == 2:
        found = (
            layered(second, first)
            for first in _parameters(reader, inner[0], file, used)
            for second in _parameters(reader, _filled(inner[1], first, strict=False), file, used)
        )
    else:
        raise NotGenerated(
            f"its {kind[:40]} generator needs more than the repository; name the folders that it deploys"
        )
    if len(listed := list(itertools.islice(found, _MOST + 1))) > _MOST:
        raise NotGenerated(f"it makes more Applications than the limit of {_MOST:,}")
    return [each for each in listed if _is_selected(each, mapping(generator, "selector"))]


def _git(reader: Reader, settings: Obj, file: str, used: set[Path]) -> Iterator[Obj]:
    tree = reader.tree
    for key in ("directories", "files"):
        rules = items(settings, key)
        excluded = [word(rule, "path") for rule in rules if rule.get("exclude")]
        for pattern in (word(rule, "path").strip("/") for rule in rules if not rule.get("exclude")):
            fixed = re.split(r"[^/]*[*?\[]", pattern)[0]
            if not pattern or not tree.is_at(
                word(settings, "repoURL"), fixed or next((each.name for each in tree.root.iterdir()), "")
            ):
                raise NotGenerated("its git generator reads another repository, which was not fetched")
            tree.find(tree.root, pattern, file)
            for path in sorted(tree.root.glob(re.sub(r"\*\*(?=[^/])", "**/*", pattern))):
                name = tree.name(path)
                if "/." in f"/{name}" or any(fnmatch.fnmatchcase(name, each) for each in excluded):
                    continue
                if key == "directories" and path.is_dir():
                    yield _path_parameters(Path(name), "")
                elif key == "files" and path.is_file():
                    used.add(path := tree.get(tree.root, name, file))
                    for document in parse_documents(text_of(reader, path), name):
                        for each in items(document) if isinstance(document, list) else [mapping(document)]:
                            yield each | _path_parameters(Path(name).parent, Path(name).name)


def _path_parameters(folder: Path, filename: str) -> Obj:
    names = {"basename": folder.name, "filename": filename}
    normalized = {f"{key}Normalized": re.sub(r"[^-a-z0-9.]", "-", name.lower()) for key, name in names.items()}
    return {"path": {"path": folder.as_posix(), "segments": list(folder.parts), **names, **normalized}}


def _is_selected(parameters: Obj, selector: Obj) -> bool:
    rules = [(key, "In", [value]) for key, value in mapping(selector, "matchLabels").items()]
    rules += [
        (word(each, "key"), word(each, "operator"), each.get("values") or [])
        for each in items(selector, "matchExpressions")
    ]
    for key, operator, values in rules:
        value = _lookup(parameters, key)
        holds = value is not None and (operator in ("Exists", "DoesNotExist") or value in map(_text, values))
        if holds != (operator in ("In", "Exists")):
            return False
    return True


def _filled(template: Any, parameters: Obj, *, strict: bool = True) -> Any:
    """Only `{{name}}`, `{{.name}}` and `{{index .list N}}` are known."""

    def value(action: re.Match[str]) -> str:
        if (found := _lookup(parameters, action[1])) is None and strict:
            raise NotGenerated(f"its template has {action[0][:80]}, which is not evaluated")
        return action[0] if found is None else found

    if isinstance(template, dict):
        return {
            _filled(key, parameters, strict=strict): _filled(each, parameters, strict=strict)
            for key, each in template.items()
        }
    if isinstance(template, list):
        return [_filled(each, parameters, strict=strict) for each in template]
    return _ACTION.sub(value, template) if isinstance(template, str) else template


def _lookup(parameters: Obj, name: str) -> str | None:
    name = re.sub(r"^index (\S+) (\d+)$", r"\1.\2", re.sub(r"^path\[(\d+)\]$", r"path.segments.\1", name)).lstrip(".")
    steps = [int(step) if step.isdecimal() else step for step in name.split(".")]
    found = parameters[name] if name in parameters else dig(parameters, *steps)
    if name == "path" and isinstance(found, dict):
        found = found.get("path")
    return None if found is None or isinstance(found, dict | list) else _text(found)


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
