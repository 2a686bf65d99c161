"""A cluster's objects at one moment, and how much of the cluster they are."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from functools import cached_property
from typing import Protocol

from gpurepro.causes.nodes.fleet import Fleet
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.selectors import NAMESPACE_NAME, labels_of
from gpurepro.causes.words import Confidence
from gpurepro.dump import Event, Found, Place
from gpurepro.memo import Memo
from gpurepro.model import Graph, Kind, KnownKinds
from gpurepro.model.fields import items, mapping, moment, word
from gpurepro.model.kinds import LEASE, NAMESPACE, NODE, POD
from gpurepro.objects import Obj, namespace_of, uid_of

MessageReader = Callable[[str], Explanation | None]

# No controller's back-off is longer than 1,000 s, so a refusal that still held would have been repeated.
STALE_SECONDS = 1200


class Hooks(Protocol):
    """As much of a component's hooks as it takes to sort objects into families."""

    @property
    def stand_ins(self) -> tuple[Kind, ...]: ...


class Snapshot(Memo):
    def __init__(
        self,
        graph: Graph,
        kinds: KnownKinds,
        hooks: Iterable[Hooks],
        *,
        read_message: MessageReader = lambda _: None,
        events: Iterable[Event] = (),
        listed: Set[str] | None = None,
        sources: Iterable[tuple[Obj, Found]] = (),
    ) -> None:
        """`listed` names the kinds that were read in full. None means all of them.

        `sources` gives each object with where it was found.
        """
        self.graph = graph
        self.kinds = kinds
        self.hooks = tuple(hooks)
        self.read_message = read_message
        self._events = tuple(events)
        self._listed = listed
        self._sources = {id(obj): found for obj, found in sources}

    # What is shown

    def lists(self, *kinds: Kind) -> bool:
        """Whether every object of these kinds is here."""
        return self._listed is None or all(kind.kind in self._listed for kind in kinds)

    def absence(self, kind: Kind, namespace: str = "") -> Confidence:
        """How sure it is that an object which is not here does not exist."""
        if self.lists(kind) or f"{kind.kind} in {namespace}" in (self._listed or ()):
            return Confidence.CERTAIN
        others = self.within(namespace, kind) if namespace else self.graph.of_kind(kind)
        return Confidence.LIKELY if any(map(uid_of, others[:20])) else Confidence.POSSIBLE

    def is_partial(self, obj: Obj) -> bool:
        """It was described or cut short, so a field that it lacks proves nothing."""
        return id(obj) in self._sources and self._sources[id(obj)].partial

    def within(self, namespace: str, kind: Kind) -> list[Obj]:
        return self.once(_by_namespace, kind).get(namespace, [])

    def namespace_labels(self, name: str) -> dict[str, str]:
        """With the one that every namespace has, even if it is not shown."""
        return labels_of(self.graph.find(NAMESPACE, name)) | {NAMESPACE_NAME: name}

    @cached_property
    def fleet(self) -> Fleet:
        nodes = [each for each in self.graph.of_kind(NODE) if "status" in each]
        return Fleet(nodes, self.graph.of_kind(POD))

    # Time

    @cached_property
    def now(self) -> float | None:
        """The latest time that anything here shows. The reader's clock says nothing of a dump."""
        stamps = [word(each, "metadata", "creationTimestamp") for each in self.graph]
        stamps += [word(each, "spec", "renewTime") for each in self.graph.of_kind(LEASE)]
        stamps += [word(each, "status", "conditions", 0, "lastHeartbeatTime") for each in self.graph.of_kind(NODE)]
        stamps += [each.last_seen for each in self._events]
        return moment(max((each for each in stamps if each[4:5] == "-"), default=""))

    def age(self, stamp: str) -> float:
        """In seconds, of a timestamp or of an age such as `6m`. Zero if it is not known."""
        then = moment(stamp)
        if then is None or then < 0:
            return -(then or 0)
        return max(0, (self.now or then) - then)

    def events_of(self, obj: Obj) -> list[Event]:
        """Newest first, and none that is stale or was about an earlier object of that name."""
        subject, uid = Subject.of(obj), uid_of(obj)
        about = self._events_by_name.get((subject.kind, subject.name), ())
        own = [
            each for each in about if each.namespace in ("", subject.namespace) and each.uid in ("", uid or each.uid)
        ]
        aged = sorted(((self.age(each.last_seen), -at, each) for at, each in enumerate(own)), key=lambda each: each[:2])
        lifetime = self.age(word(obj, "metadata", "creationTimestamp"))
        return [
            each
            for age, _, each in aged
            if age <= STALE_SECONDS and (each.uid or age <= lifetime or not lifetime or each.last_seen[4:5] != "-")
        ]

    @cached_property
    def _events_by_name(self) -> dict[tuple[str, str], list[Event]]:
        index = defaultdict(list)
        for event in self._events:
            index[event.kind, event.name].append(event)
        return index

    # Evidence

    def object_from(self, found: Found) -> Obj | None:
        return self._from_source.get(id(found))

    @cached_property
    def _from_source(self) -> dict[int, Obj]:
        return {id(self._sources[id(obj)]): obj for obj in self.graph if id(obj) in self._sources}

    def place_of(self, obj: Obj) -> Place | None:
        return self._sources[id(obj)].place if id(obj) in self._sources else None

    def cite(self, obj: Obj, fact: str) -> str:
        place = self.place_of(obj)
        return f"{f'{place}: ' if place else ''}{Subject.of(obj)} {fact}"


def is_from_a_cluster(obj: Obj | None) -> bool:
    """A manifest says what was asked for, and nothing of what became of it."""
    return bool(obj and (uid_of(obj) or mapping(obj, "status")))


def conditions_of(obj: Obj) -> list[Obj]:
    return items(obj, "status", "conditions")


def _by_namespace(snapshot: Snapshot, kind: Kind) -> dict[str, list[Obj]]:
    index = defaultdict(list)
    for obj in snapshot.graph.of_kind(kind):
        index[namespace_of(obj)].append(obj)
    return dict(index)
