"""What one step did to the workloads, told from what it asked of them."""

from collections.abc import Iterator
from functools import partial

from gpurepro.causes.words import Cause
from gpurepro.model import State
from gpurepro.text import count
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.history import QUEUEING, Asked, Moment, WorkloadSeen

NOT_MODELLED = frozenset({Cause.ADMISSION_CHECK, Cause.CONTROLLER_DOWN, Cause.DEVICE_CLAIM, Cause.VOLUME})
"""What a new workload waits for may exist on the user's cluster, and not here."""


def effects(before: Moment, after: Moment) -> Iterator[Finding]:
    freed = any(was.lost_by(after.workloads.get(name)) for name, was in before.workloads.items())
    for name in {**before.workloads, **after.workloads}:
        if name in after.unreadable:
            continue
        was, now, asked = before.workloads.get(name), after.workloads.get(name), after.asked.get(name)
        finding = partial(Finding, what=name, step=after.step)
        if was and (not now or now.uid != was.uid):
            yield _gone(finding, was, asked)
        elif was and now and now.state.has_ended and not was.state.has_ended:
            listed = Listed.UNTESTED if now.has_deadline else Listed.DELETED
            reason = "its deadline may have passed meanwhile" if now.has_deadline else f"it has {now.state}, for good"
            yield finding(listed=listed, reason=reason, pods=was.lost_by(now))
        elif now:
            if was:
                yield from _lost_pods(finding, was, now, asked)
            yield from _state(finding, was, now, asked, at_rest=not after.unrest)
            if was and not was.placed and now.placed and not asked:
                unexplained = not (freed or after.asked)
                reason = "it waited, and started" + " though nothing was freed" * unexplained
                yield finding(listed=Listed.WARNINGS if unexplained else Listed.WORKLOADS, reason=reason)


def _gone(finding: partial[Finding], was: WorkloadSeen, asked: Asked | None) -> Finding:
    pods = was.lost_by(None)
    if asked is Asked.PRUNE and not pods:
        return finding(listed=Listed.WORKLOADS, reason="pruned, with no pod running")
    how = "TO no longer holds it, so it is pruned" if asked is Asked.PRUNE else "it was deleted"
    return finding(listed=Listed.DELETED, reason=f"{how}, with {count(len(pods), 'running pod')}", pods=pods)


def _lost_pods(
    finding: partial[Finding], was: WorkloadSeen, now: WorkloadSeen, asked: Asked | None
) -> Iterator[Finding]:
    if not (pods := was.lost_by(now)):
        return
    share = f"{len(pods)} of {count(len(was.placed), 'pod')}"
    if asked is Asked.ROLL:
        yield finding(listed=Listed.INTENDED, reason=f"{share} replaced, as the change asks", pods=pods)
    elif asked is Asked.STOP or (asked is Asked.SCALE and len(pods) <= was.wanted - now.wanted):
        yield finding(listed=Listed.INTENDED, reason=f"{share} ended, as the change asks", pods=pods)
    else:
        yield finding(listed=Listed.RESTARTED, reason=f"{share} restarted, which nothing asked for", pods=pods)


def _state(
    finding: partial[Finding], was: WorkloadSeen | None, now: WorkloadSeen, asked: Asked | None, *, at_rest: bool
) -> Iterator[Finding]:
    if asked is Asked.STOP:
        return
    starts = asked is Asked.ADD or (asked is not None and was is not None and not was.wanted)
    if now.is_whole:
        if starts or (was and asked is Asked.SCALE and now.wanted > was.wanted):
            yield finding(listed=Listed.WORKLOADS, reason=f"runs with {count(now.wanted, 'pod')}, as the change asks")
        return
    if not (starts or (was and was.is_whole)):
        return
    grows = starts or (was is not None and asked is Asked.SCALE and not was.lost_by(now))
    lead = "it does not start" if starts else "its rollout never ends" if asked else "it ran before, and does not now"
    if grows and now.cause in QUEUEING:
        yield finding(listed=Listed.WORKLOADS, reason=f"waits in its queue: {now.why}")
    elif not at_rest or now.timer or _only_takes_time(now):
        why = now.timer or now.why
        yield finding(listed=Listed.UNTESTED, reason=f"it had not settled when the rehearsal went on: {why}")
    elif starts and now.cause in NOT_MODELLED:
        yield finding(listed=Listed.UNTESTED, reason=f"it waits for what may not run here: {now.why}")
    else:
        yield finding(listed=Listed.STUCK, reason=f"{lead}: {now.why}")


def _only_takes_time(now: WorkloadSeen) -> bool:
    """Every pod runs, and nothing gives a reason why the rollout should not go on."""
    return now.state is State.RUNNING and len(now.placed) == len(now.pods) and not now.cause
