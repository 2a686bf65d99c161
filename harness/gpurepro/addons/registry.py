"""Finding the add-ons, so that adding one touches only its own module."""

import functools
import importlib
import pkgutil

from gpurepro import addons
from gpurepro.artifacts import Recipe, tools
from gpurepro.install.base import Installer
from gpurepro.stack import KUBERNETES


@functools.cache
def known_addons() -> dict[str, Installer]:
    """In the order of installing."""
    modules = (
        importlib.import_module(f"{addons.__name__}.{each.name}") for each in pkgutil.iter_modules(addons.__path__)
    )
    found: list[Installer] = [module.ADDON for module in modules if hasattr(module, "ADDON")]
    return {addon.name: addon for addon in sorted(found, key=lambda addon: addon.guards_workloads)}


def recipe_of(component: str) -> Recipe:
    return tools.KUBERNETES if component == KUBERNETES else known_addons()[component].recipe
