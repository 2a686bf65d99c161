"""Who holds the quota that a Workload waits for."""

from collections.abc import Iterator

from gpurepro.addons.kueue.signs.holds import LOGGED, Held, Hold, holds
from gpurepro.addons.kueue.signs.objects import (
    GROUP,
    WAITING,
    WORKLOAD,
    holders_by_queue,
    holds_quota,
    in_play,
    queue_of,
    workloads,
)
from gpurepro.dump import Excerpt, Found, Row
from gpurepro.model.fields import is_before, number, word
from gpurepro.objects import condition, uid_of
from gpurepro.signs.case import Case
from gpurepro.signs.fields import cite, cite_row, labels, owner
from gpurepro.signs.model import Basis, Hit, sign

_OTHER_REASONS = (
    r"Inadmissible|doesn't exist|is inactive|FlavorNotFound|admission ?check|namespace doesn.t match|topology"
    r"|is stopped|stopPolicy\W+Hold|deactivated|Pending the preemption|LimitRange"
)
_WORK = r"(?:jobs?|ones?|workloads?|runs?|submissions?|requests?)"
_STARTS = r"(?:(?!wait|pending|suspend|stuck|never|\bnot\b|n't)[^.]){0,60}\b(?:admitted|start|r[au]n|go|went|get)"
_OVERTAKEN = (
    r"out of order|wrong order|\bjump\w* (?:the queue|ahead|in front|past)|overt(?:ak|ook)|leapfrog|\bcut\w* in line"
    rf"|\b(?:later|newer|younger|smaller|small) (?:[\w-]+ ){{0,2}}{_WORK}\b{_STARTS}[^.]{{0,40}}"
    r"\b(?:before|ahead|first|past|while)\b"
    r"|(?:submitted|created|queued|came|arrived) (?:\w+ ){0,3}(?:later|afterwards"
    rf"|after (?:it|me|mine|ours))\b{_STARTS}"
)
_NOT_IN_ORDER = r"(?:\bnot|n't) (?:\w+ ){0,4}(?:in (?:\w+ ){0,2}order|FIFO|first.come)"
_NOT_PREEMPTED = (
    r"(?:\bnot|n't|\bnever|\bnothing|\bno|\bfails?) (?:\w+ ){0,3}(?:preempt|pre-empt|evict|displac|kick"
    r"|bump)(?!\w* victims)"
    r"|\b(?:expect|thought|should|suppos)\w* [^.]{0,60}(?:preempt|evict|take over|displace|kick)"
    r"|(?:waits?|waiting|stuck|queued|sits?) behind [^.]{0,30}\blow"
)
_HIGH_PRIORITY = r"\bhigh(?:er|est)?[ -]prio|\blow(?:er)?[ -]prio|priority[ -]?class|priority:? [1-9]|\burgent\b"
_PREEMPTS = r"withinClusterQueue\W{1,6}Lower|Within Cluster Queue\W+Lower|reclaimWithinCohort\W{1,6}(?:Any|Lower)"
_WAITS = r"\bwait|pending|suspended|stuck|queued|\bsits?\b"
_WAS_PREEMPTED = r"(?:was|were|got|gets?|keeps? (?:getting|being)|kueue) (?:preempted|evicted)"
_JOB_DELETED = (
    r"\b(?:delet|remov)\w+ [^.]{0,40}\bjobs?\b|\bjobs?\b[^.]{0,40}\b(?:deleted|removed|gone|no longer exists?)"
)
_QUOTA_KEPT = (
    r"workloads?\b[^.]{0,60}\b(?:still|remains?|stays?|stayed|left|lingers?) (?:\w+ )?(?:there|admitted"
    r"|behind|around|exist)"
    r"|(?:quota|GPUs?)[^.]{0,40}(?:\bnot|n't|\bnever) [^.]{0,20}(?:releas|free|c[ao]me back|return)"
    r"|\bstill (?:\w+ ){0,3}(?:reserv|holds?|holding|counted|counts)"
)


