"""The work to replay, in the order that gives the quota and the nodes to what had them."""

import re
from collections import Counter
from dataclasses import dataclass

from gpurepro.capture.families import is_system
from gpurepro.capture.originals import as_submitted
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.family import Family
from gpurepro.capturing.fields import described
from gpurepro.capturing.hooks import Admission
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.stand_ins import job_of, merged_shapes
from gpurepro.model import Key, State
from gpurepro.model.fields import word
from gpurepro.model.kinds import JOB
from gpurepro.objects import Obj, describe, is_deleting
from gpurepro.stack.assumed import LISTED, STAND_IN_REASON, STANDS_FOR
from gpurepro.stack.captured import STATE, CapturedState

_LONGEST_JOB_NAME = 63


@dataclass(frozen=True)
class Work:
    family: Family
    state: CapturedState
    objects: list[Obj]
    """What is replayed for it: itself, or its stand-ins."""

    def annotate(self, annotations: dict[str, str]) -> None:
        for obj in self.objects if annotations else ():
            obj["metadata"].setdefault("annotations", {}).update(annotations)


class _JobNames:
    """Gives each stand-in a name that no other Job has."""

    def __init__(self, inventory: Inventory) -> None:
        self._taken = {(key.namespace, key.name) for key in inventory.of_kind(JOB)}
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


def work_in(families: list[Family], inventory: Inventory, rules: Rulebook) -> list[Work]:
    names = _JobNames(inventory)
    ranked: list[tuple[tuple[int, str, str], Work]] = []
    for family in families:
        head = family.head
        admission = next(filter(None, (each.admission(family, inventory) for each in rules.hooks)), None)
        if reason := _why_not(family, admission, inventory, rules):
            for key in family.members:
                inventory.leave_out(key, reason)
            continue
        if family.replayable:
            inventory.use(head)
            made = [rules.allowed(as_submitted(family, inventory, rules), inventory)]
        else:
            made = [_standing_in(job, head, names, inventory, rules) for job in _stand_ins(family, rules)]
        for key in family.members:
            inventory.leave_out(key, "owned, or made by a controller" if made else "with no pod to replay")
        if not made:
            reason = (
                "it is dropped: it cannot be replayed as it is, and the dump shows no pod for a Job to stand in for"
            )
            inventory.notes.assume(described(head), reason)
            continue
        work = Work(family, _state(family, admission, inventory), made)
        work.annotate({} if work.state is CapturedState.RUNNING else {STATE: work.state.value})
        work.annotate(dict(admission.annotations) if admission else {})
        began = (admission and admission.since) or family.created
        ranked.append(((list(CapturedState).index(work.state), began, family.created), work))
    return [work for _, work in sorted(ranked, key=lambda each: each[0])]


def _why_not(family: Family, admission: Admission | None, inventory: Inventory, rules: Rulebook) -> str:
    if is_system(family, inventory, rules):
        return "the system's and the add-ons' own"
    head = family.members.get(family.head)
    if head and rules.kinds.is_workload(head):
        has_ended = is_deleting(head) or rules.kinds.state_of(head).has_ended
    else:
        has_ended = not (admission or family.pods)
    return "finished or being deleted" if has_ended else admission.left_out if admission else ""


def _stand_ins(family: Family, rules: Rulebook) -> list[Obj]:
    by_a_queue = next(filter(None, (each.stand_ins(family) for each in rules.hooks)), None)
    return by_a_queue or list(map(job_of, merged_shapes((pod, 1) for pod in family.pods)))


def _standing_in(job: Obj, head: Key, names: _JobNames, inventory: Inventory, rules: Rulebook) -> Obj:
    kind, name = re.split(r" (?:.*/)?", described(head))
    metadata = {"name": names.take(head.namespace, name), "namespace": head.namespace, **job["metadata"]}
    job = rules.allowed(job | {"metadata": metadata}, inventory)
    job["metadata"]["annotations"] = {STANDS_FOR: f"{kind} {name}", LISTED: "assumed"}
    inventory.notes.differs(f"{describe(job)} stands in for {kind} {name}")
    inventory.notes.assume(described(head), STAND_IN_REASON)
    return job


def _state(family: Family, admission: Admission | None, inventory: Inventory) -> CapturedState:
    if _runs(family, admission, inventory) and (not admission or admission.whole):
        return CapturedState.RUNNING
    return CapturedState.ADMITTED if family.nodes or (admission and admission.reserved) else CapturedState.WAITING


def _runs(family: Family, admission: Admission | None, inventory: Inventory) -> bool:
    """By the best witness that the dump has. A pod that is not ready still has its node."""
    pods = [word(pod, "status", "phase") == "Running" for pod in family.pods]
    head = family.members.get(family.head)
    if family.replayable and head and (known := inventory.kinds.workload_type(head)):
        return known.state(head) is State.RUNNING or (all(pods) and len(pods) >= known.pod_count(head, inventory.graph))
    return all(pods) if pods else bool(admission and admission.runs)
