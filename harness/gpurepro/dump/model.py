"""What a dump holds. All of it is the customer's text: `Place` and `Excerpt` print safely, and the rest is raw."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from gpurepro.dump.quoting import quotation
from gpurepro.objects import Obj, dig, name_of, namespace_of, uid_of
from gpurepro.text import printable

if TYPE_CHECKING:
    from gpurepro.versions import Version

# Sees each log line as it was written, and returns something true to keep it.
LineFilter = Callable[[str], object]

_QUOTE_WIDTH = 240


def mentioning(*phrases: str) -> LineFilter:
    """A quick filter for lines that hold one of the phrases. Logs escape double quotes, so leave those out.

    Each phrase has its own allowance of lines, so that a common one cannot crowd out a rare one.
    """

    def first_in(line: str) -> str | None:
        for phrase in phrases:
            if phrase in line:
                return phrase
        return None

    return first_in


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


@dataclass(frozen=True, slots=True)
class Place:
    """A file, an archive's member (`bundle.tgz!nodes.json`) or an API path."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return _one_line(self.file) + (f":{self.line}" if self.line else "")


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A short quotation, and the match that it is of."""

    quote: str
    place: Place
    match: re.Match[str] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, text: str, place: Place, match: re.Match[str] | None = None) -> "Excerpt":
        """With a match, only that is quoted. Without one, the text must be known to hold no credential."""
        text = quotation(match) if match else text
        return cls(_one_line(text[:_QUOTE_WIDTH]) + "..." * (len(text) > _QUOTE_WIDTH), place, match)

    def __str__(self) -> str:
        return f"{self.place}: {self.quote}"


@dataclass(frozen=True, slots=True)
class Passage:
    """A paragraph or a log line, normalised into one line."""

    text: str
    place: Place
    # Where each of the paragraph's later lines begins in the text.
    breaks: tuple[int, ...] = ()

    def excerpt(self, match: re.Match[str]) -> Excerpt:
        line = self.place.line and self.place.line + sum(start <= match.start() for start in self.breaks)
        return Excerpt.of(self.text, Place(self.place.file, line), match)


@dataclass(frozen=True, slots=True)
class Found:
    """An object. A partial one was described, cut short or pasted in part: what it lacks proves nothing.

    Objects share their equal parts to save memory, so change or write out only a `copy()`.
    """

    obj: Obj
    place: Place
    partial: bool = False

    @property
    def kind(self) -> str:
        """Empty for a fragment that does not show it."""
        return str(self.obj.get("kind", ""))

    @property
    def name(self) -> str:
        return name_of(self.obj)

    @property
    def namespace(self) -> str:
        return namespace_of(self.obj)

    @property
    def conditions(self) -> list[Obj]:
        return list(dig(self.obj, "status", "conditions", default=[]))

    def copy(self) -> Obj:
        return dict(json.loads(json.dumps(self.obj)))


@dataclass(frozen=True, slots=True)
class Event:
    """`kind`, `namespace`, `name` and `uid` are those of the object that it is about, or empty if not shown."""

    type: str
    reason: str
    message: str
    place: Place
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    source: str = ""
    count: int = 1
    # A timestamp, or an age such as `6m12s`.
    last_seen: str = ""


@dataclass(frozen=True, slots=True)
class Row:
    cells: Mapping[str, str]
    place: Place

    def __getitem__(self, column: str) -> str:
        """Empty if the table has no such column."""
        return self.cells.get(column, "")

    @property
    def name(self) -> str:
        """Without a prefix such as `statefulset.apps/`."""
        return self["NAME"].rpartition("/")[2]


@dataclass(frozen=True, slots=True)
class Table:
    """What `kubectl get` or `helm list` prints. `kind` is empty unless the columns, names or command show it."""

    header: tuple[str, ...]
    rows: tuple[Row, ...]
    place: Place
    kind: str = ""


@dataclass(frozen=True, slots=True)
class Goroutine:
    """`frames` are functions, innermost first. A debug=1 profile has a `count`, but no `id` or `state`."""

    frames: tuple[str, ...]
    place: Place
    id: int | None = None
    state: str = ""
    minutes: int = 0
    count: int = 1

    def within(self, *functions: str) -> bool:
        """Whether each of these is part of some frame."""
        return all(any(function in frame for frame in self.frames) for function in functions)


@dataclass(frozen=True, slots=True)
class GoroutineDump:
    goroutines: tuple[Goroutine, ...]
    place: Place


@dataclass(frozen=True, slots=True)
class ComponentVersion:
    """A guess comes from prose, a kubelet, a build between releases, or sources that disagree."""

    version: "Version"
    spelled: str
    evidence: Excerpt
    guess: bool
    # What ran before an upgrade.
    previous: "Version | None" = None
    previous_is_guess: bool = False

    @property
    def revision(self) -> int | None:
        """The 10 of Huawei CCE's `v1.28.15-r10`."""
        match = re.search(r"\d-r(\d{1,4})\b", self.spelled)
        return int(match[1]) if match else None


