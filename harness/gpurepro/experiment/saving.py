"""A history as a file. Each snapshot holds only the workloads and queues that differ from the one before."""

import json
from collections.abc import Iterator, Set
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gpurepro.cluster.redaction import redacted
from gpurepro.errors import BadInput
from gpurepro.experiment.history import History
from gpurepro.objects import Obj

_SCHEMA = 1
_PARTS = ("workloads", "queues")
_QUOTING = ("detail", "line", "text")


def history_text(history: History, secrets: Set[str] = frozenset()) -> str:
    data = TypeAdapter(History).dump_python(history, mode="json", exclude_defaults=True)
    last: dict[str, Obj] = {part: {} for part in _PARTS}
    for snapshot in _snapshots(data):
        for part, before in last.items():
            last[part] = now = snapshot.get(part, {})
            changed = {key: view for key, view in now.items() if before.get(key) != view}
            snapshot[part] = dict.fromkeys(sorted(before.keys() - now.keys())) | changed
    for moment in _moments(data):
        for record in (*moment.get("acts", ()), *moment.get("errors", ()), moment.get("trouble", {})):
            record.update({key: redacted(record[key], secrets) for key in _QUOTING if key in record})
    return json.dumps({"schema": _SCHEMA, **data}, separators=(",", ":")) + "\n"


def read_history(text: str, origin: str = "the history") -> History:
    try:
        data = json.loads(text)
        if data["schema"] != _SCHEMA:
            raise BadInput(f"{origin}: has schema {data['schema']!r}, and this gpurepro reads {_SCHEMA}")
        last: dict[str, Obj] = {part: {} for part in _PARTS}
        for snapshot in _snapshots(data):
            for part, before in last.items():
                whole = {key: view for key, view in (before | snapshot[part]).items() if view is not None}
                last[part] = snapshot[part] = whole
        history = TypeAdapter(History).validate_python(data)
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(f"{origin}: not a history: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadInput(f"{origin}: not a history: {type(error).__name__}: {error}") from None
    if not (history.rounds and all(each.moments for each in history.rounds)):
        raise BadInput(f"{origin}: not a history: it has no round, or a round has no moment")
    return history


def _moments(data: Any) -> Iterator[Obj]:
    return (moment for each in data.get("rounds", ()) for moment in each["moments"])


def _snapshots(data: Any) -> Iterator[Obj]:
    return (moment[key] for moment in _moments(data) for key in ("early", "snapshot") if key in moment)
