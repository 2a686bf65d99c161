"""The work to replay, in the order that gives the quota and the nodes to what had them."""

import re
from collections import Counter
from enum import IntEnum

from gpurepro.capture import stand_ins
from gpurepro.capture.allowed.kinds import allowed_object
from gpurepro.capture.families import Family, families_in, has_ended
from gpurepro.capture.inventory import Inventory, Key
from gpurepro.capture.originals import as_submitted
from gpurepro.capturing.fields import mappings, number
from gpurepro.capturing.notes import Notes
from gpurepro.kube.templates import STATE_ANNOTATION, pod_specs, replicas
from gpurepro.objects import Obj, describe, dig, is_true
from gpurepro.stack.assumed import LISTED, STAND_IN_REASON, STANDS_FOR

_LONGEST_JOB_NAME = 63
_READY = {"Job": "ready", "DaemonSet": "numberReady"}


class _State(IntEnum):
    RUNNING = 0
    HOLDING = 1
    """Not running in full, yet it has quota or a node."""
    WAITING = 2


class _JobNames:
    """Gives each stand-in a name that no other Job has."""

    def __init__(self, inventory: Inventory) -> None:
        self._taken = {(key.namespace, key.name) for key in inventory.of_kind("batch", "Job")}
        self._tried: Counter[tuple[str, str]] = Counter()

    def take(self, namespace: str, original: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "-", original)[: _LONGEST_JOB_NAME - 7].strip("-")
        while True:
            self._tried[namespace, stem] += 1
            count = self._tried[namespace, stem]
            name = stem if count == 1 else f"{stem}-{count}"
            if (namespace, name) not in self._taken:
                self._taken.add((namespace, name))
                return name


def workloads_in(inventory: Inventory, notes: Notes) -> list[Obj]:
    names = _JobNames(inventory)
    ranked: list[tuple[tuple[_State, str, str], Obj]] = []
    for family in families_in(inventory):
        head = family.head
        inventory.heads.add(head)
        if reason := _why_not(family):
            for key in family.members:
                inventory.leave_out(key, reason)
            continue
        if family.replayable:
            inventory.use(head)
            made = [allowed_object(as_submitted(family.members[head], family.records, family.pods), notes)]
        else:
            made = [_standing_in(job, head, names, notes) for job in _stand_ins(family)]
        for key in family.members:
            inventory.leave_out(key, "owned, or made by a controller" if made else "with no pod to replay")
        if not made:
            notes.assume(head.described, "it is dropped, as the dump shows no pod of it")
            continue
        if any(spec.get("resourceClaims") for obj in family.members.values() for spec in pod_specs(obj.get("spec"))):
            notes.assume(head.described, "it runs without its claims for devices (DRA)")
        state = _state(family, made[0])
        for obj in made:
            if state is not _State.RUNNING:
                obj["metadata"].setdefault("annotations", {})[STATE_ANNOTATION] = "waiting"
            ranked.append(((state, family.began, family.created), obj))
    return [obj for _, obj in sorted(ranked, key=lambda each: each[0])]


def _why_not(family: Family) -> str:
    if family.is_system:
        return "the system's and the add-ons' own"
    if has_ended(family.members[family.head]) if family.replayable else not (family.records or family.pods):
        return "finished or being deleted"
    if family.records and all(dig(record, "spec", "active") is False for record in family.records):
        return "deactivated in Kueue, which a replay would undo"
    return ""


def _stand_ins(family: Family) -> list[Obj]:
    jobs = [job for record in family.records for job in stand_ins.from_record(record)]
    return jobs or (stand_ins.from_pods(family.pods) if family.pods else [])


def _standing_in(job: Obj, head: Key, names: _JobNames, notes: Notes) -> Obj:
    kind, name = re.split(r" (?:.*/)?", head.described)
    metadata = {"name": names.take(head.namespace, name), "namespace": head.namespace, **job["metadata"]}
    job = allowed_object(job | {"metadata": metadata}, notes)
    job["metadata"]["annotations"] = {STANDS_FOR: f"{kind} {name}", LISTED: "assumed"}
    notes.differs(f"{describe(job)} stands in for {kind} {name}")
    notes.assume(head.described, STAND_IN_REASON)
    return job


def _state(family: Family, replay: Obj) -> _State:
    reserved = [is_true(record, "QuotaReserved") for record in family.records]
    if _runs(family, replay) and all(reserved):
        return _State.RUNNING
    placed = any(dig(pod, "spec", "nodeName") for pod in family.pods)
    return _State.HOLDING if placed or any(reserved) else _State.WAITING


def _runs(family: Family, replay: Obj) -> bool:
    """By the best witness that the dump has. A pod that is not ready still has its node."""
    pods = [dig(pod, "status", "phase") == "Running" for pod in family.pods]
    if family.replayable and replay["kind"] != "Pod":
        original = family.members[family.head]
        ready = number(original, "status", _READY.get(replay["kind"], "readyReplicas"))
        wanted = number(original, "status", "desiredNumberScheduled", default=replicas(replay))
        return ready >= wanted or (all(pods) and len(pods) >= wanted and replay["kind"] != "LeaderWorkerSet")
    if pods:
        return all(pods)
    conditions = [each for record in family.records for each in mappings(record, "status", "conditions")]
    states = {each.get("type"): each.get("status") for each in conditions}
    return states.get("Admitted") == "True" and states.get("PodsReady") != "False"
