"""The forms of names, labels and quantities, and picking from a dump's objects what has them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from gpurepro.model import Key, Path
from gpurepro.model.fields import mapping
from gpurepro.objects import Obj

NAME_FORM = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
LABEL_VALUE_FORM = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
KEY_FORM = rf"([-a-z0-9.]{{1,253}}/)?{LABEL_VALUE_FORM}"
QUANTITY_FORM = r"\+?(\d{1,24}(\.\d{0,19})?|\.\d{1,9})([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d\d?)?"


def only(source: Obj, keys: Iterable[str]) -> Obj:
    return {key: source[key] for key in keys if source.get(key) is not None}


def filled(source: Obj) -> Obj:
    return {key: value for key, value in source.items() if value not in (None, "", [], {})}


def replaced(value: Any, path: Path, new: Any) -> Any:
    """A copy with that at the path, or with nothing there for None. The dump's own objects are never changed."""
    if not path:
        return new
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        return [replaced(each, rest, new) if at == step else each for at, each in enumerate(value)]
    inner = replaced(mapping(value).get(step), rest, new)
    return {key: each for key, each in (mapping(value) | {step: inner}).items() if each is not None}


def described(key: Key) -> str:
    """Fit to share. An owner's reference or a node's name may be any text."""
    kind, name = key.kind if is_kind(key.kind) else "Object", key.name if is_name(key.name) else "unnamed"
    return str(key._replace(kind=kind, name=name))


def is_name(text: Any) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(NAME_FORM, text))


def is_key(text: str) -> bool:
    return bool(re.fullmatch(KEY_FORM, text, re.ASCII))


def is_kind(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Z][A-Za-z0-9]{0,62}", text))


def namespace_setting(namespace: str, usual: str) -> Obj:
    """An add-on's key in the stack file."""
    fits_a_stack = re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,55}[a-z0-9])?", namespace)
    return {"namespace": namespace} if fits_a_stack and namespace != usual else {}


def valid_labels(labels: Obj) -> dict[str, str]:
    """Without those that a redactor has spoiled."""
    texts = {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in labels.items()}
    is_value = re.compile(f"({LABEL_VALUE_FORM})?", re.ASCII).fullmatch
    return {key: text for key, text in texts.items() if is_key(key) and is_value(text)}


def labels_of(obj: Obj) -> dict[str, str]:
    return valid_labels(mapping(obj, "metadata", "labels"))


def amounts(resources: Obj) -> dict[str, Decimal]:
    """Those that are quantities."""
    from kubernetes.utils import parse_quantity

    quantity = re.compile(QUANTITY_FORM, re.ASCII)
    valid = {name: str(text) for name, text in resources.items() if is_key(name) and quantity.fullmatch(str(text))}
    return {name: parse_quantity(text) for name, text in valid.items()}