@dataclass(frozen=True, slots=True)
class Unread:
    place: Place
    reason: str

    def __str__(self) -> str:
        return f"{self.place}: {_one_line(self.reason)}"


@dataclass(frozen=True)
class Dump:
    objects: tuple[Found, ...] = ()
    events: tuple[Event, ...] = ()
    # What was described with `Events: <none>`, as far as it is shown.
    without_events: tuple[Found, ...] = ()
    tables: tuple[Table, ...] = ()
    logs: tuple[Passage, ...] = ()
    goroutine_dumps: tuple[GoroutineDump, ...] = ()
    # What is none of the above. A fragment is here too, unless it has a condition's status to judge it by.
    text: tuple[Passage, ...] = ()
    # Those of kubernetes, cce, cce-gpu-addon and each component, where they were found.
    versions: Mapping[str, ComponentVersion] = field(default_factory=dict)
    unread: tuple[Unread, ...] = ()
    # The kinds that it is known to hold in full: only for these does absence prove anything.
    listed: frozenset[str] = frozenset()
    # By kind and namespace, the names of all objects there, for those whose content is not read.
    names: Mapping[tuple[str, str], frozenset[str]] = field(default_factory=dict)
    # For a live cluster, its context and server, safe to print: `context prod, server https://10.0.0.1:6443`.
    origin: str = ""

    def of_kind(self, kind: str, group: str | None = None) -> list[Found]:
        """An object that does not show its API group passes for any."""
        return [
            found
            for found in self._by_kind.get(kind, ())
            if group is None or "apiVersion" not in found.obj or found.obj["apiVersion"].rpartition("/")[0] == group
        ]

    def lacks(self, kind: str, namespace: str, name: str) -> bool:
        """Whether that object is known not to exist, which is more than that it is not here."""
        if (kind, namespace) in self.names:
            return name not in self.names[kind, namespace]
        return kind in self.listed and not any(
            each.name == name and each.namespace in ("", namespace) for each in self.of_kind(kind)
        )

    @cached_property
    def is_survey(self) -> bool:
        """Whether this was collected from a cluster, rather than picked out by a person."""
        kinds = self.collected.keys()
        least = 3 if "CustomResourceDefinition" in kinds else 5
        return bool(self.origin) or len(kinds) >= least or {"Node", "Pod"} <= kinds

    @cached_property
    def collected(self) -> Mapping[str, set[str]]:
        """The namespaces of each kind's whole objects, as a cluster returned them."""
        kinds: dict[str, set[str]] = {}
        for found in self.objects:
            if not found.partial and uid_of(found.obj):
                kinds.setdefault(found.kind, set()).add(found.namespace)
        return kinds

    def rows(self, kind: str) -> list[Row]:
        return [row for table in self.tables if table.kind == kind for row in table.rows]

    def search(self, pattern: str | re.Pattern[str], among: Iterable[Passage] | None = None) -> Iterator[Excerpt]:
        """The first match in each paragraph of free text, or in each of other passages, such as `logs`."""
        search = re.compile(pattern).search
        for passage in self.text if among is None else among:
            if match := search(passage.text):
                yield passage.excerpt(match)

    @cached_property
    def _by_kind(self) -> dict[str, list[Found]]:
        index: dict[str, list[Found]] = {}
        for found in self.objects:
            index.setdefault(found.kind, []).append(found)
        return index
