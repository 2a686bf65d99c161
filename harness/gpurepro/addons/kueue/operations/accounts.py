"""Who holds quota and who waits for it, worked out from the Workloads and not from the queues' own status."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from gpurepro.addons.kueue.builders import QUEUE_LABEL
from gpurepro.addons.kueue.component import CLUSTER_QUEUE, LOCAL_QUEUE, WORKLOAD
from gpurepro.addons.kueue.operations.sums import Sums
from gpurepro.causes.amounts import ONE, amount, amounts, is_device
from gpurepro.model import Graph, Key
from gpurepro.model.fields import items, number, word
from gpurepro.model.operations import Entry, Fit, Queue, Tally
from gpurepro.objects import Obj, condition, is_true, namespace_of


def queue_of(workload: Obj) -> str:
    name = word(workload, "metadata", "labels", QUEUE_LABEL)
    return name and f"{LOCAL_QUEUE.kind} {namespace_of(workload) or 'default'}/{name}"


def entries(graph: Graph) -> Iterator[tuple[Obj, Entry]]:
    sums = Sums(graph)
    for workload in _unfinished(graph):
        held = _reserved(workload)
        devices = sum((usage for _, usage in held), Counter[str]())
        entry = Entry(
            key=str(Key.of(workload)),
            queue=_cluster_queue_of(workload, graph) or _local_queue_of(workload),
            asked_pods=sum(_counts(workload).values()),
            reserved_pods=sum(count for count, _ in held),
            devices={name: value for name, value in devices.items() if is_device(name)},
            admitted=is_true(workload, "Admitted"),
            priority=number(workload, "spec", "priority"),
            usage=_by_flavor(workload, [usage for _, usage in held]),
            conditions=_true_conditions(workload),
            fit=Fit.UNKNOWN if is_true(workload, "QuotaReserved") else sums.fit(workload),
            is_out_of_time=word(condition(workload, "Evicted"), "reason").endswith("MaximumExecutionTimeExceeded")
            and workload["spec"].get("active") is False,
        )
        yield workload, entry


def queues(graph: Graph) -> Iterator[Queue]:
    sums, holding = Sums(graph), defaultdict(list)
    for workload in (each for each in _unfinished(graph) if is_true(each, "QuotaReserved")):
        holding[_cluster_queue_of(workload, graph)].append(workload)
        holding[_local_queue_of(workload)].append(workload)
    for queue in (*graph.of_kind(CLUSTER_QUEUE), *graph.of_kind(LOCAL_QUEUE)):
        key = str(Key.of(queue))
        tallies = tuple(_tallies(queue, holding[key]))
        counts = {"pendingWorkloads": number(queue, "status", "pendingWorkloads")} | {
            each.field: each.says for each in tallies
        }
        excess = sums.excess(queue) if queue["kind"] == CLUSTER_QUEUE.kind else {}
        yield Queue(key, counts, _true_conditions(queue), tallies, "; ".join(excess.values()), tuple(excess))


def _tallies(queue: Obj, holders: list[Obj]) -> Iterator[Tally]:
    for field, count, what in (
        ("reservingWorkloads", len(holders), "reserving Workload"),
        ("admittedWorkloads", sum(is_true(each, "Admitted") for each in holders), "admitted Workload"),
    ):
        yield Tally.exact(queue, field, number(queue, "status", field), count, what)
    held, shown = sum((usage for each in holders for _, usage in _reserved(each)), Counter[str]()), Counter[str]()
    for resource in (each for flavor in items(queue, "status", "flavorsReservation") for each in flavor["resources"]):
        shown[resource["name"]] += amount(resource.get("total", 0))
    for name in filter(is_device, shown):
        yield Tally.exact(queue, f"reserved {name}", shown[name] // ONE, held[name] // ONE, "reserved device")


def _unfinished(graph: Graph) -> list[Obj]:
    return [each for each in graph.of_kind(WORKLOAD) if not is_true(each, "Finished")]


def _counts(workload: Obj) -> dict[str, int]:
    """By pod set, without the pods whose quota it has given back."""
    returned = {each["name"]: number(each, "count") for each in items(workload, "status", "reclaimablePods")}
    asked = {each["name"]: number(each, "count", default=1) for each in items(workload, "spec", "podSets")}
    return {name: max(0, count - returned.get(name, 0)) for name, count in asked.items()}


def _reserved(workload: Obj) -> list[tuple[int, Counter[str]]]:
    """For each pod set, how many pods have quota, and how much that is."""
    if not is_true(workload, "QuotaReserved"):
        return []
    counts, held = _counts(workload), []
    for assignment in items(workload, "status", "admission", "podSetAssignments"):
        asked = counts.get(assignment["name"], 0)
        assigned = number(assignment, "count", default=asked)
        count, usage = min(asked, assigned), amounts(assignment, "resourceUsage")
        held.append((count, Counter({name: value * count // assigned for name, value in usage.items() if assigned})))
    return held


def _by_flavor(workload: Obj, held: list[Counter[str]]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for assignment, usage in zip(items(workload, "status", "admission", "podSetAssignments"), held, strict=False):
        for name, value in (+usage).items():
            of_flavor = found.setdefault(word(assignment, "flavors", name), {})
            of_flavor[name] = of_flavor.get(name, 0) + value
    return found


def _local_queue_of(workload: Obj) -> str:
    return f"{LOCAL_QUEUE.kind} {namespace_of(workload)}/{word(workload, 'spec', 'queueName')}"


def _cluster_queue_of(workload: Obj, graph: Graph) -> str:
    local = graph.find(LOCAL_QUEUE, word(workload, "spec", "queueName"), namespace_of(workload))
    name = word(workload, "status", "admission", "clusterQueue") or word(local, "spec", "clusterQueue")
    return name and f"{CLUSTER_QUEUE.kind} {name}"


def _true_conditions(obj: Obj) -> tuple[str, ...]:
    return tuple(sorted(each["type"] for each in items(obj, "status", "conditions") if each["status"] == "True"))
