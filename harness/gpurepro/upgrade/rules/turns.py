"""Work that does not run even with the cluster to itself. It is harm if it runs on the control."""

from collections.abc import Iterator
from functools import partial

from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.history import History
from gpurepro.upgrade.rules.workloads import NOT_MODELLED

WAITING, FRESH = "its turn", "fresh copies"


def effects(history: History) -> Iterator[Finding]:
    before = history.moments[0].workloads if history.moments else {}
    for step, turns, control, lead in (
        (WAITING, history.waiting, history.control_waiting, "it waits, and never gets its turn"),
        (FRESH, history.fresh, history.control_fresh, "a fresh copy does not start"),
    ):
        for name, seen in turns.never.items() if turns else ():
            finding, was = partial(Finding, what=name, step=step), before.get(name)
            if was and control and name in control.ran:
                yield finding(listed=Listed.STUCK, reason=f"{lead}, though it does on FROM: {seen.why}")
            elif was and not control:
                yield finding(listed=Listed.UNTESTED, reason=f"{lead}, and FROM gave no answer: {seen.why}")
            elif name in history.idle:
                yield finding(listed=Listed.WARNINGS, reason=f"it asks for no pods, and could get none: {seen.why}")
            elif not was and seen.cause not in NOT_MODELLED:
                yield finding(listed=Listed.STUCK, reason=f"it is new, and does not start even alone: {seen.why}")
            else:
                lead_in = "a fresh copy starts on neither side" if was and was.is_whole else "it never ran"
                yield finding(listed=Listed.UNTESTED, reason=f"{lead_in}: {seen.why}")
    for name in sorted(history.waiting.ran if history.waiting else ()):
        if name in before and not before[name].placed:
            yield Finding(listed=Listed.WORKLOADS, what=name, step=WAITING, reason="it ran once there was room")
