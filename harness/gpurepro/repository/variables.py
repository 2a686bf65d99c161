"""`${NAME}`, as Flux and simple Terraform templates have it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gpurepro.errors import BadInput
from gpurepro.kube.manifests import parse_objects
from gpurepro.objects import Obj
from gpurepro.yamlfile.writing import as_yaml

_NAME = r"[A-Za-z_][\w.]*"
_VARIABLE = re.compile(rf"\$\$\{{|\$\{{ *({_NAME}) *(?:(:?)[-=]([^{{}}\n]*))?\}}", re.ASCII)
_PLACEHOLDER = re.compile(r"(?<!\$)\$\{ *([^{}\n]+?) *\}")
# Scripts use the same syntax there, and no controller here reads what they hold.
_FREE_TEXT = {"command", "args", "env", "data", "stringData", "annotations", "image", "description"}


def parse_variables(assignments: Iterable[str]) -> dict[str, str]:
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals or not re.fullmatch(_NAME, name.strip(), re.ASCII):
            raise BadInput("--var: expected NAME=VALUE, with a name of letters, digits and _")
        variables[name.strip()] = value
    return variables


def filled(text: str, variables: Mapping[str, str], *, finally_: bool = False, unset: str | None = None) -> str:
    """With the variables that are given.

    Once no more will be (`finally_`), defaults apply, `$${` becomes `${`, and any other is `unset`, if that is given.
    """

    def value(found: re.Match[str]) -> str:
        name, colon, default = found.groups()
        if name is None:
            return "${" if finally_ else found[0]
        if name in variables and (variables[name] or not colon):
            return variables[name]
        if finally_ and default is not None:
            return default
        return unset if finally_ and unset is not None else found[0]

    return _VARIABLE.sub(value, text) if "${" in text else text


def filled_object(obj: Obj, variables: Mapping[str, str], origin: str, *, unset: str | None = None) -> Obj:
    """By its text, as Flux does it, so that `${COUNT}` becomes a number."""
    text = filled(as_yaml(obj, width=1 << 30), variables, finally_=True, unset=unset)
    objects = parse_objects(text, origin := f"{origin}, with its variables filled in")
    if len(objects) != 1:
        raise BadInput(f"{origin}: a value holds a document of its own")
    return objects[0]


def unfilled(value: Any) -> list[str]:
    """The placeholders left in fields that Kubernetes or a controller reads."""
    return list(dict.fromkeys(name[:60] for text in _texts(value) for name in _PLACEHOLDER.findall(text)))


def defaulted(value: Any) -> list[str]:
    """The variables with a default in those fields."""
    return [found[1] for text in _texts(value) for found in _VARIABLE.finditer(text) if found[3] is not None]


def how_to_fill(names: Iterable[str]) -> str:
    plain = [name for name in names if re.fullmatch(_NAME, name, re.ASCII)]
    if not plain:
        return "it holds expressions that only their own tool can fill; render it first"
    return f"it needs {' '.join(f'--var {name}=VALUE' for name in plain[:8])}"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key not in _FREE_TEXT:
                yield from (str(key), *_texts(inner))
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
