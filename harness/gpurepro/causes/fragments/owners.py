"""The workload that its owner wrote, where a ticket says or its generated names show."""

import re
from collections.abc import Iterable, Sequence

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
    "Job": re.compile(rf"(.+?)(?:-\d{{1,6}})?-{_RANDOM}{{5}}"),
    "DaemonSet": re.compile(rf"(.+)-{_RANDOM}{{5}}"),
    "StatefulSet": re.compile(r"(.+)-\d{1,6}"),
}
# An operator's pods: a role, and then an index or a random part.
_OF_AN_OPERATOR = re.compile(rf"(.+)-[a-z]+-(?:\d{{1,6}}|{_RANDOM}{{5}})")
_JOB_LABELS = ("batch.kubernetes.io/job-name", "job-name")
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
        workloads = {(each.kind, each.name): each for each in map(self.workload_of, shown)}
        return next(iter(workloads.values())) if len(workloads) == 1 else None

    def _owner(self, subject: Subject) -> Subject | None:
        if found := self._ticket.found(subject):
            subject = Subject(subject.kind, subject.namespace or found.namespace, subject.name)
            for each in items(found.obj, "metadata", "ownerReferences")[:1]:
                return Subject(word(each, "kind"), subject.namespace, word(each, "name"))
            labels = mapping(found.obj, "metadata", "labels")
            if subject.kind == "Pod" and (job := next(filter(None, (word(labels, e) for e in _JOB_LABELS)), "")):
                return Subject("Job", subject.namespace, job)
        told = (each.owner(self._ticket, subject) for each in self._messages)
        return next(filter(None, told), None) or next(iter(self._by_name(subject)), None)

    def _by_name(self, subject: Subject) -> Iterable[Subject]:
        if subject.kind == "ReplicaSet" and (match := _OF_A_REPLICA_SET.fullmatch(subject.name)):
            yield Subject("Deployment", subject.namespace, match[1])
        if subject.kind != "Pod":
            return
        if made_by := deployment_of(subject.name):
            yield Subject("Deployment", subject.namespace, made_by[0])
        # These names could be anyone's, so the ticket must show a workload that has them.
        for kind in self._workload_kinds:
            if match := _SUFFIXES.get(kind, _OF_AN_OPERATOR).fullmatch(subject.name):
                owner = Subject(kind, subject.namespace, match[1])
                if kind != "Pod" and (self._ticket.found(owner) or self._ticket.row(owner)):
                    yield owner
