"""What tables and parts of objects show with no message: a pod's status, a finalizer, a claim that is pending."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.context import surges
from gpurepro.causes.fragments.grammar import KEY, Advice
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.fragments.stages import row_is_well
from gpurepro.causes.fragments.ticket import Ticket, cite, cite_row, seconds, subject_of
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Confidence
from gpurepro.dump import Found, Row
from gpurepro.model.fields import items, mapping, quantity, word
from gpurepro.objects import dig, is_deleting, is_true

_STATED, _SYMPTOM = Weight.STATED, Weight.SYMPTOM
# The reasons that kubectl prints as a pod's status.
_STATUSES: tuple[tuple[str, Advice, Weight, str], ...] = (
    (
        "ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError|RegistryUnavailable",
        advice.IMAGE,
        _STATED,
        "The kubelet cannot pull its image",
    ),
    (
        rf"UnexpectedAdmissionError|TopologyAffinityError|SMTAlignmentError|OutOf{KEY}",
        advice.ADMISSION,
        _STATED,
        "The kubelet refused it its devices, CPUs or memory",
    ),
    ("OOMKilled", advice.CONTAINER, _STATED, "Its container was killed for using more memory than its limit"),
    ("CrashLoopBackOff", advice.CONTAINER, _STATED, "Its container keeps exiting"),
    (
        "RunContainerError|CreateContainerError|StartError|ContainerCannotRun|PostStartHookError",
        advice.CONTAINER,
        _STATED,
        "The runtime cannot start its container",
    ),
    ("Error", advice.CONTAINER, _SYMPTOM, "Its container exited with an error"),
    ("CreateContainerConfigError", advice.REFERENCE, _SYMPTOM, "Its container may name a missing Secret or ConfigMap"),
    ("NodeAffinity", advice.SELECTOR, _SYMPTOM, "The kubelet refused it, since the node lacked its labels"),
    ("Evicted|Preempting", advice.EVICTED, _SYMPTOM, "The kubelet evicted it"),
    ("NodeLost|Unknown|NodeShutdown", advice.NODE, _SYMPTOM, "Its node stopped answering"),
)
_DEVICE = re.compile(r"[a-z0-9.-]{1,100}/(?:v?gpu|mig-|tpu|neuron)[\w.-]{0,60}")
_LOST = ("NotReady", "Unknown")
_FAILED_ATTEMPT = ("Error", "Evicted", "OOMKilled")


def read_states(ticket: Ticket) -> Iterator[Reading]:
    yield from _pod_rows(ticket)
    yield from _other_rows(ticket)
    yield from (replace(each, weight=_SYMPTOM, confidence=Confidence.POSSIBLE) for each in ticket.once(surges).values())
    for found in ticket.objects:
        yield from (replace(each, about=Subject.of(found.obj)) for each in _of_object(found))


def _of_status(status: str, evidence: str) -> Iterator[Reading]:
    status = status.removeprefix("Init:")
    for pattern, guidance, weight, summary in _STATUSES:
        if re.fullmatch(pattern, status):
            yield guidance.reading(f"{summary}: {status}.", evidence, weight=weight)


def _pod_rows(ticket: Ticket) -> Iterator[Reading]:
    lost = {row.name: row for row in ticket.rows("Node") if row["STATUS"].startswith(_LOST)}
    replaced = {_stem(row) for row in ticket.rows("Pod") if row["STATUS"] in ("Running", "Completed")}
    for row in ticket.rows("Pod"):
        status, evidence = row["STATUS"], cite_row(row, "READY", "STATUS")
        if status == "Completed" or (status in _FAILED_ATTEMPT and _stem(row) in replaced):
            continue
        readings = list(_of_status(status, evidence))
        if node := lost.get(row["NODE"]):
            summary = f"Its node {node.name} is not ready."
            reading = advice.NODE.reading(summary, evidence, cite_row(node, "STATUS"))
            readings = [replace(reading, where=subject_of("Node", node))]
        elif status == "Terminating" and lost and not row["NODE"]:
            nodes = (cite_row(each, "STATUS") for each in lost.values())
            summary = "Its pod is being deleted, and may be on a node that is not ready."
            readings = [advice.NODE.reading(summary, evidence, next(nodes), weight=_SYMPTOM)]
        elif status == "Terminating" and _stem(row) not in replaced:
            summary = "Its pod is being deleted, and a finalizer may be holding it."
            readings = [advice.FINALIZER.reading(summary, evidence, weight=_SYMPTOM)]
        elif status == "Running" and not row_is_well(row) and _keeps_failing(row):
            summary = "Its container restarts, or does not become ready."
            readings = [advice.CONTAINER.reading(summary, cite_row(row, "READY", "RESTARTS"), weight=_SYMPTOM)]
        yield from (replace(each, about=subject_of("Pod", row)) for each in readings)


def _stem(row: Row) -> tuple[str, str]:
    return row["NAMESPACE"], row.name.rpartition("-")[0]


def _keeps_failing(row: Row) -> bool:
    """A model server can take many minutes to become ready, and any pod may restart once."""
    restarts = row["RESTARTS"].partition(" ")[0]
    return restarts not in ("", "0", "1", "2") or (row["READY"].startswith("0/") and seconds(row["AGE"]) > 3600)


def _other_rows(ticket: Ticket) -> Iterator[Reading]:
    """Each of these is ordinary by itself, so it counts only beside what it would hold up."""
    cordoned = [row for row in ticket.rows("Node") if "SchedulingDisabled" in row["STATUS"]]
    if any(row["STATUS"] == "Pending" for row in ticket.rows("Pod")):
        for kind, column, guidance in (
            ("PersistentVolumeClaim", "STATUS", advice.VOLUME),
            ("ResourceClaim", "STATE", advice.CLAIM),
        ):
            for row in ticket.rows(kind):
                if row[column].lower() == "pending":
                    summary = f"The {kind} {row.name} is pending."
                    yield guidance.reading(summary, cite_row(row, column), weight=_SYMPTOM)
        for row in cordoned:
            yield advice.TAINT.reading(f"The node {row.name} is cordoned.", cite_row(row, "STATUS"), weight=_SYMPTOM)
    if cordoned:
        for row in ticket.rows("PodDisruptionBudget"):
            if row["ALLOWED DISRUPTIONS"] == "0":
                summary = f"A node is cordoned, and the PodDisruptionBudget {row.name} allows no eviction."
                yield advice.BUDGET.reading(summary, cite_row(row, "ALLOWED DISRUPTIONS"), weight=_SYMPTOM)
    if not all(map(row_is_well, ticket.rows("Pod"))):
        for row in ticket.rows("Node"):
            if row["STATUS"].startswith(_LOST):
                yield advice.NODE.reading(
                    f"The node {row.name} is not ready.", cite_row(row, "STATUS"), weight=_SYMPTOM
                )
    for kind in ("Namespace", "PersistentVolumeClaim"):
        for row in ticket.rows(kind):
            if row["STATUS"] == "Terminating":
                summary = f"The {kind} {row.name} is being deleted, and a finalizer may be holding it."
                yield advice.FINALIZER.reading(summary, cite_row(row, "STATUS"), weight=_SYMPTOM)


def _of_object(found: Found) -> Iterator[Reading]:
    obj = found.obj
    finalizers = dig(obj, "metadata", "finalizers")
    if is_deleting(obj) and finalizers:
        first = word(finalizers, 0) if isinstance(finalizers, list) else str(finalizers)
        name = first if re.fullmatch(KEY, first) else "that it has"
        yield advice.FINALIZER.reading(f"Its deletion waits for the finalizer {name}.", cite(found, "is being deleted"))
    devices = {k: v for k, v in mapping(obj, "status", "allocatable").items() if _DEVICE.fullmatch(str(k))}
    if devices and not any(map(quantity, devices.values())):
        summary = f"A node lists {min(devices)}, and offers none."
        yield advice.NOT_ADVERTISED.reading(summary, cite(found, f"offers 0 {min(devices)}"), weight=_SYMPTOM)
    if found.kind != "Pod" or is_true(obj, "Ready") or word(obj, "status", "phase") == "Succeeded":
        return
    containers = (*items(obj, "status", "initContainerStatuses"), *items(obj, "status", "containerStatuses"))
    reasons = [word(obj, "status", "reason")]
    for each in (each for each in containers if not each.get("ready")):
        reasons += [word(each, state, "terminated", "reason") for state in ("lastState", "state")]
        reasons.append(word(each, "state", "waiting", "reason"))
    for reason in reasons:
        if re.fullmatch(KEY, reason):
            yield from _of_status(reason, cite(found, f"has the reason {reason}"))
