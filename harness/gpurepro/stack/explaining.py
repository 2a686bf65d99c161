"""A stack's mistakes in words, each with its key and line."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from gpurepro.stack.values import InnerMistake
from gpurepro.yamlfile import Source

_MOST = 5
_CAUSES = {
    "model_type": "expected keys and values",
    "dict_type": "expected keys and values",
    "tuple_type": "expected a list",
    "path_type": "expected a path",
    "string_type": "expected text, not a list or keys",
    "int_type": "expected a whole number",
    "bool_type": "expected true or false",
    "bool_parsing": "expected true or false",
}


def explained(error: ValidationError, data: dict[str, Any], source: Source) -> list[str]:
    return [_explain(problem, data, source) for problem in error.errors()[:_MOST]]


def line_note(path: Sequence[str | int], data: Any, source: Source) -> str:
    """` (line 7)`, for as much of the path as the file has."""
    line = None
    for step in path:
        line = source.line_of(data, str(step)) or line
        try:
            data = data[step]
        except (LookupError, TypeError):
            break
        line = (isinstance(step, int) and source.line_of(data)) or line
    return f" (line {line})" if line else ""


def _explain(problem: Any, data: dict[str, Any], source: Source) -> str:
    path = [step for step in problem["loc"] if step != "[key]"]
    near = []
    if isinstance(inner := problem.get("ctx", {}).get("error"), InnerMistake):
        path += inner.path
        near = [inner.near] if inner.near else []
    cause = _CAUSES.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    where = ".".join(str(step)[:80] for step in path)
    if where == "schema" and problem["type"] == "literal_error":
        number = f" {problem['input']}" if type(problem["input"]) is int else ""
        where, cause = "", f"schema{number} is not one that this gpurepro reads; write `schema: 1`"
    return (f"{where}: {cause}" if where else cause) + line_note([*path, *near], data, source)
