"""What Kueue's tables, and parts of its objects, show with no message."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from gpurepro.addons.kueue.component import GROUP
from gpurepro.addons.kueue.messages import advice
from gpurepro.causes.fragments import Reading, Stage, Ticket, Weight
from gpurepro.causes.fragments import advice as kubernetes
from gpurepro.causes.fragments.ticket import cite, cite_row, subject_of
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause
from gpurepro.dump import Row
from gpurepro.model.fields import items, number, word
from gpurepro.objects import Obj, condition, dig, is_true

_QUEUE_FAULTS = (Cause.QUEUE_MISSING, Cause.QUEUE_INACTIVE, Cause.QUEUE_STOPPED)
_BEFORE_QUOTA = (
    *(Cause.QUEUE_NAMESPACE, Cause.QUOTA_IN_USE, Cause.QUOTA_TOO_SMALL, Cause.RESOURCE_NOT_COVERED),
    *(Cause.FLAVOR_MISMATCH, Cause.TOPOLOGY_NO_FIT, Cause.QUEUE_ORDER, Cause.LIMIT_RANGE, *_QUEUE_FAULTS),
)
_WORKLOAD_NAME = re.compile(r"([a-z]+)-(.+)-[0-9a-f]{5}")
_NO_WORKLOADS = re.compile(r"\bget (?:workloads?|wl)\b[\w. -]{0,120}? No resources found")
_HOLDS = ("Hold", "HoldAndDrain")


def _is(*types: str) -> Callable[[Obj], bool | None]:
    def is_past(obj: Obj) -> bool | None:
        if is_true(obj, "Evicted") or not any(condition(obj, each) for each in ("QuotaReserved", *types)):
            return False if is_true(obj, "Evicted") else None
        return any(is_true(obj, each) for each in types)

    return is_past


def _row_is_admitted(row: Row) -> bool:
    return bool(row["ADMITTED BY"]) or "True" in (row["ADMITTED"], row["FINISHED"])


STAGES = (
    Stage(
        "Workload",
        _BEFORE_QUOTA,
        _is("QuotaReserved", "Admitted", "Finished"),
        lambda row: bool(row["RESERVED IN"]) or _row_is_admitted(row),
        ("QuotaReserved", "Admitted"),
    ),
    Stage(
        "Workload", (Cause.ADMISSION_CHECK, Cause.EVICTED), _is("Admitted", "Finished"), _row_is_admitted, ("Admitted",)
    ),
    Stage(
        "Job",
        (*_BEFORE_QUOTA, Cause.ADMISSION_CHECK, Cause.EVICTED),
        lambda job: is_true(job, "Complete") or None,
        lambda row: {"Complete": True, "Suspended": False}.get(row["STATUS"]),
        ("Started", "Resumed", "Completed"),
    ),
    # A queue with work waiting shows that the Workloads which are listed are not all.
    *(
        Stage(kind, _BEFORE_QUOTA, lambda _: None, lambda row: False if number(row["PENDING WORKLOADS"]) else None)
        for kind in ("ClusterQueue", "LocalQueue")
    ),
)


def owner_of(ticket: Ticket, subject: Subject) -> Subject | None:
    """A Workload is named for its owner's kind and name, which is cut if it is very long."""
    match = _WORKLOAD_NAME.fullmatch(subject.name) if subject.kind == "Workload" else None
    kinds = (each.kind for each in ticket.kinds.kinds if match and each.kind.lower() == match[1])
    return Subject(kind, subject.namespace, match[2]) if match and (kind := next(kinds, "")) else None


def read_states(ticket: Ticket) -> Iterator[Reading]:
    yield from _checks(ticket)
    yield from _queues(ticket)
    for found in ticket.of_kind("Workload", ""):
        if dig(found.obj, "spec", "active") is False and not is_true(found.obj, "Finished"):
            reading = advice.EVICTED.reading("Its Workload is deactivated.", cite(found, "has spec.active false"))
            yield replace(reading, about=Subject.of(found.obj))
    if ticket.is_pasted and not ticket.rows("Workload") and not ticket.of_kind("Workload"):
        yield from _unseen(ticket)


def _unseen(ticket: Ticket) -> Iterator[Reading]:
    """The label may be anywhere in a manifest, and on the pods' template it does nothing for a Job."""
    label = f"{GROUP}/queue-name"
    texts = (*(str(each.obj) for each in ticket.objects), *(each.text for each in ticket.dump.text))
    shown = {each.kind for each in ticket.objects} | {each.kind for each in ticket.tables}
    is_beside_queues = shown & {"LocalQueue", "ClusterQueue"} and any(
        e.kind.kind in shown for e in ticket.kinds.workloads
    )
    if is_beside_queues or any(label in each for each in texts):
        for excerpt in ticket.dump.search(_NO_WORKLOADS):
            yield advice.NOT_QUEUED.reading("Kueue has made no Workload for it.", str(excerpt), is_guess=True)


