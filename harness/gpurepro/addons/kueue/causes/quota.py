"""Kueue's sums of quota: use, and what can be had with borrowing and lending, through a tree of cohorts.

They follow `available` and `potentialAvailable` in Kueue's pkg/cache/scheduler/resource_node.go.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from gpurepro.addons.kueue.causes.workloads import (
    FlavorResource,
    cluster_queue_name,
    demands,
    holds_quota,
    is_queued,
    queue_position,
    usage,
)
from gpurepro.addons.kueue.component import CLUSTER_QUEUE, COHORT, WORKLOAD
from gpurepro.causes.amounts import amount
from gpurepro.causes.hooks import Gauge
from gpurepro.causes.records import Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.model.fields import items, word
from gpurepro.objects import Obj, name_of

_DEEPEST = 50


class Quota(NamedTuple):
    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None


@dataclass(eq=False)
class Account:
    """A ClusterQueue or a cohort."""

    name: str
    quotas: dict[FlavorResource, Quota] = field(default_factory=dict)
    parent: "Account | None" = None
    children: list["Account"] = field(default_factory=list)
    used: Counter[FlavorResource] = field(default_factory=Counter)
    holders: list[Obj] = field(default_factory=list)
    """The Workloads that have reserved its quota."""
    waiting: list[Obj] = field(default_factory=list)
    """In the order of the queue."""

    def quota(self, key: FlavorResource) -> Quota:
        return self.quotas.get(key, Quota())

    def ancestry(self) -> Iterator["Account"]:
        account: Account | None = self
        while account:
            yield account
            account = account.parent

    def tree(self) -> Iterator["Account"]:
        """All that share quota with it, itself included."""
        accounts = [list(self.ancestry())[-1]]
        for each in accounts:
            accounts += each.children
            yield each


class Ledger:
    def __init__(self, snapshot: Snapshot) -> None:
        self.queues: dict[str, Account] = {}
        self._cohorts = {
            name_of(each): Account(name_of(each), _quotas(each)) for each in snapshot.graph.of_kind(COHORT)
        }
        for cohort in snapshot.graph.of_kind(COHORT):
            self._join(
                self._cohorts[name_of(cohort)], word(cohort, "spec", "parentName") or word(cohort, "spec", "parent")
            )
        for queue in snapshot.graph.of_kind(CLUSTER_QUEUE):
            account = self.queues[name_of(queue)] = Account(name_of(queue), _quotas(queue))
            self._join(account, word(queue, "spec", "cohortName") or word(queue, "spec", "cohort"))
        self._enter_workloads(snapshot)
        if not snapshot.lists(WORKLOAD):
            for queue in snapshot.graph.of_kind(CLUSTER_QUEUE):
                self.queues[name_of(queue)].used |= _reported_use(queue)
        self._subtree = cache(self._subtree_quota)
        self._use = cache(self._subtree_use)

    def available(self, account: Account, key: FlavorResource) -> int:
        """What it could reserve now. Negative where more is reserved than can be had."""
        used = self._use(account, key)
        if not account.parent:
            return self._subtree(account, key) - used
        kept, borrowable = self._kept(account, key), self.available(account.parent, key)
        if (limit := account.quota(key).borrowing_limit) is not None:
            borrowable = min(borrowable, self._subtree(account, key) - kept - max(0, used - kept) + limit)
        return max(0, kept - used) + borrowable

    def reach(self, account: Account, key: FlavorResource) -> int:
        """The most that it could reserve, if nothing else ran."""
        if not account.parent:
            return self._subtree(account, key)
        most = self.unlimited_reach(account, key)
        limit = account.quota(key).borrowing_limit
        return most if limit is None else min(most, self._subtree(account, key) + limit)

    def unlimited_reach(self, account: Account, key: FlavorResource) -> int:
        """Its reach, without its own borrowing limit."""
        if not account.parent:
            return self._subtree(account, key)
        return self._kept(account, key) + self.reach(account.parent, key)

    def overdrawn(self) -> Iterator[tuple[Account, FlavorResource, int]]:
        """Each queue that has reserved more than it can have, and by how much."""
        for account in self.queues.values():
            for key in +account.used:
                if (left := self.available(account, key)) < 0:
                    yield account, key, -left

    def _subtree_quota(self, account: Account, key: FlavorResource) -> int:
        lent = (self._subtree(child, key) - self._kept(child, key) for child in account.children)
        return account.quota(key).nominal + sum(lent)

    def _subtree_use(self, account: Account, key: FlavorResource) -> int:
        return account.used[key] + sum(
            max(0, self._use(each, key) - self._kept(each, key)) for each in account.children
        )

    def _kept(self, account: Account, key: FlavorResource) -> int:
        """What its lending limit keeps from its cohort."""
        limit = account.quota(key).lending_limit
        return 0 if limit is None else max(0, self._subtree(account, key) - limit)

    def _join(self, account: Account, cohort: str) -> None:
        """A cohort needs no object. One that would close a circle is left without a parent."""
        if cohort:
            parent = self._cohorts.setdefault(cohort, Account(cohort))
            above = list(parent.ancestry())
            if account not in above and len(above) < _DEEPEST:
                account.parent = parent
                parent.children.append(account)

    def _enter_workloads(self, snapshot: Snapshot) -> None:
        for workload in snapshot.graph.of_kind(WORKLOAD):
            if not (account := self.queues.get(cluster_queue_name(snapshot, workload))):
                continue
            if holds_quota(workload):
                account.holders.append(workload)
                account.used.update(usage(workload))
            elif is_queued(workload):
                account.waiting.append(workload)
        for account in self.queues.values():
            account.waiting.sort(key=queue_position)


def ledger(snapshot: Snapshot) -> Ledger:
    return snapshot.once(Ledger)


def flavors_of(queue: Obj) -> list[Obj]:
    return [flavor for group in items(queue, "spec", "resourceGroups") for flavor in items(group, "flavors")]


def gauges(snapshot: Snapshot) -> Iterator[Gauge]:
    """What waits is drawn against the first flavor that has the resource."""
    sums = ledger(snapshot)
    for name, account in sums.queues.items():
        waiting: dict[str, int] = defaultdict(int)
        for demand in (each for workload in account.waiting for each in demands(snapshot, workload)):
            for resource, value in demand.total.items():
                waiting[resource] += value
        for key, quota in account.quotas.items():
            subject, (flavor, resource) = Subject(CLUSTER_QUEUE.kind, "", name), key
            limits = sums.reach(account, key), max(0, sums.available(account, key))
            yield Gauge(subject, resource, quota.nominal, account.used[key], flavor, waiting.pop(resource, 0), *limits)


def _quotas(holder: Obj) -> dict[FlavorResource, Quota]:
    def limit(resource: Obj, field: str) -> int | None:
        return None if resource.get(field) is None else amount(resource[field])

    return {
        (word(flavor, "name"), word(each, "name")): Quota(
            amount(each.get("nominalQuota")), limit(each, "borrowingLimit"), limit(each, "lendingLimit")
        )
        for flavor in flavors_of(holder)
        for each in items(flavor, "resources")
    }


def _reported_use(queue: Obj) -> Counter[FlavorResource]:
    return Counter(
        {
            (word(flavor, "name"), word(each, "name")): amount(each.get("total"))
            for flavor in items(queue, "status", "flavorsReservation")
            for each in items(flavor, "resources")
        }
    )