@sign()
def queue_is_full(case: Case) -> Iterator[Hit]:
    """With no message to go by: a table has one Workload waiting beside another, and the quota is said to be taken."""
    taken = case.told(
        r"\b(?:using|uses|holds?|holding|has|takes?|taken|occup\w+) (?:up )?(?:all|every|the whole|the only|both)\b"
        r"|(?:quota|queue|GPUs?) (?:is|are) (?:all |fully )?(?:full|used|taken|in use|busy|exhausted)"
        r"|(?:start|admitted|run)\w* [^.]{0,30}(?:once|when|after|as soon as) [^.]{0,40}(?:finish|end|complet|done)"
    )
    if taken and _only_quota_can_be_short(case):
        for waiting, admitted in _row_pairs(case):
            yield Hit(Basis.TOLD, (cite_row(waiting), cite_row(admitted), taken), WAITING)


@sign(*LOGGED)
def passed_by_later_work(case: Case) -> Iterator[Hit]:
    """A younger Workload of no higher priority got quota while this one waited."""
    for held, waiting, queue, holders in _queued(case):
        if queue and word(queue.obj, "spec", "queueingStrategy") == "StrictFIFO":
            continue
        waits_since = word(condition(waiting.obj, "QuotaReserved"), "lastTransitionTime")
        if (later := holders.get(_priority(waiting))) and is_before(_created(waiting), _created(later)):
            admitted = word(condition(later.obj, "QuotaReserved"), "lastTransitionTime")
            if not is_before(admitted, waits_since):
                yield held.complaint.hit(cite(later, f"is younger, and was admitted at {admitted}"), explains=True)
    if not _only_quota_can_be_short(case) or _is_strict(case) or case.mentions(r"\bhigh(?:er)?[ -]prio"):
        return
    pairs = [pair for pair in _row_pairs(case) if is_before(pair[0]["AGE"], pair[1]["AGE"])]
    rows = tuple(map(cite_row, pairs[0])) if pairs else ()
    expected = case.told(
        r"\bFIFO\b|first.come|first.in\b|(?:submission|arrival|creation) order", _WAITS, r"\bstart|admitted"
    )
    if (told := case.told(_OVERTAKEN) or case.says(_NOT_IN_ORDER) or expected) and in_play(case):
        yield Hit(Basis.TOLD, (told, *rows, *_messages(case)), WAITING, explains=True)
    elif rows:
        yield Hit(Basis.TOLD, rows, WAITING)


@sign(*LOGGED)
def behind_lower_priority(case: Case) -> Iterator[Hit]:
    """Work of lower priority holds the quota, and the ClusterQueue may preempt none of it."""
    for held, waiting, queue, holders in _queued(case):
        lower = next(iter(holders.values()), None)
        if not lower or _priority(lower) >= _priority(waiting):
            continue
        if queue and word(queue.obj, "spec", "preemption", "withinClusterQueue") in ("", "Never"):
            yield held.complaint.hit(
                cite(lower, f"holds quota at priority {_priority(lower)}, below {_priority(waiting)}"),
                cite(queue, "has preemption.withinClusterQueue: Never"),
                explains=True,
            )
    told = case.says(_NOT_PREEMPTED)
    told = told or case.told(r"\bpriorit", r"pre-?empt(?!ion:|ible)|\bevict|while[^.]{0,40}priorit", _WAITS)
    if not told and case.mentions(r"within ?Cluster ?Queue\W{1,20}Never"):
        told = case.told(r"\b(?:high|low)\w*[ -]prio")
    scheduler_speaks = case.mentions("nodes are available|yunikorn|volcano")
    other_story = (
        case.mentions(_PREEMPTS) or scheduler_speaks or case.told(rf"{_WAS_PREEMPTED}|(?:same|equal) priority")
    )
    if told and not other_story and in_play(case) and case.mentions(_HIGH_PRIORITY) and _only_quota_can_be_short(case):
        yield Hit(Basis.TOLD, (told, *_messages(case)), WAITING, explains=True)


