"""A workload's state in words that are the same on any cluster: no names, nodes or times."""

from collections import Counter

from gpurepro.causes.amounts import named
from gpurepro.experiment.history import PodState, WorkloadView
from gpurepro.model.operations import Queue
from gpurepro.text import count

EXISTENCE, ADMISSION, STATE, PODS = "existence", "admission", "state", "pods"
STATUS, CONDITION, QUEUE_CONDITION = "status.", "condition ", "queue condition "
"""Each begins the aspects that a release may add or drop."""


def aspects_of(view: WorkloadView) -> dict[str, str]:
    """The weightiest first. One that is left out is zero, or not true."""
    left = Counter(each.partition(" ")[0] for each in view.leftovers)
    strays = sum(each.reserved_pods for each in view.strays)
    found = {
        EXISTENCE: "is being deleted" if view.is_deleting else "exists" if view.uid else "is gone",
        ADMISSION: admission(view),
        PODS: pods_in_words(view) if view.uid else "",
        STATE: f"its status reads as {view.state}" if view.uid else "",
        "quota": _quota(view),
        "flavors": ", ".join(
            f"{named(name, value)} of the flavor {flavor}" for (flavor, name), value in sorted(view.usage.items())
        ),
        "quota left behind": f"quota for {count(strays, 'pod')} is still held" if strays else "",
        "objects left behind": ", ".join(count(left[kind], kind) for kind in sorted(left)),
        "suspension": "is suspended" * view.is_suspended,
        "priority": ", ".join(f"priority {each}" for each in sorted({each.priority for each in view.entries} - {0})),
        **_reported(view.counts, view.conditions),
        **{f"{QUEUE_CONDITION}{name}": f"{name} is true" for each in view.entries for name in each.conditions},
    }
    return {name: value for name, value in found.items() if value}


def queue_aspects(queue: Queue) -> dict[str, str]:
    return _reported(queue.counts, queue.conditions)


def when_absent(aspect: str) -> str:
    """The words for an aspect that is left out."""
    if aspect.startswith(STATUS):
        return f"{aspect} is 0"
    if aspect.startswith((CONDITION, QUEUE_CONDITION)):
        return f"{aspect.rpartition(' ')[2]} is not true"
    return {ADMISSION: "is in no queue", "suspension": "is not suspended"}.get(aspect, f"no {aspect}")


def admission(view: WorkloadView) -> str:
    admitted, waiting = sum(each.admitted for each in view.entries), len(view.waiting_entries)
    if admitted and waiting:
        return f"{admitted} of {admitted + waiting} parts admitted"
    return "admitted" if admitted else "waits" if waiting else ""


def pods_in_words(view: WorkloadView) -> str:
    counts = [(state, view.count(state)) for state in PodState]
    parts = [f"{count(pods, 'pod')} {'is' if pods == 1 else 'are'} {state}" for state, pods in counts if pods]
    return ", ".join(parts) or "it has no pod"


def _quota(view: WorkloadView) -> str:
    devices = sum((Counter(each.devices) for each in view.entries), Counter[str]())
    amounts = [count(view.reserved_pods, "pod"), *(named(name, devices[name]) for name in sorted(devices))]
    return f"holds quota for {', '.join(amounts)}" if view.reserved_pods else ""


def _reported(counts: dict[str, int], conditions: tuple[str, ...]) -> dict[str, str]:
    numbers = {f"{STATUS}{name}": f"{STATUS}{name} is {value}" for name, value in sorted(counts.items()) if value}
    return numbers | {f"{CONDITION}{name}": f"{name} is true" for name in conditions}
