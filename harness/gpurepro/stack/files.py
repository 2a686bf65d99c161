"""Reading stack files."""

import functools
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gpurepro.errors import BadInput
from gpurepro.paths import CLUSTERS
from gpurepro.stack.addon_names import refusal
from gpurepro.stack.explaining import explained, line_note
from gpurepro.stack.model import KUBERNETES, PlatformStack, Stack
from gpurepro.text import read_text
from gpurepro.yamlfile import Source, parse_typed

_NO_VERSION = "0.0"


@dataclass(frozen=True)
class PlatformFile:
    """A stack file that has `platform:`, and so is a stack only once that folder is read."""

    folder: Path
    data: dict[str, Any] = field(default_factory=dict)
    """Its other keys."""
    variables: dict[str, str] = field(default_factory=dict)


def load_stack(path: Path, addons: Collection[str] | None) -> Stack:
    """For a file that is a whole stack. What users name goes through `repository.loading`."""
    if not isinstance(stack := read_stack_file(path, addons), Stack):
        raise BadInput(f"{path}: `platform` cannot be used here")
    return stack


def read_stack_file(path: Path, addons: Collection[str] | None) -> Stack | PlatformFile:
    """With its paths made absolute. `addons` are the names that it may use."""
    source = parse_typed(read_text(path, limit_mib=1), str(path))
    documents = [document for document, _ in source.documents]
    if len(documents) != 1:
        raise BadInput(f"{path}: " + (f"holds {len(documents)} documents, not one" if documents else "is empty"))
    if not isinstance(documents[0], dict):
        raise BadInput(f"{path}: is not a stack; expected keys such as `kubernetes:` and `addons:`")
    if "platform" in documents[0]:
        return _platform_file(documents[0], path, addons, source)
    return build_stack(documents[0], str(path), path.absolute().parent, addons, source)


def _platform_file(data: dict[str, Any], path: Path, addons: Collection[str] | None, source: Source) -> PlatformFile:
    """It may leave out any version, so it is checked with stand-ins for those."""
    named = data["addons"] if isinstance(data.get("addons"), dict) else {}
    for holder, name in ((data, KUBERNETES), *((named, name) for name in named)):
        holder[name] = {} if holder.get(name) is None else holder[name]
        if isinstance(holder[name], dict):
            holder[name].setdefault("version", _NO_VERSION)
    stack = build_stack(data, str(path), path.absolute().parent, addons, source, PlatformStack)
    assert isinstance(stack, PlatformStack)
    if not (folder := _existing(stack.platform, path.absolute().parent, f"{path}: platform")).is_dir():
        raise BadInput(f"{path}: platform: {folder} is not a folder")
    given = stack.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"platform", "vars"})
    for section in (given[KUBERNETES], *given.get("addons", {}).values()):
        if section["version"] == _NO_VERSION:
            del section["version"]
    return PlatformFile(folder, given, stack.vars)


@functools.cache
def default_stack() -> Stack:
    return load_stack(CLUSTERS / "default.yaml", None)


def build_stack(
    data: dict[str, Any],
    origin: str,
    folder: Path,
    addons: Collection[str] | None,
    source: Source | None = None,
    model: type[Stack] = Stack,
) -> Stack:
    """`source` has the lines, if the data came from a file."""
    source = source or Source()
    named = data.get("addons")
    for name in named if isinstance(named, dict) else ():
        if addons is not None and name not in addons:
            cause = refusal("add-on", name[:80], addons)
            raise BadInput(f"{origin}: addons: {cause}{line_note(('addons', name), data, source)}")
    try:
        return _anchored(model.model_validate(data), origin, folder)
    except ValidationError as error:
        raise BadInput("\n".join(f"{origin}: {each}" for each in explained(error, data, source))) from None


def _existing(path: Path, folder: Path, origin: str) -> Path:
    # Stack files travel from Windows too, so backslashes get a second look.
    for spelling in (path, Path(str(path).replace("\\", "/"))):
        try:
            if (found := folder / spelling.expanduser()).exists():
                return found
        except (OSError, RuntimeError):
            continue
    raise BadInput(f"{origin}: {folder / path} does not exist")


def _anchored(stack: Stack, origin: str, folder: Path) -> Stack:
    def existing(path: Path, key: str) -> Path:
        return _existing(path, folder, f"{origin}: {key}")

    addons = {
        name: addon.model_copy(
            update={
                "config_file": addon.config_file and existing(addon.config_file, f"addons.{name}.configFile"),
                "manifests": addon.manifests and existing(addon.manifests, f"addons.{name}.manifests"),
                "helm": addon.helm
                and addon.helm.model_copy(
                    update={"chart": addon.helm.chart and existing(addon.helm.chart, f"addons.{name}.helm.chart")}
                ),
            }
        )
        for name, addon in stack.addons.items()
    }
    manifests = tuple(existing(path, "manifests") for path in stack.manifests)
    return stack.model_copy(update={"addons": addons, "manifests": manifests})
