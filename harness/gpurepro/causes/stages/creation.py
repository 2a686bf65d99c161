"""Why a workload's pods, or the objects between it and them, were not made."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from gpurepro.causes.family import Family, created
from gpurepro.causes.nodes.fleet import has_succeeded
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.stages import limit_ranges, namespace_quotas, references, webhooks
from gpurepro.causes.statements import complaints, may_be_one, weighed
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model import PodSet, State
from gpurepro.model.fields import items, number, word
from gpurepro.model.kinds import CRON_JOB, DEPLOYMENT, LIMIT_RANGE, NAMESPACE, POD, RESOURCE_QUOTA
from gpurepro.objects import Obj, dig, is_deleting, name_of

REFUSALS = (
    Cause.WEBHOOK_UNREACHABLE,
    Cause.REJECTED,
    Cause.API_NOT_SERVED,
    Cause.MISSING_REFERENCE,
    Cause.NAMESPACE_QUOTA,
    Cause.LIMIT_RANGE,
)
_SUCCESSES = ("SuccessfulCreate", "SuccessfulCreatePod")
_COUNTS_MADE = ("replicas", "active", "currentNumberScheduled")


class _Lack(NamedTuple):
    maker: Obj
    pod_sets: list[PodSet]
    pods: int
    is_sure: bool


def refused(family: Family) -> Explanation | None:
    lacks = list(_lacks(family))
    if not lacks and family.pod_sets and len(family.pods) >= family.wanted:
        return None
    found = [each for lack in lacks if lack.is_sure for each in _foreseen(family, lack)]
    told = next((each for each in _refusals(family) if not _is_over(family, each, found)), None)
    agreeing = [each for each in found if told and each.cause is told.cause and may_be_one(each.where, told.where)]
    best = max(agreeing or found, key=lambda each: each.confidence, default=None)
    return _in_ending_namespace(family) or weighed(best, told)


def refused_schedules(snapshot: Snapshot) -> Iterator[Explanation]:
    """CronJobs whose next Job cannot be made."""
    for cron_job in snapshot.graph.of_kind(CRON_JOB):
        family = Family(snapshot, Subject.of(cron_job), cron_job)
        told = complaints(family, cron_job, ended_by=_SUCCESSES) if dig(cron_job, "spec", "suspend") is not True else ()
        yield from [replace(each, state="short of Jobs") for each in told if each.cause in REFUSALS][:1]


def _refusals(family: Family) -> Iterator[Explanation]:
    """The last refused write that each of its controllers reports. A try that got further ends an earlier refusal."""
    for workload in sorted(family.workloads, key=created, reverse=True):
        if _is_active(family.snapshot, workload):
            told = complaints(family, workload, ended_by=_SUCCESSES)
            yield from islice((each for each in told if each.cause in REFUSALS), 1)


def _lacks(family: Family) -> Iterator[_Lack]:
    """Each workload that makes pods itself, and has fewer than it asks for."""
    snapshot = family.snapshot
    makes_others = {_owner(each) for each in family.workloads}
    for maker in family.workloads:
        known = snapshot.kinds.workload_type(maker)
        if not known or (maker["kind"], name_of(maker)) in makes_others or not _is_active(snapshot, maker):
            continue
        pod_sets = [each for each in known.pod_sets(maker, snapshot.graph) if each.count]
        is_alone = len(family.workloads) == 1
        # A worker that has done its part is not made again, but a Job's count already leaves those out.
        pods = family.pods + [
            each for each in family.all_pods if has_succeeded(each) and snapshot.kinds.component_of(maker)
        ]
        own = [each for each in pods if is_alone or _owner(each) == (maker["kind"], name_of(maker))]
        counted = max(number(maker, "status", each) for each in _COUNTS_MADE)
        made = max(len(own), counted)
        if maker["kind"] == DEPLOYMENT.kind and "status" in maker:
            made = number(maker, "status", "updatedReplicas")
        if (count := sum(each.count for each in pod_sets) - made) > 0:
            # Kubernetes' own kinds count their pods. Of another's, only the pods tell.
            counts = bool(dig(maker, "status")) and not snapshot.kinds.component_of(maker)
            seems_so = snapshot.absence(POD) > Confidence.POSSIBLE and known.state(maker) is not State.RUNNING
            yield _Lack(maker, pod_sets, count, counts or snapshot.lists(POD) or seems_so)


def _foreseen(family: Family, lack: _Lack) -> Iterator[Explanation]:
    """In the order of the API server's admission."""
    for pod_set in lack.pod_sets:
        yield from limit_ranges.breached(family, lack.maker, pod_set.spec)
        yield from references.missing_at_admission(family, lack.maker, pod_set.spec)
        yield from webhooks.unreachable(family, pod_set.template)
        yield from namespace_quotas.exceeded(family, lack.maker, pod_set.spec, min(lack.pods, pod_set.count))


def _is_active(snapshot: Snapshot, workload: Obj) -> bool:
    known = snapshot.kinds.workload_type(workload)
    if not known or known.state(workload).has_ended or known.is_suspended(workload) or is_deleting(workload):
        return False
    pod_sets = known.pod_sets(workload, snapshot.graph)
    return not pod_sets or any(each.count for each in pod_sets)


def _is_over(family: Family, told: Explanation, found: list[Explanation]) -> bool:
    """What was missing is there now, or the quota or range that refused it no longer would."""
    snapshot, where = family.snapshot, told.where
    if told.cause is Cause.MISSING_REFERENCE and where:
        kinds = [each for each in snapshot.kinds.kinds if each.kind == where.kind]
        return any(snapshot.graph.find(each, where.name, family.subject.namespace) for each in kinds)
    if any(each.cause is told.cause for each in found):
        return False
    quota = snapshot.graph.find(RESOURCE_QUOTA, where.name, family.subject.namespace) if where else None
    if told.cause is Cause.NAMESPACE_QUOTA and quota:
        return namespace_quotas.is_foreseeable(quota)
    kind = {Cause.NAMESPACE_QUOTA: RESOURCE_QUOTA, Cause.LIMIT_RANGE: LIMIT_RANGE}.get(told.cause)
    return kind is not None and snapshot.lists(kind) and not snapshot.within(family.subject.namespace, kind)


def _in_ending_namespace(family: Family) -> Explanation | None:
    namespace = family.snapshot.graph.find(NAMESPACE, family.subject.namespace)
    if not namespace or not is_deleting(namespace):
        return None
    return family.explain(
        Cause.REJECTED,
        Confidence.CERTAIN,
        "Its namespace is being deleted, so nothing new can be made in it.",
        evidence=[family.snapshot.cite(namespace, "is Terminating")],
        fixes=[Fix("submit it in another namespace")],
        where=Subject.of(namespace),
    )


def _owner(obj: Obj) -> tuple[str, str]:
    references = items(obj, "metadata", "ownerReferences")
    return word(references, 0, "kind"), word(references, 0, "name")
