"""Finding the components by their entry points, gpurepro's own and a third party's alike."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from gpurepro.artifacts import Recipe, tools
from gpurepro.artifacts.progress import say
from gpurepro.errors import BadInput
from gpurepro.install.base import Installer
from gpurepro.install.order import in_order
from gpurepro.model import Component, KnownKinds, Ref
from gpurepro.stack import KUBERNETES
from gpurepro.stack.addon_names import AddonNames

GROUP = "gpurepro.components"


@dataclass
class _Found:
    working: dict[str, Component] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)
    """Why each cannot be used."""


def components() -> dict[str, Component]:
    """Those that import, by name. Raises BadInput if two have one name."""
    return _found().working


@functools.cache
def known_kinds() -> KnownKinds:
    return KnownKinds(components().values())


def addon_names() -> list[str]:
    """What a stack may name. A broken one is among them, so that such a stack is told why it cannot run."""
    usable = [name for name, each in components().items() if each.install]
    return AddonNames([*usable, *_found().broken], components().keys() - usable)


def installer_of(name: str) -> Installer:
    """Raises BadInput."""
    if name not in components():
        raise BadInput(_found().broken.get(name) or f"no component named {name} is installed")
    if not (ref := components()[name].install):
        raise BadInput(f"gpurepro knows {name} in dumps, and cannot install it")
    if not isinstance(installer := _loaded(name, ref), Installer) or installer.name != name:
        raise BadInput(f"the component {name} cannot be used: {ref.target} is not an Installer of that name")
    return installer


def installers(names: Iterable[str]) -> list[Installer]:
    """In the order of installing."""
    return in_order(map(installer_of, names))


def hooks(field_name: str, among: Iterable[str] | None = None) -> dict[str, Any]:
    """What each component's `Ref` in that field points to.

    One that fails to import raises BadInput if it was asked for by name. Otherwise it is named, and left out.
    """
    found = {}
    for name in components() if among is None else among:
        if ref := getattr(components().get(name), field_name, None):
            try:
                found[name] = _loaded(name, ref)
            except BadInput as error:
                if among is not None:
                    raise
                _warn(str(error))
    return found


def recipe_of(component: str) -> Recipe:
    return tools.KUBERNETES if component == KUBERNETES else installer_of(component).recipe


def addon_recipes() -> list[Recipe]:
    """Of those that can be installed."""
    return [each.recipe for each in hooks("install").values() if isinstance(each, Installer)]


@functools.cache
def _found() -> _Found:
    found = _Found()
    origins = {KUBERNETES: "gpurepro"}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        name = entry.name
        try:
            component = _loaded(name, Ref(entry.value))
            if not isinstance(component, Component):
                raise BadInput(f"the component {name} cannot be used: {entry.value} is not a Component")
            name = component.name
            found.working[name] = component
        except BadInput as error:
            found.broken[name] = str(error)
            _warn(str(error))
        if name in origins:
            raise BadInput(f"two components are named {name}: one from {origins[name]}, and one from {_origin(entry)}")
        origins[name] = _origin(entry)
    return found


def _loaded(name: str, ref: Ref) -> Any:
    try:
        return ref.load()
    except (Exception, SystemExit) as error:  # another package's code may raise anything
        cause = f"{type(error).__name__}: {error}"
        raise BadInput(f"the component {name} cannot be used: {ref.target} fails to import: {cause}") from None


def _origin(entry: EntryPoint) -> str:
    return f"the package {entry.dist.name} ({entry.value})" if entry.dist else entry.value


@functools.cache
def _warn(problem: str) -> None:
    say(f"warning: {problem}")
