"""Every name that has existed in a cluster, which tells a thing that is gone from one that was mistyped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from gpurepro.install.base import CANARY_PREFIX
from gpurepro.kube.waiting import COMPONENT, OBJECT, WORKLOAD, Sought
from gpurepro.objects import Obj, dig, name_of, namespace_of
from gpurepro.text import unknown


class Names:
    def __init__(self) -> None:
        self._known: dict[str, set[str]] = defaultdict(set)

    def add_objects(self, objects: Iterable[Obj]) -> None:
        for obj in objects:
            name, namespace = name_of(obj), namespace_of(obj) or "default"
            if CANARY_PREFIX not in name:
                self._known[OBJECT].add(name)
                self._known[obj["kind"]].add(sought_name(obj))
                if namespace == "default":
                    self._known[WORKLOAD].update(_apps_in(obj))

    def add_components(self, names: Iterable[str]) -> None:
        self._known[COMPONENT].update(names)

    def objection(self, sought: Sought) -> str:
        """Nothing, if the name has existed. An object may be named by its beginning, a component by any part."""
        known = self._known[sought.what]
        if (
            sought.name in known
            or (sought.what == OBJECT and any(each.startswith(sought.name) for each in known))
            or (sought.what == COMPONENT and any(sought.name in each for each in known))
        ):
            return ""
        return unknown(sought.what, sought.name, sorted(known))


def sought_name(obj: Obj) -> str:
    """With its namespace, unless that is the default."""
    return name_of(obj) if namespace_of(obj) in ("", "default") else f"{namespace_of(obj)}/{name_of(obj)}"


def _apps_in(value: Any) -> Iterator[str]:
    """The label by which checks find pods, on a pod or in any template."""
    if isinstance(value, dict):
        if isinstance(dig(value, "spec", "containers"), list):
            yield from filter(None, [dig(value, "metadata", "labels", "app")])
            return
        value = [inner for key, inner in value.items() if key not in ("metadata", "status")]
    for inner in value if isinstance(value, list) else ():
        yield from _apps_in(inner)
