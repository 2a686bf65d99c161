"""Changed copies of objects."""

import copy
from collections.abc import Mapping
from typing import Any

from gpurepro.model.fields import mapping
from gpurepro.model.operations import Scene
from gpurepro.model.workload import Path
from gpurepro.objects import Obj, name_of

SAMPLE = "gpurepro.io/sample"
"""On work that stands in for the user's own."""
COPY_OF = "gpurepro.io/copy-of"
_SUFFIX = "-copy"
# Controllers add their own suffixes, so a name that is long already must not grow.
_LONG_NAME = 24


def with_values(obj: Obj, values: Mapping[Path, Any]) -> Obj:
    """Missing mappings are made on the way. None removes a field."""
    changed = copy.deepcopy(obj)
    for (*parents, last), value in values.items():
        inner: Any = changed
        for step in parents:
            if isinstance(inner, dict) and inner.get(step) is None:
                inner[step] = {}
            inner = inner[step]
        if value is None:
            inner.pop(last, None)
        else:
            inner[last] = value
    return changed


def copy_of(scene: Scene) -> Obj:
    """The target's manifest under another name, with a selector that matches none of the original's pods."""
    manifest, name = scene.manifest, name_of(scene.manifest)
    values: dict[Path, Any] = {
        ("metadata", "name"): _marked(name),
        ("metadata", "annotations", COPY_OF): name,
    }
    templates = [each.path for each in scene.type.pod_sets(manifest, scene.graph) if each.path]
    for key, value in mapping(manifest, "spec", "selector", "matchLabels").items():
        values["spec", "selector", "matchLabels", key] = _marked(value)
        values |= {(*path, "metadata", "labels", key): _marked(value) for path in templates}
    return with_values(manifest, values)


def _marked(name: str) -> str:
    stem = name if len(name) <= _LONG_NAME else name[: -len(_SUFFIX)].rstrip("-._")
    return stem + _SUFFIX if stem + _SUFFIX != name else f"{stem}-twin"
