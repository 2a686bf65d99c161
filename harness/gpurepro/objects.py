"""Kubernetes objects as plain dictionaries."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

Obj = dict[str, Any]


def dig(value: Any, *path: str | int, default: Any = None) -> Any:
    """The value at a path, or the default where the path is missing, null or of another shape."""
    for step in path:
        # A large dump comes here millions of times, and the test for a Mapping is slow.
        if type(value) is dict and type(step) is str:
            value = value.get(step)
        elif value is None:
            return default
        elif isinstance(step, str) and isinstance(value, Mapping):
            value = value.get(step)
        elif isinstance(step, int) and isinstance(value, list) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return default
    return default if value is None else value


def _metadata(obj: Obj, field: str) -> str:
    """`dig`, for the fields that are read most."""
    try:
        value = obj["metadata"].get(field)
    except (KeyError, TypeError, AttributeError):
        return ""
    return "" if value is None else str(value)


def name_of(obj: Obj) -> str:
    return _metadata(obj, "name")


def namespace_of(obj: Obj) -> str:
    return _metadata(obj, "namespace")


def uid_of(obj: Obj) -> str:
    return _metadata(obj, "uid")


def qualified_name(obj: Obj) -> str:
    return "/".join(filter(None, (namespace_of(obj), name_of(obj))))


def describe(obj: Obj) -> str:
    """`Job default/second`."""
    return f"{obj.get('kind', 'object')} {qualified_name(obj)}"


def condition(obj: Obj | None, kind: str) -> Obj:
    """The status condition of that type, or an empty one."""
    found = dig(obj, "status", "conditions")
    for each in found if isinstance(found, list) else ():
        if isinstance(each, dict) and each.get("type") == kind:
            return each
    return {}


def is_true(obj: Obj | None, kind: str) -> bool:
    return condition(obj, kind).get("status") == "True"


def is_deleting(obj: Obj) -> bool:
    return bool(_metadata(obj, "deletionTimestamp"))


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Obj:
    """A JSON merge patch: mappings merge, null deletes, anything else replaces."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Mapping):
            current = result.get(key)
            result[key] = merged(current if isinstance(current, Mapping) else {}, value)
        else:
            result[key] = value
    return result


def merge_patch(before: Obj, after: Obj) -> Obj:
    """The JSON merge patch that turns one into the other."""
    return dict.fromkeys(before.keys() - after.keys()) | {
        key: merge_patch(before[key], value) if isinstance(value, dict) and isinstance(before.get(key), dict) else value
        for key, value in after.items()
        if before.get(key) != value
    }


def leaves(value: object) -> Iterator[str]:
    """Each string and number in it, as text."""
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from leaves(inner)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def timestamp(*, seconds_ago: int = 0) -> str:
    """Now, as Kubernetes writes a time."""
    return (datetime.now(UTC) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")
