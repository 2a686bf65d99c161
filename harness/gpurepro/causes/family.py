"""A workload that its owner wrote, with all that was made from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from gpurepro.causes.nodes.fleet import has_ended
from gpurepro.causes.records import Explanation, Fact, Fix, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model import PodSet, State, WorkloadType
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import DEPLOYMENT, NODE, POD, REPLICA_SET
from gpurepro.objects import Obj, is_deleting, name_of, namespace_of


def created(obj: Obj) -> str:
    return word(obj, "metadata", "creationTimestamp")


@dataclass(eq=False)
class Family:
    snapshot: Snapshot
    subject: Subject
    root: Obj | None
    """None where only an owner reference shows it."""
    members: list[Obj] = field(default_factory=list)
    """Its workloads, pods and stand-ins, the root among them."""

    @cached_property
    def all_pods(self) -> list[Obj]:
        return [each for each in self.members if each["kind"] == POD.kind]

    @cached_property
    def pods(self) -> list[Obj]:
        """Those that have not ended and are not being deleted."""
        return [each for each in self.all_pods if not has_ended(each) and not is_deleting(each)]

    @cached_property
    def workloads(self) -> list[Obj]:
        """Its members that make pods, or make what does."""
        return [each for each in self.members if each["kind"] != POD.kind and self.snapshot.kinds.is_workload(each)]

    @cached_property
    def head(self) -> Obj | None:
        """The workload whose state counts: the root, or for such as a CronJob the newest that has not ended."""
        kinds = self.snapshot.kinds
        if self.root and kinds.is_workload(self.root):
            return self.root
        tops = [each for each in self.workloads if kinds.workload_of(each, self.snapshot.graph) is each]
        return max(tops, key=lambda each: (self._is_short(each), created(each)), default=None)

    @cached_property
    def type(self) -> WorkloadType | None:
        return self.snapshot.kinds.workload_type(self.head) if self.head else None

    @cached_property
    def state(self) -> State:
        return self.type.state(self.head) if self.type and self.head else State.UNKNOWN

    @cached_property
    def pod_sets(self) -> list[PodSet]:
        return self.type.pod_sets(self.head, self.snapshot.graph) if self.type and self.head else []

    @property
    def wanted(self) -> int:
        return sum(each.count for each in self.pod_sets)

    @property
    def is_suspended(self) -> bool:
        return bool(self.type and self.head and self.type.is_suspended(self.head))

    def explain(
        self,
        cause: Cause,
        confidence: Confidence,
        summary: str,
        *,
        facts: Iterable[tuple[str, str]] = (),
        blockers: tuple[Subject, ...] = (),
        evidence: Iterable[str] = (),
        fixes: Iterable[Fix | None] = (),
        ask: str = "",
        where: Subject | None = None,
        shared: str = "",
        missing: str = "",
    ) -> Explanation:
        """A fact with no text is left out, and so is a fix that is None."""
        return Explanation(
            self.subject,
            cause,
            confidence,
            summary,
            facts=tuple(Fact(label, text) for label, text in facts if text),
            blockers=blockers,
            evidence=tuple(evidence),
            fixes=tuple(filter(None, fixes)),
            ask=ask,
            where=where,
            shared=shared,
            missing=frozenset(filter(None, [missing])),
        )

    def _is_short(self, workload: Obj) -> bool:
        known = self.snapshot.kinds.workload_type(workload)
        waits = known is not None and known.state(workload) is State.WAITING
        return known is not None and waits and known.pod_count(workload, self.snapshot.graph) > 0


class Families:
    """Every workload, pod and stand-in of a snapshot, by the workload that its owner wrote."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.by_subject: dict[Subject, Family] = {}
        self._by_member: dict[int, Family] = {}
        self._by_owner: dict[tuple[str, ...], Family] = {}
        kinds = [each.kind for each in snapshot.kinds.workloads]
        kinds += [kind for hooks in snapshot.hooks for kind in hooks.stand_ins]
        for obj in (obj for kind in kinds for obj in snapshot.graph.of_kind(kind)):
            family = self._by_member[id(obj)] = self._find(obj)
            family.members.append(obj)

    def has(self, obj: Obj) -> bool:
        return id(obj) in self._by_member

    def of(self, member: Obj) -> Family:
        return self._by_member.get(id(member)) or self._find(member)

    def _find(self, obj: Obj) -> Family:
        references = items(obj, "metadata", "ownerReferences")
        if len(references) != 1:
            return self._by_lineage(obj)
        # A workload's pods have one owner, so the walk is made once for them all.
        [owner] = references
        key = (namespace_of(obj), str(owner.get("kind")), str(owner.get("name")), str(owner.get("uid")))
        family = self._by_owner.get(key) or self._by_lineage(obj)
        if family.root is not obj:
            self._by_owner[key] = family
        return family

    def _by_lineage(self, obj: Obj) -> Family:
        graph = self._snapshot.graph
        # What has no namespace and owns a workload is an operator's settings.
        top = [obj, *filter(namespace_of, graph.lineage(obj)[1:])][-1]
        unseen = None if graph.owners(top) else self._unseen_owner(top)
        subject = unseen or Subject.of(top)
        if subject not in self.by_subject:
            self.by_subject[subject] = Family(self._snapshot, subject, None if unseen else top)
        return self.by_subject[subject]

    def _unseen_owner(self, obj: Obj) -> Subject | None:
        references = items(obj, "metadata", "ownerReferences")
        reference = next((each for each in references if each.get("controller")), references[0] if references else {})
        kind, name = word(reference, "kind"), word(reference, "name")
        if not kind or not name or kind == NODE.kind:
            return None
        suffix = f"-{word(mapping(obj, 'metadata', 'labels'), 'pod-template-hash')}"
        if kind == REPLICA_SET.kind and len(suffix) > 1 and name.endswith(suffix):
            kind, name = DEPLOYMENT.kind, name.removesuffix(suffix)
        elif self._has_namesake(kind, namespace_of(obj), name):
            return None
        return Subject(kind, namespace_of(obj), name)

    def _has_namesake(self, kind: str, namespace: str, name: str) -> bool:
        """Then the owner was deleted, and another has taken its name."""
        known = (each.kind for each in self._snapshot.kinds.workloads if each.kind.kind == kind)
        return any(name_of(self._snapshot.graph.find(each, name, namespace) or {}) for each in known)


def families(snapshot: Snapshot) -> Families:
    return snapshot.once(Families)
