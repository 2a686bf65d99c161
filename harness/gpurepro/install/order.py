"""The order of installing."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from gpurepro.errors import BadInput
from gpurepro.install.base import Installer


def in_order(installers: Iterable[Installer]) -> list[Installer]:
    """Each after those that it requires. Otherwise by name, and those that guard workloads last."""
    waiting = sorted(installers, key=lambda each: (each.guards_workloads, each.name))
    names = {each.name for each in waiting}
    earlier = {each.name: {needed.component for needed in each.requires} & names for each in waiting}
    try:
        TopologicalSorter(earlier).prepare()
    except CycleError as error:
        raise BadInput(f"these components require each other: {', '.join(error.args[1][1:])}") from None
    ordered: dict[str, Installer] = {}
    while len(ordered) < len(waiting):
        first = next(each for each in waiting if each.name not in ordered and earlier[each.name] <= ordered.keys())
        ordered[first.name] = first
    return list(ordered.values())
