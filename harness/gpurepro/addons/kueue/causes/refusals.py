"""The sums behind a Workload that no flavor takes, and the smallest changes that would admit it."""

from collections import Counter
from itertools import accumulate

from gpurepro.addons.kueue.causes.flavors import Lack, Refusal
from gpurepro.addons.kueue.causes.quota import ledger
from gpurepro.addons.kueue.causes.workloads import FlavorResource, priority, usage
from gpurepro.addons.kueue.component import CLUSTER_QUEUE, COHORT, FLAVOR, GROUP, WORKLOAD
from gpurepro.causes.amounts import is_device, named, shown, spelled
from gpurepro.causes.blockers import MOST_BLOCKERS, Holders, held_by, ranked
from gpurepro.causes.edits import capping, delete, edit_template, patch, selecting, set_field, tolerating, whole
from gpurepro.causes.family import Family, families
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.selectors import labels_of
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.stages.rollout import surge_held
from gpurepro.causes.wording import listed, listing
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model import Path
from gpurepro.model.fields import items, strings, word
from gpurepro.objects import Obj, name_of

ASK_QUEUES = listing(WORKLOAD, CLUSTER_QUEUE, FLAVOR)


def refused(family: Family, workload: Obj, queue: Obj, refusals: list[Refusal]) -> Explanation:
    tell = {
        Lack.IN_USE: _in_use,
        Lack.TOO_SMALL: _too_small,
        Lack.MISMATCH: _mismatch,
        Lack.NOT_COVERED: _not_covered,
    }
    return tell[refusals[0].lack](family, workload, queue, refusals)


def _in_use(family: Family, workload: Obj, queue: Obj, refusals: list[Refusal]) -> Explanation:
    snapshot, refusal, sums = family.snapshot, refusals[0], ledger(family.snapshot)
    account, resource = sums.queues[name_of(queue)], refusal.resource
    free = sums.available(account, refusal.key)
    holders, blockers = snapshot.once(_holders, name_of(queue), refusal.key)
    short, is_own = refusal.asked - free, blockers == (family.subject,)
    raised = account.quota(refusal.key).nominal + short
    found = family.explain(
        Cause.QUOTA_IN_USE,
        _by_ledger(snapshot, queue, workload),
        f"{'Its own pods' if is_own else 'Others'} hold the quota of {resource} in ClusterQueue {name_of(queue)}.",
        facts=[
            ("it needs", f"{named(resource, refusal.asked)} in flavor {refusal.flavor}"),
            ("there are", f"{shown(resource, max(0, free))} free of {_quota_of(snapshot, queue, refusal.key)}"),
            ("held by", held_by(holders, resource)),
            ("others", _other_flavors(refusals)),
        ],
        blockers=blockers,
        evidence=[
            snapshot.cite(workload, f"asks for {named(resource, refusal.asked)}"),
            snapshot.cite(queue, f"has {named(resource, account.used[refusal.key])} reserved in {refusal.flavor}"),
        ],
        fixes=[
            None if is_own else _free_it(family, holders, short),
            _let_it_preempt(snapshot, workload, queue),
            _let_it_reclaim(queue)
            if account.used[refusal.key] + refusal.asked <= account.quota(refusal.key).nominal
            else None,
            _set_quota(queue, refusal.key, "nominalQuota", raised),
        ],
        ask=ASK_QUEUES,
        where=Subject.of(queue),
    )
    own = (each for each in family.members if each["kind"] == WORKLOAD.kind)
    return surge_held(family, found) if any(usage(each)[refusal.key] >= short for each in own) else found


def _too_small(family: Family, workload: Obj, queue: Obj, refusals: list[Refusal]) -> Explanation:
    snapshot, refusal, sums = family.snapshot, refusals[0], ledger(family.snapshot)
    account, resource, demand = sums.queues[name_of(queue)], refusal.resource, refusal.demand
    quota, reach = account.quota(refusal.key), sums.reach(account, refusal.key)
    can_borrow_it = sums.unlimited_reach(account, refusal.key) >= refusal.asked
    each = (reach - refusal.asked + demand.total.get(resource, 0)) // max(1, demand.count)
    each = whole(each) if is_device(resource) or resource != "cpu" else each
    less = edit_template(family, demand.spec, capping(resource, each)) if each > 0 else ()
    return family.explain(
        Cause.QUOTA_TOO_SMALL,
        _by_ledger(snapshot, queue, workload),
        f"It asks for more {resource} than ClusterQueue {name_of(queue)} can ever give.",
        facts=[
            ("it needs", f"{named(resource, refusal.asked)} in flavor {refusal.flavor}"),
            ("at most", _quota_of(snapshot, queue, refusal.key)),
            ("others", _other_flavors(refusals)),
        ],
        evidence=[
            snapshot.cite(workload, f"asks for {named(resource, refusal.asked)}"),
            snapshot.cite(queue, f"can have {named(resource, reach)} in {refusal.flavor}"),
        ],
        fixes=[
            _set_quota(queue, refusal.key, "borrowingLimit", refusal.asked - quota.nominal) if can_borrow_it else None,
            _set_quota(queue, refusal.key, "nominalQuota", quota.nominal + refusal.asked - reach),
            Fix(f"ask for {named(resource, each)} a pod", less) if less else None,
        ],
        ask=ASK_QUEUES,
        where=Subject.of(queue),
    )


