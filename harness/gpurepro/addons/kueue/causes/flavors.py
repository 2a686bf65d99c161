"""Choosing flavors for a Workload, as Kueue's flavor assigner does without preempting."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum

from gpurepro.addons.kueue.causes.quota import flavors_of, ledger
from gpurepro.addons.kueue.causes.settings import settings
from gpurepro.addons.kueue.causes.workloads import Demand, FlavorResource, demands
from gpurepro.addons.kueue.component import FLAVOR, TOPOLOGY
from gpurepro.causes.amounts import ONE, PODS, devices_first
from gpurepro.causes.selectors import Requirement, Taint, barring_taints, matches, required_terms, tolerates
from gpurepro.causes.snapshot import Snapshot
from gpurepro.model.fields import items, mapping, strings, word
from gpurepro.objects import Obj, name_of


class Lack(IntEnum):
    """From the nearest to being admitted to the furthest."""

    IN_USE = 1
    TOO_SMALL = 2
    MISMATCH = 3
    NOT_COVERED = 4


@dataclass(frozen=True)
class Refusal:
    lack: Lack
    demand: Demand
    flavor: str = ""
    resource: str = ""
    asked: int = 0
    """With what its earlier pod sets take."""
    why: str = ""
    """For a mismatch."""
    taint: Taint | None = None
    requirement: Requirement | None = None

    @property
    def key(self) -> FlavorResource:
        return self.flavor, self.resource


@dataclass
class Assignment:
    flavors: list[tuple[Demand, list[str]]] = field(default_factory=list)
    """For each pod set and resource group, those that have room. Kueue takes the first."""
    refusals: list[Refusal] = field(default_factory=list)
    """Each flavor's reason, the nearest first, for the pod set that is furthest from being admitted."""

    @property
    def fits(self) -> bool:
        return not self.refusals


def assign(snapshot: Snapshot, workload: Obj, queue: Obj) -> Assignment:
    """Every pod set must fit, and any one flavor of a resource group will do."""
    groups = items(queue, "spec", "resourceGroups")
    covered = {name for group in groups for name in strings(group, "coveredResources")}
    ignores_others = word(settings(snapshot), "resources", "quotaCheckStrategy") == "IgnoreUndeclared"
    assignment = Assignment()
    taken: Counter[FlavorResource] = Counter()
    for demand in demands(snapshot, workload):
        total = {**demand.total, **({PODS: demand.count * ONE} if PODS in covered else {})}
        if (others := sorted(total.keys() - covered, key=devices_first)) and not ignores_others:
            assignment.refusals = [Refusal(Lack.NOT_COVERED, demand, "", each, total[each]) for each in others]
            return assignment
        for group in groups:
            asked = {name: total[name] for name in strings(group, "coveredResources") if name in total}
            names = [word(each, "name") for each in items(group, "flavors")] if asked else []
            tried = {name: _refusal(snapshot, queue, demand, name, asked, taken) for name in names}
            refusals = sorted(filter(None, tried.values()), key=lambda each: each.lack)
            if fitting := [name for name, refusal in tried.items() if not refusal]:
                assignment.flavors.append((demand, fitting))
            elif refusals and (assignment.fits or refusals[0].lack > assignment.refusals[0].lack):
                assignment.refusals = refusals
            for chosen in (fitting or [each.flavor for each in refusals])[:1]:
                taken.update({(chosen, name): value for name, value in asked.items()})
    return assignment


def topology_levels(snapshot: Snapshot, flavor: Obj) -> list[str]:
    topology = snapshot.graph.find(TOPOLOGY, word(flavor, "spec", "topologyName"))
    return [word(each, "nodeLabel") for each in items(topology, "spec", "levels")]


def _refusal(
    snapshot: Snapshot, queue: Obj, demand: Demand, flavor: str, asked: dict[str, int], taken: Counter[FlavorResource]
) -> Refusal | None:
    if (shown := snapshot.graph.find(FLAVOR, flavor)) and (mismatch := _mismatch(snapshot, queue, demand, shown)):
        return mismatch
    sums = ledger(snapshot)
    account = sums.queues[name_of(queue)]
    totals = {(flavor, name): asked[name] + taken[flavor, name] for name in sorted(asked, key=devices_first)}
    for lack, limit in ((Lack.TOO_SMALL, sums.reach), (Lack.IN_USE, sums.available)):
        for key, total in totals.items():
            if total > limit(account, key):
                return Refusal(lack, demand, *key, total)
    return None


def _mismatch(snapshot: Snapshot, queue: Obj, demand: Demand, flavor: Obj) -> Refusal | None:
    name = name_of(flavor)
    if why := _topology_mismatch(snapshot, queue, demand, flavor):
        return Refusal(Lack.MISMATCH, demand, name, why=why)
    tolerations = items(demand.spec, "tolerations") + items(flavor, "spec", "tolerations")
    for taint in barring_taints(items(flavor, "spec", "nodeTaints")):
        if not tolerates(tolerations, taint):
            return Refusal(Lack.MISMATCH, demand, name, why=f"has the taint {taint}", taint=taint)
    # Only the keys that this flavor has count.
    labels = {str(key): str(value) for key, value in mapping(flavor, "spec", "nodeLabels").items()}
    terms = [tuple(each for each in term if each.key in labels) for term in required_terms(demand.spec)]
    if not terms or any(matches(term, labels) for term in terms):
        return None
    unmet = next(each for each in terms[0] if not each.accepts(labels[each.key]))
    why = f"has {unmet.key}={labels[unmet.key]}, and it asks for {unmet}"
    return Refusal(Lack.MISMATCH, demand, name, why=why, requirement=unmet)


def _topology_mismatch(snapshot: Snapshot, queue: Obj, demand: Demand, flavor: Obj) -> str:
    level = word(demand.topology, "required") or word(demand.topology, "preferred")
    is_asked_for = bool(level or demand.topology.get("unconstrained") or demand.topology.get("podSetSliceSize"))
    if not word(flavor, "spec", "topologyName"):
        return "has no topology, and it asks for one" if is_asked_for else ""
    if is_asked_for:
        levels = topology_levels(snapshot, flavor)
        return f"has no topology level {level}" if level and levels and level not in levels else ""
    others = filter(None, (snapshot.graph.find(FLAVOR, word(each, "name")) for each in flavors_of(queue)))
    is_implied = all(word(each, "spec", "topologyName") for each in others)
    return "" if is_implied else "takes only workloads that ask for a topology"
