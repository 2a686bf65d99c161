"""Cutting a dump down: its nodes, then its other work, then the rest, until nothing more can go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from gpurepro.addons.snapshots import snapshot_of_dump
from gpurepro.capture.families import families_in
from gpurepro.capture.installations import installations_in
from gpurepro.capture.mirror import mirror_of
from gpurepro.capture.obstacles import NOT_KEPT, NOT_REPLAYED
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capture.shrinking.judging import Verdict, verdict_among
from gpurepro.capture.shrinking.pieces import Choice, Pieces
from gpurepro.capture.workloads import Work, work_in
from gpurepro.capturing.fields import described, labels_of
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.stand_ins import requests_of
from gpurepro.causes.explaining import explain_one
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause
from gpurepro.dump import Dump, Found, Place
from gpurepro.dump.vocabulary import Vocabulary
from gpurepro.errors import BadInput
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Key
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import NODE
from gpurepro.text import unknown

Item = TypeVar("Item")

MOST_TRIALS = 2000


@dataclass(frozen=True)
class Shrunk:
    dump: Dump
    workload: str
    """Fit to share."""
    cause: Cause
    is_least: bool
    """False if the search stopped at its limit."""


def shrink(dump: Dump, subject: Subject, origin: str) -> Shrunk:
    """Raises BadInput if there is no such workload, or it has no cause that a capture can keep."""
    rules = Rulebook()
    inventory = rules.inventory_of(dump)
    work = work_in(families_in(inventory, rules, installations_in(inventory, rules).keys()), inventory, rules)
    target = _work_of(subject, work, inventory)
    head, members = target.family.head, target.family.members
    member, name = head if head in members else next(iter(members)), described(head)
    wanted = _verdict_on(member, name, dump)
    pieces = Pieces(
        target, work, _least_apt_first(list(mirror_of(dump, origin).node_names), target, inventory), inventory, rules
    )
    trials = 0

    def holds(choice: Choice) -> bool:
        nonlocal trials
        trials += 1
        # With no node at all, a replay would make nodes that fit.
        has_nodes = bool(pieces.nodes_of(choice)) or not pieces.whole.nodes
        return (
            has_nodes and trials <= MOST_TRIALS and verdict_among(pieces.objects(choice), member, dump.listed) == wanted
        )

    if not holds(pieces.whole):
        raise BadInput(
            f"{name} has its cause, {wanted.cause}, by a message and not by the objects in the dump, so nothing can "
            "be shown to be needless. `gpurepro diagnose` says what to add; or capture without --shrink"
        )
    choice = _least(pieces, holds)
    sources = {id(inventory.objects[key]) for key in inventory.partial}
    kept = (Found(obj, Place(origin), id(obj) in sources) for obj in (*pieces.elsewhere, *pieces.objects(choice)))
    tables = tuple(each for each in dump.tables if not inventory.kinds.named(each.kind))
    return Shrunk(replace(dump, objects=tuple(kept), tables=tables), name, wanted.cause, trials <= MOST_TRIALS)


def _least(pieces: Pieces, holds: Callable[[Choice], bool]) -> Choice:
    choice = pieces.on(_fewest(pieces.whole.nodes, lambda nodes: holds(pieces.on(nodes))))
    while True:
        before = choice
        for part in ("work", "others", "nodes"):
            choice = _with_fewest(choice, part, holds)
        if choice == before:
            return choice


def _with_fewest(choice: Choice, part: str, holds: Callable[[Choice], bool]) -> Choice:
    fewest = _fewest(getattr(choice, part), lambda some: holds(replace(choice, **{part: some})))
    return replace(choice, **{part: fewest})


def _fewest(given: Sequence[Item], holds: Callable[[list[Item]], bool]) -> list[Item]:
    """Delta debugging: drops ever smaller runs, the earliest first."""
    kept, size = list(given), len(given)
    while size:
        at = 0
        while at < len(kept):
            if holds(rest := kept[:at] + kept[at + size :]):
                kept = rest
            else:
                at += size
        size = min(size, len(kept) + 1) // 2
    return kept


def _work_of(subject: Subject, work: list[Work], inventory: Inventory) -> Work:
    """A pod or any other part of a workload stands for it, and so does its owner."""
    kind = (Vocabulary(inventory.kinds).kind_named(subject.kind) or subject.kind).lower()

    def is_meant(key: Key) -> bool:
        return (key.kind.lower(), key.namespace, key.name) == (kind, subject.namespace, subject.name)

    for each in reversed(work):  # those that wait come last
        head = each.family.head
        if any(
            map(is_meant, (head, *each.family.members, *(inventory.lineage(head) if head in inventory.objects else ())))
        ):
            return each
    if key := next(filter(is_meant, inventory.objects), None):
        raise BadInput(
            f"{described(key)} is not captured: it is no workload, has ended, is deactivated, or is the system's"
        )
    known = [described(each.family.head).replace(" ", "/") for each in work]
    raise BadInput(unknown("workload", f"{subject.kind}/{subject.namespace}/{subject.name}"[:400], known))


def _verdict_on(member: Key, name: str, dump: Dump) -> Verdict:
    snapshot = snapshot_of_dump(dump)
    found = (obj := snapshot.graph.get(member)) and explain_one(snapshot, obj)
    if not found:
        raise BadInput(f"{name} has no cause to keep: it runs, or the dump does not show why it waits")
    if found.cause in NOT_REPLAYED or (found.where and found.where.kind in NOT_KEPT):
        raise BadInput(f"{name} has a cause that no replay would have: {found.cause}")
    return Verdict.of(found)


def _least_apt_first(nodes: list[str], target: Work, inventory: Inventory) -> list[str]:
    """Where any node would do, the one that stays is one on which a fix could be tried."""
    specs = list(pod_specs(target.objects))
    selected = {pair for spec in specs for pair in mapping(spec, "nodeSelector").items()}
    asked = {name for spec in specs for name in requests_of(spec)}

    def aptness(name: str) -> tuple[int, int]:
        node = inventory.graph.find(NODE, name) or {}
        return len(selected & labels_of(node).items()), len(asked & mapping(node, "status", "allocatable").keys())

    return sorted(nodes, key=aptness)