@sign(*LOGGED)
def ownerless_workload(case: Case) -> Iterator[Hit]:
    """A Workload that Kueue made for a Job holds quota, and has lost its owner."""
    orphans = {
        queue_of(case, each): cite(each, "holds quota, and its Job no longer owns it")
        for each in workloads(case)
        if holds_quota(each) and uid_of(each.obj) and f"{GROUP}/job-uid" in labels(each) and not any(owner(each))
        if not each.partial
    }
    for fact in orphans.values():
        yield Hit(Basis.SHOWN, (fact,), WAITING, explains=True)
    for held, waiting, _, _ in _queued(case):
        if orphan := orphans.get(queue_of(case, waiting)):
            yield held.complaint.hit(orphan, subject=held.subject, explains=True)
    if in_play(case) and _only_quota_can_be_short(case):
        orphaning = case.told(r"cascade[= ](?:orphan|false)|propagation_?policy\W{1,4}orphan|\borphan(?:ed|ing)?\b")
        orphaning = orphaning or case.says(r"(?:\bno|without|lost its|empty) `?owner")
        kept = case.told(_QUOTA_KEPT, _JOB_DELETED, unless="finalizer|terminating|deletionTimestamp")
        if kept or (orphaning and (case.once(holds) or case.dump.rows("Workload") or case.told("quota"))):
            yield Hit(Basis.TOLD, (*filter(None, (orphaning, kept)), *_messages(case)), WAITING, explains=True)


def _queued(case: Case) -> Iterator[tuple[Held, Found, Found | None, dict[int, Found]]]:
    """Each Workload that waits for quota, with its ClusterQueue and the Workloads that hold that quota."""
    for held in case.once(holds):
        if held.why is Hold.IN_USE and (waiting := held.complaint.found) and (name := queue_of(case, waiting)):
            yield held, waiting, case.named("ClusterQueue", "", name), case.once(_notable_holders).get(name, {})


def _notable_holders(case: Case) -> dict[str, dict[int, Found]]:
    """By priority, lowest first. The youngest of each stands for the rest, which keeps a long queue quick."""
    return {
        queue: {_priority(each): each for each in sorted(holders, key=lambda each: (_priority(each), _created(each)))}
        for queue, holders in holders_by_queue(case).items()
    }


def _row_pairs(case: Case) -> list[tuple[Row, Row]]:
    """Each waiting row, with the youngest admitted one of its queue."""
    youngest: dict[tuple[str, str], Row] = {}
    rows = [((row["NAMESPACE"], row["QUEUE"]), row) for row in case.dump.rows("Workload") if row["FINISHED"] != "True"]
    for queue, row in rows:
        if WORKLOAD.row_is_well(row) and (queue not in youngest or is_before(youngest[queue]["AGE"], row["AGE"])):
            youngest[queue] = row
    return [(row, youngest[queue]) for queue, row in rows if queue in youngest and not WORKLOAD.row_is_well(row)]


def _only_quota_can_be_short(case: Case) -> bool:
    """Whether a description may be believed: nothing at hand gives another reason for the wait."""
    if WORKLOAD.is_surveyed(case) or case.mentions(_OTHER_REASONS):
        return False
    return all(held.why <= Hold.BORROWING_LIMIT for held in case.once(holds))


def _is_strict(case: Case) -> bool:
    return case.mentions(r"Strategy\W{1,20}StrictFIFO|(?:is|uses?|with|have|has) `?StrictFIFO")


def _messages(case: Case) -> list[Excerpt]:
    return [held.complaint.excerpt for held in case.once(holds)[:1]]


def _priority(workload: Found) -> int:
    return number(workload.obj, "spec", "priority")


def _created(workload: Found) -> str:
    return word(workload.obj, "metadata", "creationTimestamp")
