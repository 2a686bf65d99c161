"""A dump's objects by name, and which of them a capture has accounted for."""

import re
from collections import Counter
from collections.abc import Mapping

from gpurepro.capturing.fields import described, is_name
from gpurepro.capturing.notes import Notes
from gpurepro.dump import Dump, Found
from gpurepro.dump.versions_in_text import VersionPatterns
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Graph, Key, Kind, KnownKinds
from gpurepro.model.fields import items, word
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, dig

_POLICIES = ("MutatingAdmissionPolicy", "ValidatingAdmissionPolicy")
_API_VERSION = re.compile(r"([-a-z0-9.]+/)?v\d{1,3}((alpha|beta)\d{1,3})?", re.ASCII)
_LONGEST_PREFIX = 56


class Inventory:
    """The objects are the dump's own, which share their parts: build new ones from them, and change none."""

    def __init__(self, dump: Dump, kinds: KnownKinds, versions: Mapping[str, str] = {}) -> None:
        """`versions` has, by kind, the API version of an object that shows none, where it is not the usual one."""
        self.dump = dump
        self.kinds = kinds
        self.notes = Notes()
        self.objects: dict[Key, Obj] = {}
        self.partial: set[Key] = set()
        self.nameless: set[str] = set()
        """The kinds of the objects that could not be listed."""
        self._used: set[Key] = set()
        self._ambiguous: set[Key] = set()
        self._finder = VersionPatterns(kinds.components)
        self._names = {found.name for found in dump.objects}
        self._generated: Counter[str] = Counter()
        usual = (kinds.named(each.kind) or each for each in kinds.kinds)
        self._versions = {kind.kind: kind.api_version for kind in usual} | dict(versions)
        self._cluster_wide = {kind.group_kind for kind in kinds.kinds if not kind.namespaced}
        for found in sorted(dump.objects, key=lambda found: not found.partial):  # a whole one replaces a part
            self._add(found)
        self.graph = Graph(self.objects.values())

    def of_kind(self, kind: Kind) -> dict[Key, Obj]:
        """At any version."""
        return {Key.of(obj): obj for obj in self.graph.of_kind(kind)}

    def lists(self, kind: Kind) -> bool:
        """Whether it has every object of that kind, so that one which it lacks does not exist."""
        return kind.kind in self.dump.listed

    def components_in(self, obj: Obj) -> set[str]:
        """The add-ons whose images a pod or a workload runs."""
        containers = (each for spec in pod_specs(obj.get("spec")) for each in items(spec, "containers"))
        return set(filter(None, (self._finder.component_of(word(each, "image")) for each in containers)))

    def unexplained(self) -> dict[Key, Obj]:
        """Those that were neither used nor left out."""
        return {key: obj for key, obj in self.objects.items() if key not in self._used}

    def lineage(self, key: Key) -> list[Key]:
        """The object, its owner, and so on. The last may be missing from the dump."""
        line: list[Key] = []
        above: Key | None = key
        # What has taken a deleted owner's name stands for it.
        while above and above not in line:
            if above not in self.objects:
                return [*line, above]
            line += (each for obj in self.graph.lineage(self.objects[above]) if (each := Key.of(obj)) not in line)
            references = items(self.objects[line[-1]], "metadata", "ownerReferences")
            named = (
                Key(*group_kind_of(each), key.namespace, word(each, "name"))
                for each in references
                if each.get("controller")
            )
            above = next(named, None)
        return line

    def use(self, key: Key) -> None:
        self._used.add(key)
        if key in self.partial:
            self.notes.assume(described(key), "it was read in part, so it may lack fields")
        if key in self._ambiguous:
            self.notes.assume(described(key), "the dump has several of that name that differ; the last is used")

    def leave_out(self, key: Key, reason: str) -> None:
        if key not in self._used:
            self._used.add(key)
            self.notes.leave_out(key.kind, reason)

    def _add(self, found: Found) -> None:
        version = found.obj.get("apiVersion") or self._versions.get(found.kind, "")
        group = version.rpartition("/")[0]
        cluster_wide = (group, found.kind) in self._cluster_wide or found.kind in _POLICIES
        namespace = "" if cluster_wide else found.namespace or "default"
        name = found.name or self._generated_name(found)
        # A redactor may hide the address in a node's name, and nodes get new names anyway.
        named = name if found.kind == "Node" else is_name(name) and is_name(namespace or "default")
        if not named or not _API_VERSION.fullmatch(version):
            self.notes.leave_out(found.kind, "with no usable name or API version")
            self.nameless.add(found.kind)
            return
        key = Key(group, found.kind, namespace, name)
        if key.kind == "Node" and key in self.objects and not is_name(key.name):
            key = key._replace(name=f"{key.name} {len(self.objects)}")
        if key in self.objects and key not in self.partial and self.objects[key].get("spec") != found.obj.get("spec"):
            self._ambiguous.add(key)
        metadata = found.obj["metadata"] | {"name": key.name, "namespace": namespace}
        if owners := items(metadata, "ownerReferences"):
            usual = self._versions.get
            metadata["ownerReferences"] = [{"apiVersion": usual(word(each, "kind"), "")} | each for each in owners]
        self.objects[key] = found.obj | {"apiVersion": version, "metadata": metadata}
        (self.partial.add if found.partial else self.partial.discard)(key)

    def _generated_name(self, found: Found) -> str:
        """As the API server would make one, but the same each time."""
        prefix = str(dig(found.obj, "metadata", "generateName", default=""))[:_LONGEST_PREFIX]
        while prefix:
            self._generated[prefix] += 1
            if (name := f"{prefix}{self._generated[prefix]}") not in self._names:
                self._names.add(name)
                return name
        return ""
