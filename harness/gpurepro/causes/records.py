"""One workload's cause, and what would end it. Plain data."""

from dataclasses import dataclass
from typing import Any

from gpurepro.causes.words import Cause, Confidence
from gpurepro.objects import Obj, name_of, namespace_of


@dataclass(frozen=True, order=True)
class Subject:
    """An object, by name. What a ticket does not say is empty."""

    kind: str = ""
    namespace: str = ""
    name: str = ""

    @classmethod
    def of(cls, obj: Obj) -> "Subject":
        return cls(str(obj.get("kind", "")), namespace_of(obj), name_of(obj))

    def __str__(self) -> str:
        """`Job team-d/train`."""
        path = "/".join(filter(None, (self.namespace, self.name))) if self.name else ""
        # On one line, whatever a dump calls it.
        return " ".join(f"{self.kind} {path}".split()) or "A workload"


@dataclass(frozen=True)
class Create:
    obj: Obj


@dataclass(frozen=True)
class Patch:
    """`patch` is a JSON merge patch if it is a mapping, and a JSON patch if it is a list."""

    api_version: str
    target: Subject
    patch: Obj | list[dict[str, Any]]
    subresource: str = ""
    resubmit: bool = False
    """The field may be immutable: patch the manifest, delete the object and create it again."""


@dataclass(frozen=True)
class Delete:
    api_version: str
    target: Subject


@dataclass(frozen=True)
class AddNodes:
    nodes: tuple[Obj, ...]
    """Node objects with no name: labels, taints and what is allocatable. Each gets a hostname label of its own."""


Change = Create | Patch | Delete | AddNodes


@dataclass(frozen=True)
class Fix:
    text: str
    changes: tuple[Change, ...] = ()
    """What to do to a copy, in order. Empty where a copy cannot show it, as for a new image."""
    waits: bool = False
    """It is to wait for the blockers, which is no fix where they are stuck too."""


@dataclass(frozen=True)
class Fact:
    """A line of the sums: `it needs`, `4 nvidia.com/gpu on one node`."""

    label: str
    text: str


@dataclass(frozen=True)
class Explanation:
    subject: Subject
    """The workload that its owner wrote, not its pod or ReplicaSet."""
    cause: Cause
    confidence: Confidence
    summary: str
    """One sentence that does not name the subject, so that workloads that wait alike can be told once."""
    facts: tuple[Fact, ...] = ()
    blockers: tuple[Subject, ...] = ()
    """Workloads that hold what it needs, or are ahead of it."""
    evidence: tuple[str, ...] = ()
    """`file:line: words`, with nothing in them that could be a credential."""
    fixes: tuple[Fix, ...] = ()
    """The smallest change first."""
    ask: str = ""
    """If it is not certain, the one command whose output would settle it."""
    state: str = ""
    """As kubectl would show it: `Pending`, `Suspended`."""
    where: Subject | None = None
    """The object that holds it: a queue, a quota, a claim, a node."""
    shared: str = ""
    """Without a `where`, what it has in common with others that wait for the same, such as a set of nodes."""
    missing: frozenset[str] = frozenset()
    """The names of the objects that it takes to be absent, if the cause can hold without that. Never shown."""
    seen_on: Subject | None = None
    """The object that a fragment is about, which may be the workload's pod."""
    stuck_behind: Subject | None = None
    """The first of its blockers that will not get on by itself."""
    proved: bool | None = None
    proof: str = ""
    """What a copy showed, or why it cannot."""
