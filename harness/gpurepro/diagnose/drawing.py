"""The queues' and the nodes' use, as bars."""

from collections import defaultdict
from dataclasses import dataclass

from gpurepro.causes.amounts import ONE, is_device, shown
from gpurepro.causes.hooks import Gauge, hooks_of
from gpurepro.causes.nodes.fleet import CORDON, Fleet, is_lost, taints_of
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.wording import counted, listed
from gpurepro.objects import name_of

_MOST_SLOTS = 16
_MOST_NODES_APART = 48


@dataclass(frozen=True)
class Bar:
    name: str
    note: str
    figure: str
    parts: dict[str, float]
    """Each style's width in percent, from the left."""
    waiting: float = 0
    slots: int = 0
    """How many whole devices it is divided into, if they are few enough to draw."""
    alert: str = ""


def queue_bars(snapshot: Snapshot) -> list[Bar]:
    """Of devices, and of whatever else is short. Queues where something waits come first."""
    gauges = [each for hooks in hooks_of(snapshot) if hooks.gauges for each in hooks.gauges(snapshot)]
    with_devices = {each.of for each in gauges if is_device(each.resource)}

    def matters(each: Gauge) -> bool:
        return is_device(each.resource) or each.of not in with_devices or each.used + each.waiting > each.reach

    busy = {each.of for each in gauges if each.waiting}
    return list(map(_queue_bar, sorted(filter(matters, gauges), key=lambda each: (each.of not in busy, each.of))))


def node_bars(snapshot: Snapshot) -> list[Bar]:
    """Of devices, or of CPUs where there are none. In a large fleet, nodes that look alike share a bar."""
    fleet = snapshot.fleet
    resources = sorted(filter(is_device, fleet.resources)) or sorted(fleet.resources & {"cpu"})
    alike: dict[tuple[str, int, int, str, str], list[str]] = defaultdict(list)
    for resource in resources:
        sizes, frees = fleet.allocatable(resource).values, fleet.free(resource).values
        for index, (size, free) in enumerate(zip(sizes, frees, strict=True)):
            name = name_of(fleet.nodes[index])
            if size:
                apart = name if len(fleet.nodes) <= _MOST_NODES_APART else ""
                alike[apart, size, free - free % ONE, resource, _state(fleet, index)].append(name)
    return [_node_bar(names, *key[1:]) for key, names in sorted(alike.items())]


def _queue_bar(gauge: Gauge) -> Bar:
    resource, own = gauge.resource, min(gauge.used, gauge.size)
    scale = max(gauge.reach, gauge.size, gauge.used, 1)
    free = min(gauge.size - own, gauge.available)
    amounts = {
        "used": own,
        "borrowed": gauge.used - own,
        "free": free,
        "shut": gauge.size - own - free,
        "borrowable": gauge.available - free,
    }
    figure = f"{shown(resource, gauge.used)} of {shown(resource, gauge.size)}"
    return Bar(
        gauge.of.name,
        " · ".join(filter(None, (gauge.part, resource))),
        figure + f", up to {shown(resource, gauge.reach)}" * (gauge.reach > gauge.size),
        {style: 100 * amount / scale for style, amount in amounts.items() if amount},
        waiting=min(100, 100 * gauge.waiting / scale),
        slots=_slots(resource, scale),
        alert=f"{shown(resource, gauge.waiting)} waiting" if gauge.waiting else "",
    )


def _node_bar(names: list[str], size: int, free: int, resource: str, state: str) -> Bar:
    return Bar(
        names[0] if len(names) == 1 else counted(len(names), "node"),
        resource if len(names) == 1 else f"{resource} · {listed(names[:2], len(names))}",
        f"{shown(resource, size - free)} of {shown(resource, size)}",
        {"used": 100 * (size - free) / size, "shut" if state else "free": 100 * free / size},
        slots=_slots(resource, size),
        alert=state,
    )


def _state(fleet: Fleet, index: int) -> str:
    node = fleet.nodes[index]
    return "not ready" if is_lost(node) else "cordoned" if CORDON in taints_of(node) else ""


def _slots(resource: str, size: int) -> int:
    return size // ONE if is_device(resource) and not size % ONE and size <= _MOST_SLOTS * ONE else 0
