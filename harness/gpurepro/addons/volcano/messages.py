"""What Volcano's scheduler and webhooks print, from 1.0 on. Its list of nodes' reasons is read as Kubernetes' is."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpurepro.addons.volcano.component import GROUPS_AND_QUEUES
from gpurepro.causes.fragments import Advice, Message, Messages, Reading, Stage, Ticket, Weight, advice
from gpurepro.causes.fragments.grammar import KEY, NAME, Q
from gpurepro.causes.fragments.stages import UNSCHEDULABLE, is_scheduled, row_is_scheduled
from gpurepro.causes.fragments.ticket import cite
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause
from gpurepro.dump import Found
from gpurepro.model.fields import items, mapping, number, quantity, requests, word
from gpurepro.objects import Obj

_QUEUES = "kubectl get queues.scheduling.volcano.sh -o yaml"
_GANG = replace(advice.GANG, ask=GROUPS_AND_QUEUES, unsettled="whether its queue or the nodes lack the room")
_MISSING = Advice(Cause.QUEUE_MISSING, "Create the Queue, or name a leaf that exists.", "which queues exist", _QUEUES)
_CLOSED = Advice(Cause.QUEUE_STOPPED, "Open the queue: vcctl queue operate -a open -n NAME", "who closed it", _QUEUES)
_IN_USE = Advice(
    Cause.QUOTA_IN_USE,
    "End other work in the queue, ask for less, or raise the queue's capability.",
    "who holds the queue's resources, and whether the group would fit in an empty queue",
    GROUPS_AND_QUEUES,
)
_TOO_SMALL = Advice(
    Cause.QUOTA_TOO_SMALL,
    "Ask for less, or raise the queue's capability. Waiting will not help.",
    "whether the nodes have room once the queue allows it",
    GROUPS_AND_QUEUES,
)
_HELD = (*UNSCHEDULABLE, Cause.QUOTA_IN_USE, Cause.QUOTA_TOO_SMALL, Cause.QUEUE_MISSING, Cause.NAMESPACE_QUOTA)
_PAST_SCHEDULING = ("Running", "Completed")
_GROUP_NAME = re.compile(r"(?!podgroup-)(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_GRAMMARS = (
    Message(
        "unable to find",
        rf"unable to find (?:job )?queue(?:: queues?\.scheduling\.volcano\.sh {Q}(?P<name>{NAME}){Q} not found|:)",
        _MISSING,
        "Its Queue {name} does not exist.",
        "Queue",
    ),
    Message(
        "to leaf queue",
        rf"can only submit \w{{1,20}} to leaf queue, queue {Q}(?P<name>{NAME})",
        _MISSING,
        "Its Queue {name} has child queues, and takes no work itself.",
        "Queue",
    ),
    Message(
        "to queue with state",
        rf"can only submit \w{{1,20}} to queue with state {Q}Open{Q}, queue {Q}(?P<name>{NAME})",
        _CLOSED,
        "Its Queue {name} is not open.",
        "Queue",
    ),
    Message(
        "queue resource quota insufficient",
        r"queue resource quota insufficient",
        _IN_USE,
        "Its queue has too little left for its group.",
        is_guess=True,
    ),
    Message(
        "is overused",
        rf"Queue <(?P<name>{NAME})> is overused",
        _IN_USE,
        "The Queue {name} has all that it deserves.",
        "Queue",
        Weight.SYMPTOM,
    ),
    Message(
        "resource quota insufficient",
        r"(?<!queue )resource quota insufficient, requested:",
        advice.QUOTA,
        "Its group would exceed a ResourceQuota.",
    ),
    Message(
        "in cluster is overused",
        r"[rR]esource in cluster is overused",
        replace(advice.CAPACITY, ask=GROUPS_AND_QUEUES),
        "The nodes have too little free for Volcano to enqueue its group.",
    ),
    Message(
        "for gang-scheduling",
        r"Not enough valid (?:tasks|pods of each task|subGroups of each task) for gang-scheduling",
        replace(_GANG, unsettled="why the other pods were not made"),
        "Fewer of its pods exist than its group's minimum.",
    ),
    Message(
        "once ",
        r"can possibly be assigned to \S{1,254} once (?:resource is released and )?minAvailable is satisfied",
        _GANG,
        "This pod would fit, and waits for the rest of its group.",
    ),
    Message(
        "pod group is not ready",
        r"pod group is not ready, [\w, ]{0,200}?(?P<count>\d{1,9}) minAvailable",
        _GANG,
        "Volcano cannot place its group's minimum of pods, which is {count}.",
    ),
    Message(
        "tasks in gang unschedulable",
        r"(?<![\d-])[1-9]\d{0,8}/\d{1,9} tasks in gang unschedulable",
        _GANG,
        "Volcano cannot place enough of its group's pods at once.",
    ),
    Message(
        "Pod is evicted",
        r"Pod is evicted, because of (?P<action>preempt|reclaim|shuffle)",
        advice.EVICTED,
        "Volcano evicted it, by its action {action}.",
    ),
)


def _is_running(group: Obj) -> bool | None:
    """The condition Unschedulable stays True for good."""
    phase = word(group, "status", "phase") or word(group, "status", "state", "phase")
    return phase in _PAST_SCHEDULING if phase else None


def _states(ticket: Ticket) -> Iterator[Reading]:
    queues = {each.name: each for each in ticket.of_kind("Queue")}
    for found in ticket.of_kind("PodGroup", "Job", ""):
        queue = queues.get(word(found.obj, "spec", "queue")) or queues.get("")
        if queue and word(found.obj, "spec", "queue") and not _is_running(found.obj):
            yield from (replace(each, about=Subject.of(found.obj)) for each in _against(queue, found))


def _against(queue: Found, found: Found) -> Iterator[Reading]:
    if (state := word(queue.obj, "status", "state")) in ("Closed", "Closing"):
        yield _CLOSED.reading(f"Its Queue is {state}.", cite(queue, f"is {state}"))
    least = _least(found.obj)
    for resource, amount in mapping(queue.obj, "spec", "capability").items():
        if re.fullmatch(KEY, str(resource)) and 0 < quantity(amount) < least.get(resource, 0):
            summary = f"Its group needs more {resource} than its queue's capability."
            yield _TOO_SMALL.reading(summary, cite(queue, f"limits {resource}"), cite(found, "asks for more"))


def _least(obj: Obj) -> Obj:
    """What a group, or a job whose pods must all start together, needs to start."""
    least = {name: quantity(amount) for name, amount in mapping(obj, "spec", "minResources").items()}
    tasks = items(obj, "spec", "tasks")
    pods = sum(number(each, "replicas") for each in tasks)
    for task in tasks if number(obj, "spec", "minAvailable", default=pods) >= pods else ():
        for name, amount in requests(mapping(task, "template", "spec")).items():
            least[name] = least.get(name, quantity(0)) + quantity(f"{amount}m") * number(task, "replicas")
    return least


def _owner(_: Ticket, subject: Subject) -> Subject | None:
    """A job's group is named for the job and its uid."""
    match = _GROUP_NAME.fullmatch(subject.name) if subject.kind == "PodGroup" else None
    return Subject("Job", subject.namespace, match[1]) if match else None


MESSAGES = Messages(
    grammars=_GRAMMARS,
    stages=(
        Stage("PodGroup", _HELD, _is_running, lambda row: row["STATUS"] in _PAST_SCHEDULING, ("Scheduled",)),
        Stage("Pod", _HELD, is_scheduled, row_is_scheduled, ("Scheduled",)),
    ),
    states=_states,
    owner=_owner,
)
