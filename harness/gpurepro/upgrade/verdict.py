"""From a history to upgrade.json."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gpurepro.results import Acceptance
from gpurepro.results.rehearsal import DRILLS, Concern, DrillFinding, Event, Harm, Verdict, WorkloadStory
from gpurepro.text import count
from gpurepro.upgrade.accepting import Accepting
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.history import History, WorkloadSeen
from gpurepro.upgrade.rules import drains, drills, objects, turns, workloads
from gpurepro.upgrade.rules.actions import actions_of
from gpurepro.upgrade.rules.way_back import rollback_of

_SAID_ONCE = (Listed.STUCK, Listed.REJECTED, Listed.REGRESSED, Listed.BLOCKED, Listed.DELETED, Listed.INERT)


def judged(history: History, accept: Sequence[Acceptance] = ()) -> dict[str, Any]:
    """The keys of upgrade.json that a history settles. It may be one that ended early."""
    accepting, findings = Accepting(accept), _each_once(_findings(history))
    counted = [each for each in findings if not accepting.entries_for(each)]
    rollback = rollback_of(history, lambda finding: bool(accepting.entries_for(finding)))
    before = history.moments[0].workloads if history.moments else {}

    def under(listed: Listed) -> list[Finding]:
        return [each for each in counted if each.listed is listed]

    def pods(listed: Listed) -> list[str]:
        return sorted({pod for each in under(listed) for pod in each.pods})

    gone = [*(each.what for each in under(Listed.DELETED)), *(f"Pod {pod}" for pod in pods(Listed.DELETED))]
    return {
        "failure": history.failure,
        "restarted": pods(Listed.RESTARTED),
        "intended": pods(Listed.INTENDED),
        "deleted": list(dict.fromkeys(gone)),
        **{
            str(key): [*map(Harm.model_validate, under(key))] for key in (Listed.REJECTED, Listed.STUCK, Listed.BLOCKED)
        },
        **{str(key): [*map(DrillFinding.model_validate, under(key))] for key in (Listed.REGRESSED, Listed.EXISTING)},
        **{
            str(key): [Concern(what=each.what, reason=each.reason) for each in under(key)]
            for key in (Listed.UNTESTED, Listed.INERT)
        },
        "warnings": [
            *(f"{each.what}: {each.reason}" for each in under(Listed.WARNINGS)),
            *accepting.warnings(findings),
        ],
        "accepted": list(dict.fromkeys(entry for each in findings for entry in accepting.entries_for(each))),
        "cleared": [Harm.model_validate(each) for each in findings if accepting.entries_for(each)],
        "drained": drains.costs(history.drains) if history.drains else [],
        "nodes_drained": history.drains.nodes if history.drains else 0,
        "operations": drills.operations(history.drills) if history.drills else {},
        "changed_defaults": history.changed_defaults,
        "actions": actions_of(history, findings, rollback),
        "rollback": rollback,
        "skipped": [*_not_reached(history, has_way_back=rollback is not None)],
        "watched": [name for name, seen in before.items() if seen.is_whole],
        "workloads": _stories(history, findings, accepting),
    }


def _findings(history: History) -> Iterator[Finding]:
    for each in history.noted:
        # What the files alone show is no verdict while FROM itself has not been seen to run.
        is_unearned = not history.moments and each.listed.counts_as is Verdict.HARMFUL
        yield each.model_copy(update={"listed": Listed.UNTESTED}) if is_unearned else each
    for before, after in itertools.pairwise(history.moments):
        yield from workloads.effects(before, after)
        # That a cluster with a failed controller does not come to rest is no news.
        yield from (each for each in objects.effects(before, after) if each.acceptable or not history.failure)
    if history.drills:
        yield from drills.effects(history.drills, history.moments[0])
    if history.drains:
        yield from drains.effects(history.drains)
    yield from turns.effects(history)


def _not_reached(history: History, *, has_way_back: bool) -> Iterator[Concern]:
    if history.nothing_to_drill:
        yield Concern(what=DRILLS, reason="no workload lives through the change")
    if history.failure and not history.fresh:
        yield Concern(what="all that follows the upgrade", reason="it failed")
    if history.way_back and not has_way_back:
        yield Concern(what="the way back", reason=history.way_back.no_answer or "the cluster did not settle in time")


def _each_once(findings: Iterable[Finding]) -> list[Finding]:
    """What is broken at one step is broken at each later one too. The first to say so names the cause."""
    first: dict[object, Finding] = {}
    for each in findings:
        same = each.listed in _SAID_ONCE or (each.listed is Listed.UNTESTED and each.step)
        first.setdefault((each.listed, each.what, each.rule) if same else each, each)
    return list(first.values())


def _stories(history: History, findings: list[Finding], accepting: Accepting) -> list[WorkloadStory]:
    order = {step: at for at, step in enumerate(["", *(moment.step for moment in history.moments)])}
    about: dict[str, list[Finding]] = defaultdict(list)
    told = (each for each in findings if each.listed is not Listed.EXISTING)
    for each in sorted(told, key=lambda each: order.get(each.step, len(order))):
        for name in dict.fromkeys((each.what, *each.workloads)):
            about[name].append(each)
    stories = []
    for name in dict.fromkeys(name for moment in history.moments for name in moment.workloads):
        events = [_event(each, accepted=bool(accepting.entries_for(each))) for each in about[name]]
        was, now = history.moments[0].workloads.get(name), history.moments[-1].workloads.get(name)
        if was and now and not any(each.pods and each.step in order for each in about[name]):
            events = [*_untouched(was, now, upgraded=len(history.moments) > 1), *events]
        stories.append(WorkloadStory(what=name, events=events))
    return stories


def _event(finding: Finding, *, accepted: bool) -> Event:
    if accepted:
        return Event(step=finding.step, text=f"{finding.reason} (accepted)", counts_as=Verdict.SAFE)
    return Event(step=finding.step, text=finding.reason, counts_as=finding.listed.counts_as)


def _untouched(was: WorkloadSeen, now: WorkloadSeen, *, upgraded: bool) -> Iterator[Event]:
    if was.placed:
        pods = count(len(was.placed), "pod")
        yield Event(text=f"{pods} ran through the change, untouched" if upgraded else f"{pods} ran on FROM")
    elif not now.placed:
        yield Event(text="it waited throughout" if now.wanted else "it asks for no pods")
