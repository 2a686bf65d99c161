"""The workload that its owner wrote, where a ticket says or its generated names show."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from gpurepro.causes.fragments.grammar import Messages
from gpurepro.causes.fragments.stages import row_is_well
from gpurepro.causes.fragments.ticket import Ticket, subject_of
from gpurepro.causes.records import Subject
from gpurepro.model import State
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import uid_of

# Generated names have no vowels, and no digit that could be taken for one.
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
_OF_A_REPLICA_SET = re.compile(r"(.+)-([4-9bcdf]{8,10})")
_OF_A_DEPLOYMENT = re.compile(rf"{_OF_A_REPLICA_SET.pattern}-{_RANDOM}{{5}}")
_SUFFIXES = {
    "Job": rf"(?:-\d{{1,6}})?-{_RANDOM}{{5}}",
    "CronJob": rf"-\d{{8}}-{_RANDOM}{{5}}",
    "DaemonSet": rf"-{_RANDOM}{{5}}",
    "StatefulSet": r"-\d{1,6}",
    **dict.fromkeys(("Deployment", "ReplicaSet"), "(?!)"),
}
# What an operator puts after its workload's name: a role or a group, and then an index or a random part.
_GENERATED_END = re.compile(rf"-(?:\d{{1,6}}|{_RANDOM}{{5}})$")
_MOST_ADDED_PARTS = 5
_JOB_LABELS = {"batch.kubernetes.io/job-name": "Job", "job-name": "Job"}
_MOST_OWNERS = 6


def deployment_of(pod: str) -> tuple[str, str] | None:
    """Its name, and the hash of the pod's template."""
    match = _OF_A_DEPLOYMENT.fullmatch(pod)
    return (match[1], match[2]) if match else None


class Owners:
    def __init__(self, ticket: Ticket, messages: Sequence[Messages]) -> None:
        self._ticket = ticket
        self._messages = messages
        self._workload_kinds = dict.fromkeys(each.kind.kind for each in ticket.kinds.workloads)

    def workload_of(self, about: Subject) -> Subject:
        """A pod whose owner is not told has none: it is a workload itself only if it is shown to have no owner."""
        subject = about
        for _ in range(_MOST_OWNERS):
            if not subject.name or not (owner := self._owner(subject)):
                break
            subject = owner
        if subject.kind == "Pod":
            found = self._ticket.found(subject)
            is_written = bool(found and (uid_of(found.obj) or "apiVersion" in found.obj))
        else:
            is_known = any(each.kind == subject.kind for each in self._ticket.kinds.kinds)
            is_written = subject.kind != "ReplicaSet" and (subject.kind in self._workload_kinds or not is_known)
        if is_written and subject.kind:
            return subject
        return Subject(namespace=subject.namespace if subject.kind in ("Pod", "ReplicaSet") else "")

    def sole_workload(self) -> Subject | None:
        """If the ticket shows just one that may be in trouble, a message with no name is taken to be about it."""
        ticket = self._ticket
        rows = [row for row in ticket.rows("Pod") if not row_is_well(row) and not ticket.is_system(row)]
        shown = [subject_of("Pod", row) for row in rows]
        shown += [
            Subject.of(each.obj)
            for each in ticket.of_kind(*self._workload_kinds)
            if ticket.kinds.state_of(each.obj) not in (State.RUNNING, State.SUCCEEDED)
        ]
        for stage in (
            stage for each in self._messages for stage in each.stages if stage.kind != "Pod" and stage.ended_by
        ):
            shown += [subject_of(stage.kind, row) for row in ticket.rows(stage.kind) if stage.row_is_past(row) is False]
        workloads = {(each.kind, each.name): each for each in map(self.workload_of, shown)}
        return next(iter(workloads.values())) if len(workloads) == 1 else None

    def _owner(self, subject: Subject) -> Subject | None:
        if found := self._ticket.found(subject):
            subject = Subject(subject.kind, subject.namespace or found.namespace, subject.name)
            labels = mapping(found.obj, "metadata", "labels")
            marks = [*(mark for each in self._messages for mark in each.owner_labels.items()), *_JOB_LABELS.items()]
            owners = [(kind, word(labels, label)) for label, kind in marks]
            owners += [(word(e, "kind"), word(e, "name")) for e in items(found.obj, "metadata", "ownerReferences")]
            for kind, name in owners:
                if name and kind not in (subject.kind, "Node"):
                    return Subject(kind, subject.namespace, name)
        return self._told_by_a_component(subject) or next(iter(self._by_name(subject)), None)

    def _told_by_a_component(self, subject: Subject) -> Subject | None:
        return next(filter(None, (each.owner(self._ticket, subject) for each in self._messages)), None)

    @cached_property
    def _shown(self) -> dict[str, list[Subject]]:
        """By name, the workloads that the ticket has, or has a component's record of."""
        ticket = self._ticket
        subjects = [Subject.of(each.obj) for each in ticket.objects]
        subjects += [subject_of(table.kind, row) for table in ticket.tables for row in table.rows]
        subjects += [Subject(each.kind, each.namespace, each.name) for each in ticket.dump.events]
        shown = defaultdict(list)
        for each in dict.fromkeys(self._told_by_a_component(each) or each for each in dict.fromkeys(subjects)):
            if each.kind in self._workload_kinds and each.kind != "Pod":
                shown[each.name].append(each)
        return shown

    def _by_name(self, subject: Subject) -> Iterable[Subject]:
        if subject.kind == "ReplicaSet" and (match := _OF_A_REPLICA_SET.fullmatch(subject.name)):
            yield Subject("Deployment", subject.namespace, match[1])
        if subject.kind != "Pod":
            return
        if made_by := deployment_of(subject.name):
            yield Subject("Deployment", subject.namespace, made_by[0])
        # These names could be anyone's, so the ticket must show a workload that has them.
        for parts in range(1, _MOST_ADDED_PARTS + 1) if _GENERATED_END.search(subject.name) else ():
            for owner in self._shown.get(subject.name.rsplit("-", parts)[0], ()):
                is_near = not owner.namespace or subject.namespace in ("", owner.namespace)
                if is_near and _may_have_made(owner, subject.name):
                    yield Subject(owner.kind, owner.namespace or subject.namespace, owner.name)


def _may_have_made(owner: Subject, pod: str) -> bool:
    suffix = _SUFFIXES.get(owner.kind)
    return not suffix or bool(re.fullmatch(suffix, pod.removeprefix(owner.name)))
