"""Following a workload through Kueue: its Workload, its queues, the flavors, the topology and the checks."""

from gpurepro.addons.kueue.causes import queues, topology, turns, unqueued
from gpurepro.addons.kueue.causes.flavors import assign
from gpurepro.addons.kueue.causes.refusals import refused
from gpurepro.addons.kueue.causes.workloads import as_workload, holds_quota, queue_position, workloads_of
from gpurepro.addons.kueue.component import ADDON, CLUSTER_QUEUE, LOCAL_QUEUE, WORKLOAD
from gpurepro.causes.family import Family
from gpurepro.causes.records import Explanation
from gpurepro.causes.stages import limit_ranges
from gpurepro.causes.stages.controllers import component_down, ignored
from gpurepro.causes.statements import said_in, weighed
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj, condition, is_deleting, is_true, uid_of

# Kueue says `is inactive` of a queue that is stopped, too.
_INACTIVE = (Cause.QUEUE_STOPPED, Cause.QUEUE_INACTIVE)
_FOR_A_WHILE = (Cause.QUOTA_IN_USE, Cause.QUEUE_ORDER, Cause.TOPOLOGY_NO_FIT)


def held(family: Family) -> Explanation | None:
    workloads = [each for each in workloads_of(family) if not is_deleting(each)]
    gated = unqueued.gated_pods(family)
    if waiting := [each for each in workloads if not is_true(each, "Admitted") or is_true(each, "Evicted")]:
        return _not_admitted(family, min(waiting, key=queue_position))
    holder = gated[0] if gated else family.head if family.is_suspended else None
    if not holder:
        return None
    if workloads and (down := component_down(family, ADDON, "It is admitted and has not been started")):
        return down
    if workloads and not gated:
        return None
    if not (name := unqueued.queue_name(family)):
        return unqueued.unlabelled(family)
    found = unqueued.without_workload(family, holder)
    if workloads or family.snapshot.lists(WORKLOAD) or family.snapshot.within(family.subject.namespace, WORKLOAD):
        return found or (None if workloads else unqueued.never_seen(family, holder))
    return _without_workloads_shown(family, holder, name, found)


def _without_workloads_shown(family: Family, holder: Obj, queue: str, found: Explanation | None) -> Explanation | None:
    """It may well have a Workload, so do the sums on the one that it would have."""
    if found and found.confidence > Confidence.POSSIBLE:
        return found
    counts = mapping(family.snapshot.graph.find(LOCAL_QUEUE, queue, family.subject.namespace), "status")
    if counts.get("pendingWorkloads") == 0 and not counts.get("reservingWorkloads") and not found:
        return unqueued.never_seen(family, holder)
    workload = as_workload(family)
    foreseen = obstacle(family, workload | {"spec": workload["spec"] | {"queueName": queue}}) if workload else None
    if foreseen and (foreseen.confidence > Confidence.POSSIBLE or family.snapshot.graph.of_kind(LOCAL_QUEUE)):
        return foreseen
    return found or (unqueued.never_seen(family, holder) if family.snapshot.graph.of_kind(WORKLOAD) else None)


def _not_admitted(family: Family, workload: Obj) -> Explanation | None:
    snapshot = family.snapshot
    queue = snapshot.graph.find(CLUSTER_QUEUE, word(workload, "status", "admission", "clusterQueue"))
    if found := turns.deactivated(family, workload) or turns.unchecked(family, workload, queue):
        return found
    if holds_quota(workload) or is_true(workload, "QuotaReserved"):
        return turns.evicted(family, workload, None) or component_down(
            family, ADDON, "It has quota, and is not admitted"
        )
    told = said_in(family, workload, "QuotaReserved")
    if told and told.cause is Cause.QUEUE_ORDER:
        told = turns.behind_unready_pods(family, workload, is_told=True) or told
        if told.confidence is Confidence.CERTAIN:
            return told
    found = obstacle(family, workload)
    if found and found.cause in (Cause.QUEUE_ORDER, Cause.ROLLOUT_BLOCKED):
        # Kueue does not look at a Workload that is behind another, and knows nothing of rollouts.
        told = None
    if not found and told and told.cause is Cause.QUOTA_IN_USE and snapshot.lists(WORKLOAD, CLUSTER_QUEUE):
        # By every Workload there is, it fits now.
        told = None if items(workload, "status", "resourceRequests") else told
    found = weighed(found, told, _INACTIVE)
    passing = found if found and found.cause in _FOR_A_WHILE else None
    if (passing or not found or found.cause is Cause.EVICTED) and (
        eviction := turns.evicted(family, workload, passing)
    ):
        return eviction
    # Whatever else is mended, nothing is admitted without Kueue. A fault of the workload's own is still nearer.
    if (passing or not found) and (down := component_down(family, ADDON, "Its Workload waits")):
        return down
    is_untouched = uid_of(workload) and not condition(workload, "QuotaReserved") and not snapshot.is_partial(workload)
    return found or (ignored(family, workload, ADDON, "Its Workload has no word from Kueue") if is_untouched else None)


def obstacle(family: Family, workload: Obj) -> Explanation | None:
    """What keeps a Workload from being admitted, by the objects alone and in the order in which Kueue looks."""
    snapshot, name = family.snapshot, word(workload, "spec", "queueName")
    if not name:
        return None if snapshot.is_partial(workload) or not uid_of(workload) else unqueued.nameless(family, workload)
    if not (local := snapshot.graph.find(LOCAL_QUEUE, name, family.subject.namespace)):
        return queues.local_queue_missing(family, workload, name)
    if found := queues.stopped(family, local):
        return found
    if not (queue := snapshot.graph.find(CLUSTER_QUEUE, word(local, "spec", "clusterQueue"))):
        is_there = is_true(local, "Active") or word(condition(local, "Active"), "reason") == "ClusterQueueIsInactive"
        return None if is_there else queues.cluster_queue_missing(family, local)
    if found := queues.stopped(family, queue) or queues.inactive(family, queue):
        return found
    left_out = queues.namespace_left_out(family, queue)
    if left_out and left_out.confidence > Confidence.POSSIBLE:
        return left_out
    for pod_set in items(workload, "spec", "podSets"):
        for breach in limit_ranges.breached(family, workload, mapping(pod_set, "template", "spec")):
            return breach
    return _by_the_sums(family, workload, queue) or left_out


def _by_the_sums(family: Family, workload: Obj, queue: Obj) -> Explanation | None:
    if not items(workload, "spec", "podSets") or not items(queue, "spec", "resourceGroups"):
        return None
    assignment = assign(family.snapshot, workload, queue)
    if not assignment.fits:
        found = refused(family, workload, queue, assignment.refusals)
        return turns.with_those_ahead(family, workload, queue, found) if found.cause is Cause.QUOTA_IN_USE else found
    return (
        topology.no_fit(family, workload, assignment)
        or turns.behind_the_head(family, workload, queue)
        or turns.behind_unready_pods(family, workload, is_told=False)
    )
