"""Who owns whom, among the objects of a live cluster or of a dump."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from gpurepro.model.fields import items, word
from gpurepro.model.kinds import NODE, POD, Kind, group_kind_of
from gpurepro.objects import Obj, name_of, namespace_of, uid_of


class Key(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Obj) -> "Key":
        return cls(*group_kind_of(obj), namespace_of(obj), name_of(obj))

    def __str__(self) -> str:
        """`Job default/second`."""
        return f"{self.kind} {self.namespace}{'/' * bool(self.namespace)}{self.name}"


class Graph:
    """Of two objects with one key, the later counts. The objects are shared, so change none."""

    def __init__(self, objects: Iterable[Obj] = ()) -> None:
        self._objects = {Key.of(obj): obj for obj in objects}
        self._of_kind: dict[tuple[str, str], list[Obj]] = defaultdict(list)
        for key, obj in self._objects.items():
            self._of_kind[key.group, key.kind].append(obj)

    def __iter__(self) -> Iterator[Obj]:
        return iter(self._objects.values())

    def get(self, key: Key) -> Obj | None:
        return self._objects.get(key)

    def find(self, kind: Kind, name: str, namespace: str = "") -> Obj | None:
        return self.get(Key(*kind.group_kind, namespace if kind.namespaced else "", name))

    def of_kind(self, kind: Kind) -> list[Obj]:
        """At any version."""
        return self._of_kind.get(kind.group_kind, [])

    def owners(self, obj: Obj) -> list[Obj]:
        """Those that are here, its controller first. A namesake with another uid is no owner."""
        references = sorted(items(obj, "metadata", "ownerReferences"), key=lambda each: not each.get("controller"))
        return [owner for each in references if (owner := self._referred_to(each, namespace_of(obj)))]

    def lineage(self, obj: Obj) -> list[Obj]:
        """The object, its owner, and so on up. A Node owns its static pods only in name."""
        line = [obj]
        while (owners := self.owners(line[-1])) and owners[0]["kind"] != NODE.kind:
            if any(owners[0] is each for each in line):
                break
            line.append(owners[0])
        return line

    def root(self, obj: Obj) -> Obj:
        return self.lineage(obj)[-1]

    def children(self, obj: Obj) -> list[Obj]:
        return self._children.get(Key.of(obj), [])

    def descendants(self, *objects: Obj) -> list[Obj]:
        """All that they own, at any depth, nearest first."""
        found, seen = list(objects), set(map(Key.of, objects))
        for each in found:
            for child in self.children(each):
                if (key := Key.of(child)) not in seen:
                    seen.add(key)
                    found.append(child)
        return found[len(objects) :]

    def pods(self, obj: Obj) -> list[Obj]:
        """A bare pod's is itself."""
        return [each for each in (obj, *self.descendants(obj)) if group_kind_of(each) == POD.group_kind]

    @cached_property
    def _children(self) -> dict[Key, list[Obj]]:
        children = defaultdict(list)
        for obj in self:
            for owner in self.owners(obj):
                children[Key.of(owner)].append(obj)
        return children

    @cached_property
    def _by_uid(self) -> dict[str, Obj]:
        return {uid: obj for obj in self if (uid := uid_of(obj))}

    def _referred_to(self, reference: Obj, namespace: str) -> Obj | None:
        """By name first, since a paste may have no uids and a redactor may have made them all alike."""
        group_kind, name, uid = group_kind_of(reference), word(reference, "name"), word(reference, "uid")
        found = self.get(Key(*group_kind, namespace, name)) or self.get(Key(*group_kind, "", name))
        if not found:
            return None if name else self._by_uid.get(uid)
        return found if not uid or uid_of(found) in ("", uid) else None
