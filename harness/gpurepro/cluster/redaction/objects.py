"""Which fields of a Kubernetes object may be shown. One that is not listed here is left out."""

from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from gpurepro.cluster.redaction.lists import lists
from gpurepro.cluster.redaction.settings import Withhold, embedded, shown_image, shown_setting
from gpurepro.cluster.redaction.text import REDACTED
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, dig, name_of

# Bulk that repeats the words of everything else.
_IGNORED = ("managedFields", "schema", "additionalPrinterColumns", "subresources")


def shown_objects(objects: Sequence[Obj], withhold: Withhold = lambda _: None) -> list[Obj]:
    """They are taken together, because a label is shown only if one of them selects it."""
    return list(map(_Filter(objects, withhold).shown, objects))


class _Filter:
    def __init__(self, objects: Sequence[Obj], withhold: Withhold) -> None:
        self._withhold = withhold
        self._lists = lists()
        self._names = set(map(name_of, objects))
        self._selected = {pair for obj in objects if self._lists.knows(obj) for pair in _selected_by(obj.get("spec"))}
        self._selected_keys = {key for key, _ in self._selected}
        self._of_node = False

    def shown(self, obj: Obj) -> Obj:
        self._of_node = obj.get("kind") == "Node"
        if obj.get("kind") == "Event":
            return dict(self._whole(obj))
        head = {key: obj[key] for key in ("apiVersion", "kind", "metadata") if key in obj}
        body = {key: value for key, value in obj.items() if key not in head}
        if not self._lists.knows(obj):
            return dict(self._listed(head) | (self._pod_templates(body) or {}))
        if (own := self._lists.specs.get(group_kind_of(obj))) and (spec := mapping(body, "spec")):
            others = self._pod_templates({key: value for key, value in spec.items() if key not in own})
            body["spec"] = {key: value for key, value in spec.items() if key in own} | (others or {})
        status = {"status": self._whole(body.pop("status"))} if "status" in body else {}
        data = {"data": self._entries(body.pop("data"))} if obj["kind"] == "ConfigMap" and "data" in body else {}
        return dict(self._listed(head | body) | data | status)

    def _listed(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._listed(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, inner in value.items():
            if key == "env" and isinstance(inner, list):
                self._withhold([dig(each, "value", default=None if isinstance(each, dict) else each) for each in inner])
                kept[key] = [self._listed(each | {"value": None}) for each in inner if isinstance(each, dict)]
            elif key in self._lists.sections or key in ("labels", "annotations", "image"):
                kept |= self._whole({key: inner})
            elif key in self._lists.fields or isinstance(inner, int):
                kept[key] = self._listed(inner)
            elif key not in _IGNORED:
                self._withhold(inner)
        return kept

    def _whole(self, value: Any) -> Any:
        """All but the parts of a spec that controllers copy into a status."""
        if isinstance(value, list):
            return [self._whole(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        kept: Obj = {}
        for key, inner in value.items():
            if key in ("labels", "annotations"):
                kept[key] = self._marks(inner, are_labels=key == "labels")
            elif key in ("image", "imageID") and isinstance(inner, str):
                kept[key] = shown_image(inner, self._withhold)
            elif key == "image" or key in self._lists.copied:
                self._withhold(inner)
            elif key not in _IGNORED:
                kept[key] = self._whole(inner)
        return kept

    def _marks(self, marks: Any, *, are_labels: bool) -> Obj:
        def is_shown(key: str, value: str) -> bool:
            selected = (key, value) in self._selected or (self._of_node and key in self._selected_keys)
            return (
                not value
                or bool(self._lists.marks.fullmatch(key))
                or (are_labels and (selected or value in self._names))
            )

        if not isinstance(marks, dict):
            self._withhold(marks)
            return {}
        hidden = {key: value for key, value in marks.items() if not is_shown(str(key), str(value))}
        self._withhold(hidden)
        return marks | dict.fromkeys(hidden, REDACTED)

    def _entries(self, data: Any) -> Obj:
        """A ConfigMap's keys, and what may be shown of an add-on's configuration."""
        if not isinstance(data, dict):
            self._withhold(data)
            return {}
        kept = {}
        for key, text in data.items():
            if (settings := embedded(str(text))) is None:
                self._withhold(text)
            kept[key] = yaml.safe_dump(shown_setting("", settings, self._withhold)) if settings else REDACTED
        return kept

    def _pod_templates(self, value: Any) -> Any:
        """In a kind that is not known here, any field may hold anything. Null where there is no pod template."""
        if isinstance(dig(value, "spec", "containers"), list):
            return self._listed(value)
        if isinstance(value, dict):
            return {key: kept for key, inner in value.items() if (kept := self._pod_templates(inner))} or None
        if isinstance(value, list):
            return list(filter(None, map(self._pod_templates, value))) or None
        self._withhold(value)
        return None


def _selected_by(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each label that a selector in a spec asks for. A key that is asked for alone comes with no value."""
    if isinstance(value, list):
        for inner in value:
            yield from _selected_by(inner, key)
    elif isinstance(value, dict) and key == "matchExpressions":
        values = value.get("values")
        yield from ((str(value.get("key")), str(each)) for each in (values if isinstance(values, list) else [""]))
    elif isinstance(value, dict):
        for name, inner in value.items():
            if isinstance(inner, dict | list):
                yield from _selected_by(inner, name)
            elif key in lists().label_fields:
                yield str(name), str(inner)
            elif name in lists().key_fields:
                yield str(inner), ""
