"""Which kinds a saved list holds in full. It does not say how it was asked for, so only its items can show that."""

from gpurepro.model import KnownKinds
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, dig, namespace_of, uid_of


class Coverage:
    def __init__(self) -> None:
        self._kinds: set[tuple[str, str]] = set()
        self._namespaces: set[str] = set()
        self._has_unlabelled = False
        self._is_spoiled = False

    def note(self, obj: Obj, *, intact: bool) -> None:
        self._kinds.add(group_kind_of(obj))
        self._namespaces.add(namespace_of(obj))
        self._has_unlabelled = self._has_unlabelled or not dig(obj, "metadata", "labels")
        self._is_spoiled = self._is_spoiled or not (intact and uid_of(obj))

    def whole_kinds(self, header: Obj, kinds: KnownKinds) -> set[str]:
        """Of a list that was read to its end."""
        name = str(header.get("kind"))
        if self._is_spoiled or dig(header, "metadata", "continue") or not name.endswith("List"):
            return set()
        if name != "List":
            # The API server's own answer, as dump tools save it. For a kind in namespaces, they ask for one at a time.
            group, _ = group_kind_of(header)
            known = kinds.named(name.removesuffix("List"))
            return {known.kind} if known and known.group == group and not known.namespaced else set()
        # kubectl takes no names with -A, and one selector for all kinds. A field selector suits only one kind.
        if len(self._namespaces - {""}) < 2 or len(self._kinds) < 2 or not self._has_unlabelled:
            return set()
        return {kind for group, kind in self._kinds if (known := kinds.named(kind)) and known.group == group}
