"""Finds the objects in parsed JSON or YAML."""

from typing import Any

from gpurepro.dump.collector import Collector
from gpurepro.dump.coverage import Coverage
from gpurepro.dump.model import Place
from gpurepro.dump.trimming import trimmed
from gpurepro.objects import Obj, dig, name_of, uid_of

KEY_TWICE = "a key is given twice, so one of its values is lost: is a `---` or a `- ` missing?"
# These come in thousands and their shape is unmistakable, so they need not wait for their list to name its kind.
_UNMISTAKABLE = ("Pod", "Node", "Event")


def take(value: Any, place: Place, collector: Collector, *, intact: bool = True) -> bool:
    """Collects what a value holds. True if that says all there is to say, so that it is not free text as well."""
    if isinstance(value, dict) and isinstance(value.get("items"), list):
        value, header = value["items"], value
    elif isinstance(value, list):
        header = {}
    else:
        return isinstance(value, dict) and _take_mapping(value, place, collector, intact)
    items = Items(collector, header)
    understood = [items.add(item, place, intact=intact) for item in value if isinstance(item, dict)]
    items.close(is_whole=intact)
    return all(understood) and bool(understood or header)


class Items:
    """The items of a List or a bare array, one at a time. The header may be completed after them."""

    def __init__(self, collector: Collector, header: Obj) -> None:
        self._collector = collector
        self._header = header
        self._coverage = Coverage()
        self._waiting: list[tuple[Obj, Place, bool]] = []
        self._conditions: list[tuple[Obj, Place]] = []

    def add(self, item: Any, place: Place, *, intact: bool = True) -> bool:
        self._coverage.note(item if isinstance(item, dict) else {}, intact=intact)
        if not isinstance(item, dict):
            return False
        if _is_condition(item):
            self._conditions.append((item, place))
            return "status" in item
        if item.get("kind") or not name_of(item):
            return _take_mapping(item, place, self._collector, intact)
        if self._kind or self._collector.vocabulary.kind_by_shape(item) in _UNMISTAKABLE:
            return _take_mapping(self._typed(item), place, self._collector, intact)
        self._waiting.append((self._collector.share(trimmed(item)), place, intact))
        return True

    def close(self, *, is_whole: bool = False) -> None:
        """`is_whole` says that the list's end was seen."""
        if is_whole:
            self._collector.listed |= self._coverage.whole_kinds(self._header, self._collector.vocabulary.kinds)
        for item, place, intact in self._waiting:
            _take_mapping(self._typed(item), place, self._collector, intact)
        if self._conditions:
            fragment = {"conditions": [condition for condition, _ in self._conditions]}
            _take_mapping(fragment, self._conditions[0][1], self._collector, intact=False)

    @property
    def _kind(self) -> str:
        kind = str(self._header.get("kind"))
        return kind.removesuffix("List") if kind.endswith("List") else ""

    def _typed(self, item: Obj) -> Obj:
        return {"apiVersion": self._header.get("apiVersion"), **item, "kind": self._kind} if self._kind else item


def take_fragment(obj: Obj, place: Place, collector: Collector) -> bool:
    """Collects part of an object. True if it has a condition's status, which says more than the words around it."""
    collector.add_object(obj, place, partial=True)
    conditions = dig(obj, "status", "conditions")
    return isinstance(conditions, list) and any(dig(each, "status") is not None for each in conditions)


def _take_mapping(value: Obj, place: Place, collector: Collector, intact: bool) -> bool:
    if collector.clues.from_version_document(value, place):
        return True
    if isinstance(value.get("object"), dict) and "type" in value:
        value = value["object"]  # from a watch
    if _is_condition(value):
        value = {"conditions": [value]}
    if "conditions" in value and "status" not in value and "metadata" not in value:
        value = {"status": value}
    stated = value.get("kind")
    # A remark after the kind is no part of it, and could be anything.
    kind = stated.partition(" ")[0] if stated and isinstance(stated, str) else collector.vocabulary.kind_by_shape(value)
    has_parts = any(isinstance(value.get(part), dict) for part in ("metadata", "spec", "status"))
    if kind == "Status" or not (has_parts or kind == "Event" or (kind and "apiVersion" in value)):
        return kind == "Secret"
    obj = {key: part for key, part in value.items() if key != "kind"} | ({"kind": kind} if kind else {})
    named = name_of(obj) or dig(obj, "metadata", "generateName")
    if kind and named and (uid_of(obj) or (intact and obj.get("apiVersion"))):
        if not obj.get("apiVersion") and not stated and (version := collector.vocabulary.built_in_version(kind)):
            obj["apiVersion"] = version
        collector.add_object(obj, place, partial=not intact)
        return True
    return take_fragment(obj, place, collector) or kind == "Secret" or bool(uid_of(obj))


def _is_condition(value: Obj) -> bool:
    if "metadata" in value or "kind" in value or "involvedObject" in value:
        return False
    if "status" in value:
        return str(value["status"]) in ("True", "False", "Unknown")
    return "lastTransitionTime" in value or ("message" in value and "reason" in value)
