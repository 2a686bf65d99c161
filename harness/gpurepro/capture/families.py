"""Sorting pods, their owners and Kueue's Workloads into the pieces of work that they belong to."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from gpurepro.capture.inventory import KUEUE_GROUP, Inventory, Key
from gpurepro.capture.originals import QUEUE_LABEL
from gpurepro.capture.stand_ins import requests_of
from gpurepro.capturing.fields import labels_of, mappings
from gpurepro.kube.templates import WORKLOAD_KINDS, pod_specs
from gpurepro.objects import Obj, condition, dig, is_deleting, is_true

RECORD = (KUEUE_GROUP, "Workload")

_SYSTEM_NAMESPACE = re.compile(
    r"(kube|openshift|gke|nvidia|cattle)-.*|.*-system|gpu-operator|cert-manager|tigera-operator|argocd|yunikorn"
)
_ADD_ON = re.compile(r"(kueue|lws)-controller-manager|^yunikorn-(scheduler|admission)|(^|-)argocd-")
_ADD_ON_IMAGE = re.compile(r"/(kueue|lws|yunikorn|argocd)[:@]")


@dataclass
class Family:
    head: Key
    """What is replayed, or else the topmost owner, which may be missing from the dump."""
    replayable: bool
    members: dict[Key, Obj] = field(default_factory=dict)

    @cached_property
    def pods(self) -> list[Obj]:
        """Those that have not ended."""
        return [obj for key, obj in self.members.items() if key[:2] == ("", "Pod") and not has_ended(obj)]

    @cached_property
    def records(self) -> list[Obj]:
        """Its Kueue Workloads that have not ended."""
        return [obj for key, obj in self.members.items() if key[:2] == RECORD and not has_ended(obj)]

    @cached_property
    def is_system(self) -> bool:
        """Whatever holds a GPU or waits in a queue is work, wherever it lives."""
        objects = list(self.members.values())
        specs = [spec for obj in objects for spec in pod_specs(obj.get("spec"))]
        if self.records or any(QUEUE_LABEL in labels_of(obj) for obj in objects):
            return False
        if any("gpu" in name and amount for spec in specs for name, amount in requests_of(spec).items()):
            return False
        images = (str(each.get("image")) for spec in specs for each in mappings(spec, "containers"))
        return bool(
            self.head.kind == "Node"  # a static pod
            or _SYSTEM_NAMESPACE.fullmatch(self.head.namespace)
            or _ADD_ON.search(self.head.name)
            or any(map(_ADD_ON_IMAGE.search, images))
        )

    @cached_property
    def began(self) -> str:
        """When it got its quota, or else when it was created."""
        reserved = (condition(each, "QuotaReserved") for each in self.records if is_true(each, "QuotaReserved"))
        times = [each.get("lastTransitionTime") for each in reserved]
        return min((str(each) for each in times if each), default=self.created)

    @cached_property
    def created(self) -> str:
        times = (dig(obj, "metadata", "creationTimestamp") for obj in self.members.values())
        return min((str(each) for each in times if each), default="")


def has_ended(obj: Obj) -> bool:
    if obj["kind"] == "Pod":
        return dig(obj, "status", "phase") in ("Succeeded", "Failed") or is_deleting(obj)
    if obj["kind"] == "Workload":
        return is_true(obj, "Finished")
    return is_deleting(obj) or (obj["kind"] == "Job" and (is_true(obj, "Complete") or is_true(obj, "Failed")))


def families_in(inventory: Inventory) -> list[Family]:
    lines = {key: inventory.lineage(key) for key in inventory.objects if key[:2] in (*WORKLOAD_KINDS, RECORD)}
    replayable = {key for key, line in lines.items() if key[:2] != RECORD and _can_replay(inventory.objects[key], line)}
    # A JobSet's Jobs could be replayed, but its one Workload is what holds the quota.
    queued = {line[-1] for key, line in lines.items() if key[:2] == RECORD and replayable.isdisjoint(line)}
    families: dict[Key, Family] = {}
    for key, line in lines.items():
        highest = None if line[-1] in queued else next((each for each in reversed(line) if each in replayable), None)
        head = highest or line[-1]
        families.setdefault(head, Family(head, highest is not None)).members[key] = inventory.objects[key]
    return list(families.values())


def _can_replay(obj: Obj, line: list[Key]) -> bool:
    """An owned pod is nothing without its owner, nor is a StatefulSet that LWS made."""
    if len(line) > 1 and (obj["kind"] == "Pod" or line[1].kind in ("LeaderWorkerSet", "Pod")):
        return False
    return any(mappings(spec, "containers") for spec in pod_specs(obj.get("spec")))
