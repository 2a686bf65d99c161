"""A dump's objects by name, and who owns whom."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gpurepro.addons.registry import known_kinds
from gpurepro.capturing.fields import is_kind, is_name, mappings
from gpurepro.capturing.notes import Notes
from gpurepro.dump import Dump, Found
from gpurepro.objects import Obj, dig

KUEUE_GROUP = "kueue.x-k8s.io"
LWS_GROUP = "leaderworkerset.x-k8s.io"
GANG_GROUP = "scheduling.k8s.io"

_CLUSTER_WIDE = {
    *("Namespace", "Node", "PriorityClass", "RuntimeClass"),
    *("ClusterQueue", "ResourceFlavor", "Cohort", "Topology", "WorkloadPriorityClass"),
    *("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
    *("MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"),
}
_API_VERSION = re.compile(r"([-a-z0-9.]+/)?v\d{1,3}((alpha|beta)\d{1,3})?", re.ASCII)
_LONGEST_LINEAGE = 16
_LONGEST_PREFIX = 56


class Key(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str

    @property
    def described(self) -> str:
        """Fit to share. An owner's reference or a node's name may be any text."""
        name = self.name if is_name(self.name) else "unnamed"
        return f"{self.kind if is_kind(self.kind) else 'Object'} {self.namespace}{'/' * bool(self.namespace)}{name}"


class Inventory:
    """The objects are the dump's own, which share their parts: build new ones from them, and change none."""

    def __init__(self, dump: Dump, notes: Notes) -> None:
        self.objects: dict[Key, Obj] = {}
        self.partial: set[Key] = set()
        self.heads: set[Key] = set()
        """The topmost objects of the pieces of work that were looked at."""
        self.nameless: set[str] = set()
        """The kinds of the objects that could not be listed."""
        self._used: set[Key] = set()
        self._ambiguous: set[Key] = set()
        self._names = {found.name for found in dump.objects}
        self._generated: Counter[str] = Counter()
        self._notes = notes
        kueue = dump.versions.get("kueue")
        self._old_kueue = bool(kueue and kueue.version.within("<0.15"))
        for found in sorted(dump.objects, key=lambda found: not found.partial):  # a whole one replaces a part
            self._add(found)

    def of_kind(self, group: str, kind: str) -> dict[Key, Obj]:
        return {key: obj for key, obj in self.objects.items() if key[:2] == (group, kind)}

    def unexplained(self) -> dict[Key, Obj]:
        """Those that were neither used nor left out."""
        return {key: obj for key, obj in self.objects.items() if key not in self._used}

    def lineage(self, key: Key) -> list[Key]:
        """The object, its owner, and so on. The last may be missing from the dump."""
        line = [key]
        while len(line) < _LONGEST_LINEAGE and (owner := next(self._owners(line[-1]), None)) and owner not in line:
            line.append(owner)
        return line

    def use(self, key: Key) -> None:
        self._used.add(key)
        if key in self.partial:
            self._notes.assume(key.described, "it was read in part, so it may lack fields")
        if key in self._ambiguous:
            self._notes.assume(key.described, "the dump has several of that name that differ; the last is used")

    def leave_out(self, key: Key, reason: str) -> None:
        if key not in self._used:
            self._used.add(key)
            self._notes.leave_out(key.kind, reason)

    def _owners(self, key: Key) -> Iterator[Key]:
        references = mappings(self.objects.get(key), "metadata", "ownerReferences")
        # The pods of a group share one Workload, so none of them is its controller.
        for each in references:
            if each.get("controller") or (key.group, key.kind) == (KUEUE_GROUP, "Workload"):
                kind = str(each.get("kind"))
                version = str(each.get("apiVersion") or _usual_version(kind))
                yield Key(version.rpartition("/")[0], kind, key.namespace, str(each.get("name")))
        # A Job that is deleted without its dependents leaves pods, and a Workload that still holds their quota.
        named = dig(self.objects.get(key), "metadata", "annotations", f"{KUEUE_GROUP}/workload")
        record = Key(KUEUE_GROUP, "Workload", key.namespace, str(named))
        if named and record in self.objects and not dig(self.objects[record], "metadata", "ownerReferences"):
            yield record

    def _add(self, found: Found) -> None:
        version = found.obj.get("apiVersion") or _usual_version(found.kind)
        if "apiVersion" not in found.obj and self._old_kueue:
            version = version.replace(f"{KUEUE_GROUP}/v1beta2", f"{KUEUE_GROUP}/v1beta1")
        namespace = "" if found.kind in _CLUSTER_WIDE else found.namespace or "default"
        name = found.name or self._generated_name(found)
        # A redactor may hide the address in a node's name, and nodes get new names anyway.
        named = name if found.kind == "Node" else is_name(name) and is_name(namespace or "default")
        if not named or not _API_VERSION.fullmatch(version):
            self._notes.leave_out(found.kind, "with no usable name or API version")
            self.nameless.add(found.kind)
            return
        key = Key(version.rpartition("/")[0], found.kind, namespace, name)
        if key.kind == "Node" and key in self.objects and not is_name(key.name):
            key = key._replace(name=f"{key.name} {len(self.objects)}")
        if key in self.objects and key not in self.partial and self.objects[key].get("spec") != found.obj.get("spec"):
            self._ambiguous.add(key)
        metadata = found.obj["metadata"] | {"name": name, "namespace": namespace}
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


def _usual_version(name: str) -> str:
    kind = known_kinds().named(name)
    return kind.api_version if kind else ""
