"""Helm values, as Helm and the GitOps tools put them together."""

import copy
import re
from pathlib import Path
from typing import Any

from gpurepro.errors import BadInput
from gpurepro.objects import Obj
from gpurepro.repository.files import text_of
from gpurepro.repository.rendering import Reader
from gpurepro.yamlfile import parse_documents

_LONGEST_LIST = 65536  # as in Helm


def layered(*layers: Obj) -> Obj:
    """Later layers win. A null stays, since it is what removes one of the chart's defaults."""
    result: Obj = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = layered(result[key], value) if both else value
    return result


def read_values(reader: Reader, file: Path) -> Obj:
    return parse_values(text_of(reader, file), reader.tree.name(file))


def parse_values(text: str, origin: str) -> Obj:
    documents = parse_documents(text, origin)
    if not all(isinstance(each, dict) for each in documents):
        raise BadInput(f"{origin}: expected keys and values")
    return layered(*documents)


def with_value(values: Obj, path: str, text: str, origin: str, *, as_text: bool = False) -> Obj:
    """As `helm --set PATH=TEXT` would, or `--set-string`."""
    steps: list[Any] = [
        int(index) if index else key.replace("\\.", ".")
        for key, index in re.findall(r"((?:\\\.|[^.\[\]])+)|\[(\d{1,9})\]", path)
    ]
    if not steps or isinstance(steps[0], int) or any(isinstance(each, int) and each > _LONGEST_LIST for each in steps):
        raise BadInput(f"{origin}: {path[:80]!r} is not the path of a value")
    result: Obj = _set(copy.deepcopy(values), steps, text if as_text else _typed(text))
    return result


def _set(within: Any, steps: list[Any], value: Any) -> Any:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(step, int):
        within = within if isinstance(within, list) else []
        within += [None] * (step + 1 - len(within))
        within[step] = _set(within[step], rest, value)
        return within
    within = within if isinstance(within, dict) else {}
    return within | {step: _set(within.get(step), rest, value)}


def _typed(text: str) -> Any:
    if text.startswith("{") and text.endswith("}"):
        return [_typed(each) for each in text[1:-1].split(",")]
    if re.fullmatch(r"0|-?[1-9]\d{0,17}", text, re.ASCII):
        return int(text)
    return {"true": True, "false": False, "null": None}.get(text.lower(), text)
