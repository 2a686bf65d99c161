"""Reading and citing what a dump holds."""

import re
from datetime import UTC, datetime

from gpurepro.dump import Event, Excerpt, Found, Row
from gpurepro.model.fields import mapping, word
from gpurepro.objects import Obj, describe, dig

# A table can have any column, such as one made of environment variables or of images with a registry's password.
_QUOTED_COLUMNS = {
    *("NAMESPACE", "NAME", "KIND", "READY", "STATUS", "RESTARTS", "AGE", "COMPLETIONS", "ENDPOINTS"),
    *("QUEUE", "QUEUE-NAME", "RESERVED IN", "ADMITTED BY", "ADMITTED", "FINISHED", "REVISION", "CHART"),
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}


def moment(text: str) -> float | None:
    """Seconds that grow with time, from a timestamp or from an age such as `6m12s`."""
    if re.fullmatch(r"(?:[0-9]{1,5}[smhdy]){1,3}", text):
        return -sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\w)", text))
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def is_before(first: str, second: str) -> bool:
    earlier, later = moment(first), moment(second)
    return earlier is not None and later is not None and (earlier > 0) == (later > 0) and earlier < later


def labels(found: Found) -> Obj:
    return mapping(found.obj, "metadata", "labels")


def annotations(found: Found) -> Obj:
    return mapping(found.obj, "metadata", "annotations")


def owner(found: Found) -> tuple[str, str]:
    """Its kind and name, or two empty strings."""
    first = dig(found.obj, "metadata", "ownerReferences", 0)
    return word(first, "kind"), word(first, "name")


def phase(found: Found) -> str:
    return word(found.obj, "status", "phase")


def all_ready(row: Row) -> bool:
    ready, _, wanted = row["READY"].partition("/")
    return ready == wanted != ""


def cite(found: Found, fact: str) -> Excerpt:
    return Excerpt.of(f"{describe(found.obj).strip()} {fact}", found.place)


def cite_row(row: Row) -> Excerpt:
    return Excerpt.of(" ".join(cell for column, cell in row.cells.items() if column in _QUOTED_COLUMNS), row.place)


def cite_event(event: Event, fact: str = "") -> Excerpt:
    """Without its message, which can repeat anything that a manifest holds."""
    about = f"on {event.kind} {event.name}" if event.name else ""
    return Excerpt.of(f"event {event.reason} {about} {fact}", event.place)
