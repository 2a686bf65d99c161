"""Whether a Workload that waits could be admitted, and whether a queue holds more than it can have."""

from gpurepro.addons.kueue.causes.holding import obstacle
from gpurepro.addons.kueue.causes.quota import ledger
from gpurepro.addons.kueue.causes.workloads import cluster_queue_name, demands, holds_quota, is_queued
from gpurepro.addons.kueue.component import CLUSTER_QUEUE, GROUP, WORKLOAD
from gpurepro.addons.snapshots import snapshot_of
from gpurepro.causes.amounts import named
from gpurepro.causes.family import families
from gpurepro.causes.words import Cause
from gpurepro.model import Graph
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.operations import Fit
from gpurepro.objects import Obj, condition, is_deleting, is_true, name_of

_FOR_A_WHILE = (Cause.QUOTA_IN_USE, Cause.QUEUE_ORDER, Cause.TOPOLOGY_NO_FIT)


class Sums:
    def __init__(self, graph: Graph) -> None:
        self._snapshot = snapshot_of(graph)
        self._ledger = ledger(self._snapshot)
        # With waitForPodsReady.blockAdmission, which no object shows, these hold up every queue.
        self._may_be_blocked = any(
            holds_quota(each) and condition(each, "PodsReady").get("status") == "False"
            for each in graph.of_kind(WORKLOAD)
        )

    def fit(self, workload: Obj) -> Fit:
        snapshot = self._snapshot
        if not is_queued(workload) or is_deleting(workload) or _is_kept_out(workload):
            return Fit.UNKNOWN
        if found := obstacle(families(snapshot).of(workload), workload):
            return Fit.NO_ROOM if found.cause in _FOR_A_WHILE else Fit.NOWHERE
        asked = demands(snapshot, workload)
        if not snapshot.fleet.can_place([(each.spec, each.count) for each in asked]):
            return Fit.UNKNOWN
        # A Workload of another queue that waits to preempt may have the cohort's free quota kept for it.
        account = self._ledger.queues.get(cluster_queue_name(snapshot, workload))
        has_rivals = not account or any(each.waiting for each in account.tree() if each is not account)
        claims_devices = any(items(each.spec, "resourceClaims") for each in asked)
        is_beyond_us = self._may_be_blocked or has_rivals or claims_devices or self._has_hidden_limits(workload)
        return Fit.UNKNOWN if is_beyond_us else Fit.FITS

    def _has_hidden_limits(self, workload: Obj) -> bool:
        """An elastic Job that grows must stay in its flavor, and a queue may be ordered by its teams' past use."""
        name = cluster_queue_name(self._snapshot, workload)
        spec = mapping(self._snapshot.graph.find(CLUSTER_QUEUE, name), "spec")
        grows = word(workload, "metadata", "annotations", f"{GROUP}/workload-slice-replacement-for")
        if grows and any(len(items(group, "flavors")) > 1 for group in items(spec, "resourceGroups")):
            return True
        is_by_use = word(spec, "admissionScope", "admissionMode") == "UsageBasedAdmissionFairSharing"
        return is_by_use and spec.get("queueingStrategy") == "StrictFIFO" and len(self._ledger.queues[name].waiting) > 1

    def excess(self, queue: Obj) -> dict[tuple[str, str], str]:
        return {
            (flavor, resource): f"{named(resource, by)} more of the flavor {flavor} is reserved than can be had"
            for account, (flavor, resource), by in self._ledger.overdrawn()
            if account.name == name_of(queue)
        }


def _is_kept_out(workload: Obj) -> bool:
    """By its owner or another controller, whatever room there is."""
    is_gated = word(workload, "metadata", "annotations", f"{GROUP}/admission-gated-by")
    return bool(is_gated) or is_true(workload, "WaitingForReplacementPods")
