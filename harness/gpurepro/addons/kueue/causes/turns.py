"""Workloads that wait for a check or for their turn, or that have lost it."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import replace

from gpurepro.addons.kueue.causes.queues import without_checks
from gpurepro.addons.kueue.causes.quota import ledger
from gpurepro.addons.kueue.causes.refusals import ASK_QUEUES
from gpurepro.addons.kueue.causes.settings import settings
from gpurepro.addons.kueue.causes.workloads import holds_quota, queue_position
from gpurepro.addons.kueue.component import ADMISSION_CHECK, WORKLOAD
from gpurepro.causes.blockers import MOST_BLOCKERS
from gpurepro.causes.edits import patch
from gpurepro.causes.family import Family, families
from gpurepro.causes.records import Explanation, Fact, Fix, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.wording import listed
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, number, word
from gpurepro.objects import Obj, condition, dig, is_true, name_of, uid_of

_EVICTED_FOR = {
    "Preempted": "It was preempted",
    "PodsReadyTimeout": "It was evicted because its pods were not all ready in time",
    "NodeFailures": "It was evicted because its nodes failed",
}
_DEACTIVATED_FOR = {
    "AdmissionCheck": "an admission check rejected it",
    "RequeuingLimitExceeded": "its pods were not ready in time, too often",
    "MaximumExecutionTimeExceeded": "it ran longer than it may",
}


def unchecked(family: Family, workload: Obj, queue: Obj | None) -> Explanation | None:
    """A check counts once there is quota, or if it has sent the Workload back."""
    checks = items(workload, "status", "admissionChecks")
    holding = ("Pending", "Retry", "Rejected") if holds_quota(workload) else ("Retry", "Rejected")
    if not (open_checks := [each for each in checks if word(each, "state") in holding]):
        return None
    name, state = word(open_checks, 0, "name"), word(open_checks, 0, "state")
    controller = word(family.snapshot.graph.find(ADMISSION_CHECK, name), "spec", "controllerName")
    ready = {"status": {"admissionChecks": [each | {"state": "Ready"} for each in checks]}}
    return family.explain(
        Cause.ADMISSION_CHECK,
        Confidence.CERTAIN,
        f"It {'has quota, and ' * holds_quota(workload)}waits for the admission check {name}.",
        facts=[
            ("checks", listed(f"{word(each, 'name')} is {word(each, 'state')}" for each in open_checks)),
            ("since", word(open_checks, 0, "lastTransitionTime")),
            ("decided by", controller),
        ],
        evidence=[family.snapshot.cite(workload, f"has the check {name} in the state {state}")],
        fixes=[
            Fix(f"have the check's controller pass {name}", (patch(workload, ready, subresource="status"),)),
            without_checks(queue) if queue else None,
        ],
        where=Subject(ADMISSION_CHECK.kind, "", name),
    )


def deactivated(family: Family, workload: Obj) -> Explanation | None:
    if dig(workload, "spec", "active") is not False:
        return None
    reason = word(condition(workload, "Evicted"), "reason").removeprefix("DeactivatedDueTo")
    why = f", because {_DEACTIVATED_FOR[reason]}" if reason in _DEACTIVATED_FOR else ""
    return family.explain(
        Cause.EVICTED,
        Confidence.CERTAIN,
        f"Its Workload was deactivated{why}. Kueue will not queue it again by itself.",
        evidence=[family.snapshot.cite(workload, "has active: false")],
        fixes=[
            Fix(f"set active: true in Workload {name_of(workload)}", (patch(workload, {"spec": {"active": True}}),))
        ],
    )


def evicted(family: Family, workload: Obj, now: Explanation | None) -> Explanation | None:
    """`now` is what keeps it from coming back."""
    eviction = condition(workload, "Evicted")
    reason = word(eviction, "reason")
    if eviction.get("status") != "True" or reason not in _EVICTED_FOR:
        return None
    times = number(workload, "status", "requeueState", "count")
    longer = Fix("find what keeps its pods from starting, or raise waitForPodsReady.timeout")
    found = family.explain(
        Cause.EVICTED,
        Confidence.CERTAIN,
        f"{_EVICTED_FOR[reason]}, and waits to be admitted again.",
        facts=[
            ("at", word(eviction, "lastTransitionTime")),
            ("by", _preemptor(family.snapshot, word(eviction, "message"))),
            ("requeued", f"{times} times" if times > 1 else ""),
            ("next try", word(workload, "status", "requeueState", "requeueAt")),
        ],
        evidence=[family.snapshot.cite(workload, f"has Evicted: True, for {reason}")],
        fixes=[longer if reason == "PodsReadyTimeout" else None],
    )
    if not now:
        return replace(found, fixes=found.fixes or (Fix("wait for Kueue to admit it again", waits=True),))
    return replace(
        found, facts=found.facts + now.facts, blockers=now.blockers, fixes=found.fixes + now.fixes, where=now.where
    )


def with_those_ahead(family: Family, workload: Obj, queue: Obj, found: Explanation) -> Explanation:
    ahead, count = _ahead(family, workload, queue)
    return replace(found, facts=(*found.facts, Fact("ahead", listed(ahead, count)))) if ahead else found


def behind_the_head(family: Family, workload: Obj, queue: Obj) -> Explanation | None:
    """For a Workload that would fit."""
    ahead, count = _ahead(family, workload, queue, or_level=True)
    if not ahead or word(queue, "spec", "queueingStrategy") != "StrictFIFO":
        return None
    loosen = patch(queue, {"spec": {"queueingStrategy": "BestEffortFIFO"}})
    return family.explain(
        Cause.QUEUE_ORDER,
        Confidence.CERTAIN if workload["kind"] == WORKLOAD.kind else Confidence.LIKELY,
        f"It would fit, but ClusterQueue {name_of(queue)} is StrictFIFO and admits nothing past its first Workload.",
        facts=[("ahead", listed(ahead, count))],
        blockers=tuple(ahead),
        evidence=[family.snapshot.cite(queue, "has queueingStrategy: StrictFIFO")],
        fixes=[
            Fix(f"set queueingStrategy: BestEffortFIFO in ClusterQueue {name_of(queue)}", (loosen,)),
            Fix("wait for its turn", waits=True),
        ],
        ask=ASK_QUEUES,
        where=Subject.of(queue),
    )


def behind_unready_pods(family: Family, workload: Obj, *, is_told: bool) -> Explanation | None:
    """With `blockAdmission`, nothing is admitted anywhere until every admitted Workload has its pods ready."""
    blocks = dig(settings(family.snapshot), "waitForPodsReady", "blockAdmission") is True
    unready = family.snapshot.once(_unready) if blocks or is_told else ()
    if not unready:
        return None
    return family.explain(
        Cause.QUEUE_ORDER,
        Confidence.CERTAIN if is_told else Confidence.LIKELY,
        "Kueue admits nothing more until the Workloads that it has admitted have all their pods ready.",
        facts=[("waits for", listed(unready[:4], len(unready)))],
        blockers=unready,
        evidence=[family.snapshot.cite(workload, "has no quota reserved")],
        fixes=[
            Fix("set waitForPodsReady.blockAdmission: false, and restart Kueue"),
            Fix("wait for those pods", waits=True),
        ],
        ask=ASK_QUEUES,
        shared="waitForPodsReady",
    )


def _ahead(family: Family, workload: Obj, queue: Obj, *, or_level: bool = False) -> tuple[list[Subject], int]:
    """The first few, and how many. Times have whole seconds, so `or_level` takes in those of the same second."""
    waiting = ledger(family.snapshot).queues[name_of(queue)].waiting
    count = (bisect_right if or_level else bisect_left)(waiting, queue_position(workload), key=queue_position)
    first = [each for each in waiting[: min(count, MOST_BLOCKERS)] if each is not workload]
    subjects = list(dict.fromkeys(families(family.snapshot).of(each).subject for each in first))
    return subjects, len(subjects) + max(0, count - MOST_BLOCKERS)


def _unready(snapshot: Snapshot) -> tuple[Subject, ...]:
    admitted = (each for each in snapshot.graph.of_kind(WORKLOAD) if holds_quota(each))
    return tuple(
        dict.fromkeys(families(snapshot).of(each).subject for each in admitted if not is_true(each, "PodsReady"))
    )


def _preemptor(snapshot: Snapshot, message: str) -> str:
    uid = re.search(r"\(UID: ([\w-]{1,64})", message)
    workload = snapshot.once(_by_uid).get(uid[1]) if uid else None
    return str(families(snapshot).of(workload).subject) if workload else ""


def _by_uid(snapshot: Snapshot) -> dict[str, Obj]:
    return {uid_of(each): each for each in snapshot.graph.of_kind(WORKLOAD)}