def _mismatch(family: Family, workload: Obj, queue: Obj, refusals: list[Refusal]) -> Explanation:
    snapshot = family.snapshot
    refusal = min(refusals, key=lambda each: not each.taint)
    flavor, spec = snapshot.graph.find(FLAVOR, refusal.flavor) or {}, refusal.demand.spec
    if refusal.taint:
        fix = Fix(f"tolerate {refusal.taint}", edit_template(family, spec, tolerating([refusal.taint])))
    elif wish := refusal.requirement:
        value = word(flavor, "spec", "nodeLabels", wish.key)
        fix = Fix(f"ask for {wish.key}={value}", edit_template(family, spec, selecting(wish.key, value)))
    else:
        fix = Fix("make its topology annotation agree with a flavor's Topology")
    return family.explain(
        Cause.FLAVOR_MISMATCH,
        Confidence.CERTAIN if snapshot.lists(FLAVOR) and workload["kind"] == WORKLOAD.kind else Confidence.LIKELY,
        f"No flavor of ClusterQueue {name_of(queue)} suits it.",
        facts=[("flavor", f"{each.flavor} {each.why}") for each in refusals[:4]],
        evidence=[snapshot.cite(flavor, refusal.why)],
        fixes=[fix, Fix("submit it to a queue with a flavor that suits it")],
        ask=ASK_QUEUES,
        where=Subject.of(queue),
    )


def _not_covered(family: Family, workload: Obj, queue: Obj, refusals: list[Refusal]) -> Explanation:
    groups, names = items(queue, "spec", "resourceGroups"), listed(each.resource for each in refusals)
    quotas = [{"name": each.resource, "nominalQuota": spelled(each.resource, each.asked)} for each in refusals]
    wider = [
        group
        | {
            "coveredResources": [*strings(group, "coveredResources"), *(each.resource for each in refusals)],
            "flavors": [each | {"resources": items(each, "resources") + quotas} for each in items(group, "flavors")],
        }
        for group in groups[:1]
    ]
    changes = tuple(set_field(queue, ("spec", "resourceGroups", 0), group) for group in wider)
    return family.explain(
        Cause.RESOURCE_NOT_COVERED,
        # Kueue's configuration can leave a resource out of its sums.
        Confidence.LIKELY,
        f"It asks for {names}, which ClusterQueue {name_of(queue)} does not list.",
        facts=[
            ("it needs", listed(named(each.resource, each.asked) for each in refusals)),
            ("covered", listed(name for group in groups for name in strings(group, "coveredResources"))),
        ],
        evidence=[family.snapshot.cite(queue, f"has no quota of {names}")],
        fixes=[
            Fix(f"give ClusterQueue {name_of(queue)} a quota of {names}", changes),
            Fix("have Kueue ignore it, with resources.excludeResourcePrefixes"),
        ],
        ask=ASK_QUEUES,
        where=Subject.of(queue),
    )


def _by_ledger(snapshot: Snapshot, queue: Obj, workload: Obj) -> Confidence:
    """A lender or a Workload that is not shown would change the sums."""
    is_whole = snapshot.lists(CLUSTER_QUEUE, COHORT, FLAVOR, WORKLOAD) and items(workload, "status", "resourceRequests")
    if is_whole:
        return Confidence.CERTAIN
    is_alone = not ledger(snapshot).queues[name_of(queue)].parent
    is_real = workload["kind"] == WORKLOAD.kind
    return Confidence.LIKELY if is_alone or is_real or snapshot.lists(CLUSTER_QUEUE) else Confidence.POSSIBLE


