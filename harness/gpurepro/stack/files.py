"""Reading stack files."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gpurepro.errors import BadInput
from gpurepro.paths import CLUSTERS
from gpurepro.stack.addon_names import refusal
from gpurepro.stack.explaining import explained, line_note
from gpurepro.stack.model import Stack
from gpurepro.text import read_text
from gpurepro.yamlfile import Source, parse_typed


def load_stack(path: Path, addons: Collection[str] | None) -> Stack:
    """The stack in a file, with its paths made absolute. `addons` are the names that it may use."""
    source = parse_typed(read_text(path, limit_mib=1), str(path))
    documents = [document for document, _ in source.documents]
    if len(documents) != 1:
        raise BadInput(f"{path}: " + (f"holds {len(documents)} documents, not one" if documents else "is empty"))
    if not isinstance(documents[0], dict):
        raise BadInput(f"{path}: is not a stack; expected keys such as `kubernetes:` and `addons:`")
    return build_stack(documents[0], str(path), path.absolute().parent, addons, source)


@functools.cache
def default_stack() -> Stack:
    return load_stack(CLUSTERS / "default.yaml", None)


def build_stack(
    data: dict[str, Any], origin: str, folder: Path, addons: Collection[str] | None, source: Source | None = None
) -> Stack:
    """`source` has the lines, if the data came from a file."""
    source = source or Source()
    named = data.get("addons")
    for name in named if isinstance(named, dict) else ():
        if addons is not None and name not in addons:
            cause = refusal("add-on", name[:80], addons)
            raise BadInput(f"{origin}: addons: {cause}{line_note(('addons', name), data, source)}")
    try:
        return _anchored(Stack.model_validate(data), origin, folder)
    except ValidationError as error:
        raise BadInput("\n".join(f"{origin}: {each}" for each in explained(error, data, source))) from None


def _anchored(stack: Stack, origin: str, folder: Path) -> Stack:
    def existing(path: Path, key: str) -> Path:
        # Stack files travel from Windows too, so backslashes get a second look.
        for spelling in (path, Path(str(path).replace("\\", "/"))):
            try:
                if (found := folder / spelling.expanduser()).exists():
                    return found
            except (OSError, RuntimeError):
                continue
        raise BadInput(f"{origin}: {key}: {folder / path} does not exist")

    addons = {
        name: addon.model_copy(
            update={
                "config_file": addon.config_file and existing(addon.config_file, f"addons.{name}.configFile"),
                "manifests": addon.manifests and existing(addon.manifests, f"addons.{name}.manifests"),
            }
        )
        for name, addon in stack.addons.items()
    }
    manifests = tuple(existing(path, "manifests") for path in stack.manifests)
    return stack.model_copy(update={"addons": addons, "manifests": manifests})
