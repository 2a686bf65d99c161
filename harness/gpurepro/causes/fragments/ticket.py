"""A dump as a person put it together: rows, parts of objects and events, which may or may not name each other."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from gpurepro.causes.records import Subject
from gpurepro.dump import Dump, Excerpt, Found, Place, Row, Table
from gpurepro.memo import Memo
from gpurepro.model import KnownKinds
from gpurepro.model.fields import moment
from gpurepro.objects import uid_of

_MOST_PASTED_OBJECTS = 50
CONTROLLER = re.compile(r"(?:^|-)(?:controller|operator|scheduler|webhook|admission)s?(?:-|$)")
DEVICE_SOFTWARE = re.compile(r"device-plugin|nvidia-(?:driver|container-toolkit|operator-validator)|driver-installer")
_SYSTEM = re.compile(r"^(?:kube-|coredns|calico|cilium|nvidia-|etcd-|gpu-feature)")


class Ticket(Memo):
    def __init__(self, dump: Dump, kinds: KnownKinds) -> None:
        self.dump = dump
        self.kinds = kinds
        fragments = [each for each in dump.objects if each.partial or not uid_of(each.obj)]
        self.is_pasted = not dump.is_survey and len(dump.objects) - len(fragments) <= _MOST_PASTED_OBJECTS
        """Otherwise the kinds that it has are explained from objects, and its logs are history."""
        self.objects = list(dump.objects) if self.is_pasted else [e for e in fragments if not self.surveys(e.kind)]
        self.tables = [each for each in dump.tables if not self.surveys(each.kind)]

    def surveys(self, kind: str) -> bool:
        return not self.is_pasted and (kind in self.dump.collected or kind in self.dump.listed)

    def of_kind(self, *kinds: str) -> list[Found]:
        return [each for kind in kinds for each in self._objects_by_kind.get(kind, ())]

    def rows(self, kind: str) -> list[Row]:
        """Of a name that is listed again, as under `--watch`, the last."""
        return self._rows.get(kind, [])

    def found(self, subject: Subject) -> Found | None:
        """Pastes often leave the namespace out, so an empty one matches any."""
        named = self._objects_by_name.get((subject.kind, subject.name), ())
        return next((each for each in reversed(named) if _may_be_one(each.namespace, subject.namespace)), None)

    def row(self, subject: Subject) -> Row | None:
        named = self._rows_by_name.get((subject.kind, subject.name), ())
        return next((each for each in named if _may_be_one(each["NAMESPACE"], subject.namespace)), None)

    def is_system(self, row: Row) -> bool:
        """Whether it is from a listing of the platform's own pods, which says nothing of a user's."""
        return row.place in self._system_rows

    @cached_property
    def _system_rows(self) -> set[Place]:
        return {row.place for table in self.tables for row in _system_rows(table)}

    @cached_property
    def _objects_by_kind(self) -> dict[str, list[Found]]:
        index = defaultdict(list)
        for each in self.objects:
            index[each.kind].append(each)
        return index

    @cached_property
    def _objects_by_name(self) -> dict[tuple[str, str], list[Found]]:
        index = defaultdict(list)
        for each in sorted(self.objects, key=lambda each: "status" in each.obj):
            if each.name:
                index[each.kind, each.name].append(each)
        return index

    @cached_property
    def _rows(self) -> dict[str, list[Row]]:
        latest: dict[str, dict[tuple[str, str], Row]] = defaultdict(dict)
        for table in self.tables:
            latest[table.kind] |= {(row["NAMESPACE"], row.name): row for row in table.rows}
        return {kind: list(rows.values()) for kind, rows in latest.items()}

    @cached_property
    def _rows_by_name(self) -> dict[tuple[str, str], list[Row]]:
        index = defaultdict(list)
        for kind, rows in self._rows.items():
            for row in rows:
                index[kind, row.name].append(row)
        return index


def subject_of(kind: str, row: Row) -> Subject:
    return Subject(kind, row["NAMESPACE"], row.name)


def cite(found: Found, fact: str) -> str:
    name = Subject.of(found.obj) if found.name else found.kind or "an object"
    return str(Excerpt.of(f"{name} {fact}", found.place))


def cite_row(row: Row, *columns: str) -> str:
    """Only these columns, since a table can have any, such as one made of environment variables."""
    return str(Excerpt.of(" ".join((row.name, *(row[each] for each in columns))), row.place))


def seconds(age: str) -> float:
    """Of an age such as `6m12s`. Zero for anything else."""
    return max(0, -(moment(age) or 0))


def all_ready(row: Row) -> bool:
    ready, _, wanted = row["READY"].partition("/")
    return ready == wanted != ""


def _may_be_one(namespace: str, other: str) -> bool:
    return not namespace or not other or namespace == other


def _system_rows(table: Table) -> Iterable[Row]:
    """With no column of namespaces, all rows are of one, so any that is the platform's speaks for the others."""
    own = [row for row in table.rows if any(each.search(row.name) for each in (CONTROLLER, DEVICE_SOFTWARE, _SYSTEM))]
    namespaces = {row["NAMESPACE"] for row in own}
    return (row for row in table.rows if row["NAMESPACE"] in namespaces)
