"""What is missing from a paste though it was asked for: a state, events, pods. No controller has acted."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.fragments.stages import STEADY_SECONDS
from gpurepro.causes.fragments.ticket import CONTROLLER, Ticket, cite, cite_row, seconds, subject_of
from gpurepro.causes.records import Subject
from gpurepro.dump import Found
from gpurepro.model.fields import mapping, word
from gpurepro.objects import condition

# A controller takes up a new object within seconds.
_PATIENCE_SECONDS = 60
_NO_PODS = re.compile(r"\bget \"?(?:pods?|po|podgroups?|pg|all)\b[\w\". -]{0,120}? No resources found")
_NAMING_COLUMNS = {"NAMESPACE", "NAME", "AGE"}
_LOCK = re.compile(r"sync\.(?:runtime_Semacquire(?:RW)?Mutex|\(\*(?:RW)?Mutex\)\.R?Lock)")


def read_absences(ticket: Ticket) -> Iterator[Reading]:
    if ticket.is_pasted:
        yield from _untouched_workloads(ticket)
        yield from _unseen_objects(ticket)
        yield from _absent_controllers(ticket)
    yield from _locked_goroutines(ticket)


def _down(summary: str, evidence: str, about: Subject | None = None) -> Reading:
    return replace(advice.CONTROLLER.reading(summary, evidence, weight=Weight.SYMPTOM), about=about or Subject())


def _untouched_workloads(ticket: Ticket) -> Iterator[Reading]:
    """Some kinds' tables have no column for a state, and then only the lack of pods tells."""
    workloads = {each.kind.kind for each in ticket.kinds.workloads} - {"Pod"}
    has_no_pods = any(ticket.dump.search(_NO_PODS))
    for kind in dict.fromkeys(each.kind for each in ticket.tables):
        for row in ticket.rows(kind):
            is_blank = not any(row[each] for each in row.cells.keys() - _NAMING_COLUMNS)
            is_telling = "STATE" in row.cells or (has_no_pods and kind in workloads)
            if is_blank and is_telling and seconds(row["AGE"]) >= _PATIENCE_SECONDS:
                yield _down("No controller has given it a state or a pod.", cite_row(row, "AGE"), subject_of(kind, row))


def _unseen_objects(ticket: Ticket) -> Iterator[Reading]:
    """A scheduler leaves an event and a condition on each pod that it cannot place."""
    waiting = [
        row for row in ticket.rows("Pod") if row["STATUS"] == "Pending" and seconds(row["AGE"]) >= _PATIENCE_SECONDS
    ]
    summary = "No scheduler has looked at its pod."
    for found in ticket.of_kind("Pod"):
        if _is_unseen(found) and word(found.obj, "spec", "schedulerName") not in ("", "default-scheduler"):
            yield _down(summary, cite(found, "has no PodScheduled condition"), Subject.of(found.obj))
    operated = {each.kind.kind for component in ticket.kinds.components for each in component.workloads}
    for described in ticket.dump.without_events:
        about, evidence = Subject.of(described.obj), cite(described, "has no events")
        if described.kind in ("Pod", "") and (_is_unseen(described) or (waiting and "status" not in described.obj)):
            yield _down(summary, evidence, about)
        elif described.kind in operated and "spec" in described.obj and not mapping(described.obj, "status"):
            yield _down("No controller has given it a status or an event.", evidence, about)


def _is_unseen(pod: Found) -> bool:
    is_pending = word(pod.obj, "status", "phase") == "Pending" and not word(pod.obj, "spec", "nodeName")
    return is_pending and not condition(pod.obj, "PodScheduled")


def _absent_controllers(ticket: Ticket) -> Iterator[Reading]:
    unstarted = [row for row in ticket.rows("Pod") if row["STATUS"] in ("Pending", "ContainerCreating")]
    for row in (*ticket.rows("Deployment"), *unstarted):
        if CONTROLLER.search(row.name) and row["READY"].startswith("0/") and seconds(row["AGE"]) > STEADY_SECONDS:
            yield _down(f"The controller {row.name} is not ready.", cite_row(row, "READY"))
    for each in (each for each in ticket.kinds.components if each.namespace.endswith("-system")):
        none = (
            rf"\bget (?:pods?|po|deploy\w*|all)\b[\w. -]{{0,120}}? No resources found in {re.escape(each.namespace)} "
        )
        for excerpt in ticket.dump.search(none):
            yield _down(f"Nothing runs in {each.namespace}, where {each.name} is installed.", str(excerpt))


def _locked_goroutines(ticket: Ticket) -> Iterator[Reading]:
    """Go notes a wait only once it has lasted a minute, and a profile never does."""
    for dump in ticket.dump.goroutine_dumps:
        waiting = [each for each in dump.goroutines if any(map(_LOCK.match, each.frames[:3]))]
        if longest := max((each for each in waiting if each.minutes), key=lambda each: each.minutes, default=None):
            summary = f"A controller or scheduler is hung: its goroutines have waited {longest.minutes} min for a lock."
            yield advice.CONTROLLER.reading(summary, f"{longest.place}: a goroutine waits for a lock")
        elif ticket.is_pasted and len(waiting) > 1:
            evidence = f"{waiting[0].place}: a goroutine waits for a lock"
            yield _down("Goroutines of a controller or scheduler wait for a lock.", evidence)
