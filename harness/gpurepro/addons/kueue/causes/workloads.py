"""Reading Workloads: whose they are, what they ask for and what they hold."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gpurepro.addons.kueue.causes.settings import settings
from gpurepro.addons.kueue.component import GROUP, LOCAL_QUEUE, WORKLOAD
from gpurepro.causes.amounts import ONE, Amounts, amounts, pod_requests, times
from gpurepro.causes.family import Family, created
from gpurepro.causes.selectors import labels_of
from gpurepro.causes.snapshot import Snapshot
from gpurepro.model.fields import items, mapping, number, strings, word
from gpurepro.objects import Obj, condition, dig, is_true, name_of, namespace_of

QUEUE_LABEL = f"{GROUP}/queue-name"
POD_GROUP_LABEL = f"{GROUP}/pod-group-name"
_PREBUILT_LABEL = f"{GROUP}/prebuilt-workload-name"

FlavorResource = tuple[str, str]


@dataclass(frozen=True)
class Demand:
    """One pod set of a Workload."""

    name: str
    spec: Obj
    count: int
    total: Amounts
    """What its quota is charged, for all its pods."""
    topology: Obj


def workloads_of(family: Family) -> list[Obj]:
    """Those that have not finished. A group's pods are all owners of one Workload, so they name it."""
    own = {
        name_of(each): each for each in family.members if each["kind"] == WORKLOAD.kind and GROUP in each["apiVersion"]
    }
    for member in (family.head, *family.pods):
        marks = mapping(member, "metadata", "annotations") | mapping(member, "metadata", "labels")
        name = word(marks, _PREBUILT_LABEL) or word(marks, POD_GROUP_LABEL)
        if name and name not in own and (named := family.snapshot.graph.find(WORKLOAD, name, family.subject.namespace)):
            own[name] = named
    return [each for each in own.values() if not is_true(each, "Finished")]


def holds_quota(workload: Obj) -> bool:
    return bool(mapping(workload, "status", "admission")) and not is_true(workload, "Finished")


def is_queued(workload: Obj) -> bool:
    """It competes for quota now."""
    is_backing_off = condition(workload, "Requeued").get("status") == "False"
    is_out = holds_quota(workload) or is_true(workload, "Finished") or dig(workload, "spec", "active") is False
    return not (is_out or is_backing_off)


def cluster_queue_name(snapshot: Snapshot, workload: Obj) -> str:
    local = snapshot.graph.find(LOCAL_QUEUE, word(workload, "spec", "queueName"), namespace_of(workload))
    return word(workload, "status", "admission", "clusterQueue") or word(local, "spec", "clusterQueue")


def priority(workload: Obj) -> int:
    return number(workload, "spec", "priority")


def queue_position(workload: Obj) -> tuple[int, str]:
    """Lower is sooner. One whose pods were not ready in time goes to the back."""
    evicted = condition(workload, "Evicted")
    timed_out = evicted.get("status") == "True" and evicted.get("reason") == "PodsReadyTimeout"
    return -priority(workload), word(evicted, "lastTransitionTime") if timed_out else created(workload)


def demands(snapshot: Snapshot, workload: Obj) -> list[Demand]:
    """Kueue's own sums where it has written them down, since those follow its configuration."""
    charged = {word(each, "name"): amounts(each, "resources") for each in items(workload, "status", "resourceRequests")}
    found = []
    for pod_set in items(workload, "spec", "podSets"):
        name, spec = word(pod_set, "name"), mapping(pod_set, "template", "spec")
        count = max(0, number(pod_set, "count", default=1) - _reclaimed(workload, name))
        total = charged[name] if name in charged else times(_charge(snapshot, spec), count)
        # Kueue admits as few as minCount, if no more fit.
        least = min(count, number(pod_set, "minCount", default=count))
        total = {resource: value * least // count for resource, value in total.items() if value and count}
        found.append(Demand(name, spec, least, total, mapping(pod_set, "topologyRequest")))
    return found


def usage(workload: Obj) -> Counter[FlavorResource]:
    """The quota that it has reserved, less that of pods that are done."""
    used: Counter[FlavorResource] = Counter()
    counts = {word(each, "name"): number(each, "count", default=1) for each in items(workload, "spec", "podSets")}
    for each in items(workload, "status", "admission", "podSetAssignments"):
        name = word(each, "name")
        admitted = number(each, "count", default=counts.get(name, 1))
        left = max(0, min(admitted, counts.get(name, admitted) - _reclaimed(workload, name)))
        for resource, value in amounts(each, "resourceUsage").items():
            used[word(each, "flavors", resource), resource] += value * left // admitted if admitted else 0
    return used


def as_workload(family: Family) -> Obj | None:
    """The Workload that Kueue would make of it, for a dump that leaves Workloads out."""
    if not family.head or not family.pod_sets:
        return None
    pod_sets = [
        {"name": each.name, "count": each.count, "template": each.template, "topologyRequest": _topology(each.template)}
        for each in family.pod_sets
    ]
    spec = {"queueName": labels_of(family.head).get(QUEUE_LABEL, ""), "podSets": pod_sets}
    return {"kind": family.head["kind"], "metadata": family.head["metadata"], "spec": spec}


def _topology(template: Obj) -> Obj:
    marks = mapping(template, "metadata", "annotations")
    keys = {each: f"{GROUP}/podset-{each}-topology" for each in ("required", "preferred", "unconstrained")}
    return {each: marks[key] for each, key in keys.items() if key in marks}


def _reclaimed(workload: Obj, pod_set: str) -> int:
    done = items(workload, "status", "reclaimablePods")
    return sum(number(each, "count") for each in done if word(each, "name") == pod_set)


def _charge(snapshot: Snapshot, spec: Obj) -> Counter[str]:
    resources = mapping(settings(snapshot), "resources")
    excluded = strings(resources, "excludeResourcePrefixes")
    asked = {name: value for name, value in pod_requests(spec).items() if not name.startswith(excluded)}
    charge: Counter[str] = Counter()
    for name, value in _transformed(asked, items(resources, "transformations")):
        charge[name] += value
    return charge


def _transformed(asked: Amounts, transformations: list[Obj]) -> Iterator[tuple[str, int]]:
    by_input = {word(each, "input"): each for each in transformations}
    for name, value in asked.items():
        rule = by_input.get(name, {})
        scaled = value * asked.get(word(rule, "multiplyBy"), ONE) // ONE
        yield from ((output, scaled * factor // ONE) for output, factor in amounts(rule, "outputs").items())
        if word(rule, "strategy") != "Replace":
            yield name, value