def _checks(ticket: Ticket) -> Iterator[Reading]:
    for found in ticket.of_kind("Workload", ""):
        # With no quota its checks have not begun, and are Pending too.
        has_begun = condition(found.obj, "QuotaReserved").get("status") != "False"
        for check in items(found.obj, "status", "admissionChecks"):
            state = word(check, "state")
            is_open = state in ("Retry", "Rejected") or (state == "Pending" and has_begun)
            if is_open and not _is("Admitted", "Finished")(found.obj):
                reading = advice.CHECK.reading(f"An admission check is {state}.", cite(found, f"has a check {state}"))
                yield replace(reading, about=Subject.of(found.obj))
    for row in ticket.rows("Workload"):
        if row["RESERVED IN"] and "ADMITTED" in row.cells and not _row_is_admitted(row):
            summary = "It has its quota and is not admitted, so it waits for an admission check."
            reading = advice.CHECK.reading(summary, cite_row(row, "RESERVED IN"), is_guess=True)
            yield replace(reading, about=subject_of("Workload", row))


def _queues(ticket: Ticket) -> Iterator[Reading]:
    for found in ticket.of_kind("ClusterQueue", "LocalQueue", "") if ticket.is_pasted else ():
        if (policy := word(found.obj, "spec", "stopPolicy")) in _HOLDS:
            weight = Weight.STATED if ticket.once(_is_anything_waiting) else Weight.SYMPTOM
            summary = f"Its queue has the stopPolicy {policy}."
            yield advice.STOPPED.reading(summary, cite(found, f"is on {policy}"), weight=weight)
    queues = {row.name for row in ticket.rows("LocalQueue")}
    for row in _waiting(ticket):
        if queues and row["QUEUE"] and row["QUEUE"] not in queues:
            summary = "Its LocalQueue is not among those that are listed."
            reading = advice.MISSING.reading(summary, cite_row(row, "QUEUE"), weight=Weight.SYMPTOM)
            yield replace(reading, about=subject_of("Workload", row))


def _waiting(ticket: Ticket) -> list[Row]:
    return [row for row in ticket.rows("Workload") if not row["RESERVED IN"] and not _row_is_admitted(row)]


def _pending_count(ticket: Ticket) -> int:
    told = [number(each.obj, "status", "pendingWorkloads") for each in ticket.of_kind("ClusterQueue", "LocalQueue")]
    rows = (*ticket.rows("ClusterQueue"), *ticket.rows("LocalQueue"))
    return max(len(_waiting(ticket)), *told, *(number(row["PENDING WORKLOADS"]) for row in rows), 0)


def _is_anything_waiting(ticket: Ticket) -> bool:
    shown = (each for each in ticket.objects if dig(each.obj, "spec", "suspend") is True or each.kind == "Workload")
    rows = (row for row in ticket.rows("Job") if row["STATUS"] == "Suspended")
    return bool(_pending_count(ticket) or any(shown) or any(rows) or ticket.dump.events)


def refined(ticket: Ticket, reading: Reading) -> Reading:
    if (
        reading.cause is Cause.QUOTA_IN_USE
        and ticket.once(_pending_count) > 1
        and (strict := ticket.once(_strict_queue))
    ):
        summary = "The queue is StrictFIFO and its first workload waits for quota, so Kueue tries none of the others."
        order = advice.ORDER.reading(summary, *reading.evidence, strict, weight=Weight.EXPLAINS, is_guess=True)
        return replace(order, fix="Make the queue BestEffortFIFO, or free the quota that its first workload needs.")
    devices = [each for each in reading.resources if "/" in each]
    if reading.cause is Cause.NO_CAPACITY and devices and (admitted := ticket.once(_admitted)):
        summary = f"It was admitted, so by the quota there is enough {devices[0]} in all, but no one node has room."
        pieces = kubernetes.FRAGMENTS.reading(summary, *reading.evidence, admitted, is_guess=True)
        unsettled = "how much is free on each node, and whether the quota is more than the nodes have"
        return replace(pieces, about=reading.about, unsettled=unsettled, ask=advice.WITH_NODES)
    return reading


def _strict_queue(ticket: Ticket) -> str:
    queues = (e for e in ticket.of_kind("ClusterQueue") if word(e.obj, "spec", "queueingStrategy") == "StrictFIFO")
    rows = (row for row in ticket.rows("ClusterQueue") if row["STRATEGY"] == "StrictFIFO")
    return next((cite(e, "is StrictFIFO") for e in queues), "") or next((cite_row(e, "STRATEGY") for e in rows), "")


def _admitted(ticket: Ticket) -> str:
    rows = (row for row in ticket.rows("Workload") if _row_is_admitted(row) and row["FINISHED"] != "True")
    shown = (each for each in ticket.of_kind("Workload") if is_true(each.obj, "Admitted"))
    cited = [cite_row(row, "ADMITTED BY", "ADMITTED") for row in rows] + [cite(e, "is admitted") for e in shown]
    return cited[0] if cited else ""