def _quota_of(snapshot: Snapshot, queue: Obj, key: FlavorResource) -> str:
    """`3: 2 of its own, and 1 that it may borrow in the cohort shared`."""
    sums, resource = ledger(snapshot), key[1]
    account = sums.queues[name_of(queue)]
    own, reach = account.quota(key).nominal, sums.reach(account, key)
    if not account.parent or reach == own == sums.unlimited_reach(account, key):
        return shown(resource, reach)
    bound = "its borrowingLimit allows" if reach < sums.unlimited_reach(account, key) else "others lend"
    borrowed = f"{shown(resource, reach - own)} that {bound} in the cohort {account.parent.name}"
    return f"{shown(resource, reach)}: {shown(resource, own)} of its own, and {borrowed}"


def _other_flavors(refusals: list[Refusal]) -> str:
    words = {Lack.IN_USE: "is in use", Lack.TOO_SMALL: "is too small"}
    return listed(f"{each.flavor} {each.why or words[each.lack]}" for each in refusals[1:])


def _holders(snapshot: Snapshot, queue: str, key: FlavorResource) -> tuple[Holders, tuple[Subject, ...]]:
    """Its own queue's. Where its own limit is not what it has met, also those of queues that draw on the cohort."""
    sums = ledger(snapshot)
    account = sums.queues[queue]
    is_own_limit = sums.available(account, key) >= sums.reach(account, key) - account.used[key]
    held: Counter[Subject] = Counter()
    for each in (account,) if is_own_limit else account.tree():
        for workload in each.holders:
            held[families(snapshot).of(workload).subject] += usage(workload)[key]
    holders = ranked(held)
    return holders, tuple(subject for subject, _ in holders)


def _free_it(family: Family, holders: Holders, short: int) -> Fix:
    """The fewest holders whose end would be enough."""
    known = families(family.snapshot).by_subject
    first = [each for each in holders[:MOST_BLOCKERS] if each[0] != family.subject]
    enough = next((at for at, total in enumerate(accumulate(value for _, value in first), 1) if total >= short), 0)
    roots = [root for subject, _ in first if (root := known[subject].root)]
    if orphan := next(filter(_is_orphan, roots), None):
        return Fix(f"delete {Subject.of(orphan)}, which holds quota and has no owner", (delete(orphan),))
    if not enough:
        return Fix("wait for those that hold the quota to finish", waits=True)
    chosen = [subject for subject, _ in first[:enough]]
    changes = tuple(delete(each) for each in roots if Subject.of(each) in chosen)
    return Fix(f"wait for {listed(chosen)} to finish, or end {'it' if enough == 1 else 'them'}", changes, waits=True)


def _is_orphan(root: Obj) -> bool:
    return root["kind"] == WORKLOAD.kind and f"{GROUP}/job-uid" in labels_of(root)


def _let_it_preempt(snapshot: Snapshot, workload: Obj, queue: Obj) -> Fix | None:
    if word(queue, "spec", "preemption", "withinClusterQueue") not in ("", "Never"):
        return None
    if snapshot.once(_lowest_priority, name_of(queue)) >= priority(workload):
        return None
    change = patch(queue, {"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}})
    return Fix("let it preempt work of lower priority: preemption.withinClusterQueue: LowerPriority", (change,))


def _let_it_reclaim(queue: Obj) -> Fix | None:
    """For a Workload within its queue's own quota, which others have borrowed."""
    if word(queue, "spec", "preemption", "reclaimWithinCohort") == "Any":
        return None
    change = patch(queue, {"spec": {"preemption": {"reclaimWithinCohort": "Any"}}})
    return Fix("let its queue take back what it has lent: preemption.reclaimWithinCohort: Any", (change,))


def _lowest_priority(snapshot: Snapshot, queue: str) -> float:
    return min(map(priority, ledger(snapshot).queues[queue].holders), default=float("inf"))


def _set_quota(queue: Obj, key: FlavorResource, field: str, value: int) -> Fix:
    paths: list[Path] = [
        ("spec", "resourceGroups", group_at, "flavors", flavor_at, "resources", at, field)
        for group_at, group in enumerate(items(queue, "spec", "resourceGroups"))
        for flavor_at, flavor in enumerate(items(group, "flavors"))
        for at, each in enumerate(items(flavor, "resources"))
        if (word(flavor, "name"), word(each, "name")) == key
    ]
    flavor, resource = key
    amount = spelled(resource, value)
    text = f"raise {field} of {resource} in flavor {flavor} of ClusterQueue {name_of(queue)} to {amount}"
    return Fix(text, tuple(set_field(queue, path, amount) for path in paths))
