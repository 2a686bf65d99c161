"""Reading and citing what a dump holds."""

from gpurepro.dump import Event, Excerpt, Found, Row
from gpurepro.model.fields import mapping, word
from gpurepro.objects import Obj, describe, dig

# A table can have any column, such as one made of environment variables or of images with a registry's password.
_QUOTED_COLUMNS = {
    *("NAMESPACE", "NAME", "KIND", "READY", "STATUS", "RESTARTS", "AGE", "COMPLETIONS", "ENDPOINTS"),
    *("QUEUE", "QUEUE-NAME", "RESERVED IN", "ADMITTED BY", "ADMITTED", "FINISHED", "REVISION", "CHART"),
}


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


def made_since(found: Found, condition: Obj) -> bool:
    """It is no older than that condition's last change. Not so where either time is not shown."""
    return "" < word(condition, "lastTransitionTime") <= word(found.obj, "metadata", "creationTimestamp")
