"""What the drains cost, what they ended for good, and what kept them from ending."""

from collections.abc import Iterator
from functools import partial

from gpurepro.model import State
from gpurepro.results.rehearsal import Drained
from gpurepro.text import count
from gpurepro.upgrade.findings import Finding, Listed, no_answer
from gpurepro.upgrade.history import NO_ROOM, Drains

STEP = "drains"


def costs(drains: Drains) -> list[Drained]:
    later = drains.after.workloads if drains.after else {}
    found = []
    for name, evictions in sorted(drains.evictions.items()):
        was, now = drains.before.workloads.get(name), later.get(name)
        again = len(was.lost_by(now)) if was and now and not now.state.has_ended else 0
        found.append(Drained(what=name, evictions=evictions, starts_again=again))
    return found


def effects(drains: Drains) -> Iterator[Finding]:
    yield from _refusals(drains)
    if not (after := drains.after):
        return
    if after.unrest:
        yield no_answer(STEP, after.unrest, STEP)
    for name, was in drains.before.workloads.items():
        finding, now = partial(Finding, what=name, step=STEP), after.workloads.get(name)
        if not (pods := was.lost_by(now)):
            continue
        # What is evicted may preempt other work as it comes back, and a DaemonSet's pods go with their node.
        evictions = drains.evictions.get(name, 0)
        evicted = count(evictions, "eviction") if evictions else "the eviction of other work"
        if now and now.state is State.FAILED and now.has_deadline:
            yield finding(listed=Listed.UNTESTED, reason="it has failed, and its deadline may have passed meanwhile")
            continue
        if not now or now.state is State.FAILED:
            how = "it is out of retries, and has failed" if now else "nothing makes it again"
            yield finding(listed=Listed.DELETED, reason=f"after {evicted}, {how}", pods=pods)
            continue
        cost = f"{evicted}; work starts again in {count(len(pods), 'pod')}"
        if evictions:
            yield finding(listed=Listed.WORKLOADS, reason=f"{cost}, after {now.timer}" if now.timer else cost)
        if was.is_whole and not (now.is_whole or now.timer or after.unrest):
            if now.cause in NO_ROOM:
                yield finding(listed=Listed.WARNINGS, reason=f"other work took its place in a drain: {now.why}")
            else:
                yield finding(listed=Listed.STUCK, reason=f"it does not come back after a drain: {now.why}")


def _refusals(drains: Drains) -> Iterator[Finding]:
    for each in drains.refusals:
        for what in each.budgets or [f"Pod {each.pod}"]:
            held = f"{' and '.join(each.budgets) or 'it'} keeps pod {each.pod} on the node {each.node}"
            yield Finding(
                listed=Listed.UNTESTED if each.timer else Listed.BLOCKED,
                what=what,
                reason=f"{held}, at least until {each.timer}" if each.timer else f"{held}: {each.message}",
                step=STEP,
                workloads=(each.workload,),
            )
