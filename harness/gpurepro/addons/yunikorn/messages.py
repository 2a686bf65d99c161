"""What YuniKorn's core and shim say in a pod's events and conditions, from 1.0 on."""

from dataclasses import replace

from gpurepro.causes.fragments import Advice, Message, Messages, Stage, Weight, advice
from gpurepro.causes.fragments.grammar import KEY, Q
from gpurepro.causes.fragments.stages import is_scheduled, row_is_scheduled
from gpurepro.causes.words import Cause

_QUEUE = rf"{Q}(?P<name>{KEY}){Q}"
_QUEUES = (
    "kubectl get --raw /api/v1/namespaces/yunikorn/services/yunikorn-service:9080/proxy/ws/v1/partition/default/queues"
)

_IN_USE = Advice(
    Cause.QUOTA_IN_USE,
    "End other work in the queue, or raise its maximum.",
    "who holds the queue's resources, and whether the pod would fit in an empty queue",
    _QUEUES,
)
_TOO_SMALL = Advice(
    Cause.QUOTA_TOO_SMALL,
    "Ask for less, or raise the queue's maximum.",
    "which queue up the tree is the bound",
    _QUEUES,
)
_MISSING = Advice(
    Cause.QUEUE_MISSING,
    "Name a leaf queue that exists, or add a placement rule that creates it.",
    "whether the queue is absent, is no leaf, or does not let this user submit",
    "kubectl get configmaps -A --field-selector metadata.name=yunikorn-configs -o yaml",
)
_GANG = replace(advice.GANG, ask="kubectl get pods,nodes -A -o yaml")

MESSAGES = Messages(
    grammars=(
        Message(
            "does not fit in queue",
            rf"Request \S{{1,320}} does not fit in queue {_QUEUE}",
            _IN_USE,
            "Its queue {name} has too little left for it.",
        ),
        Message(
            "quota",
            r"exceeds the available user quota|is skipped from scheduling because the queue quota has been exceed"
            r"|Not enough (?:user|queue) quota",
            _IN_USE,
            "Its queue's quota, or its user's, has too little left for it.",
        ),
        Message(
            "cannot fit application",
            rf"queue {_QUEUE} cannot fit application \S{{1,320}} task group request",
            _TOO_SMALL,
            "Its task groups ask for more than the maximum of the queue {name}.",
        ),
        Message(
            "queue",
            rf"failed to (?:find|create rule based) queue {_QUEUE} for application",
            _MISSING,
            "Its queue {name} does not exist, or is no leaf.",
        ),
        Message(
            "application",
            r"no placement rule matched|failed to place application \S{1,320}:"
            r"|application \S{1,320} rejected, cannot create queue",
            _MISSING,
            "No placement rule finds a queue for it.",
        ),
        Message(
            "submit access",
            rf"submit access to queue {_QUEUE} denied",
            replace(advice.REJECTED, fix="Add the user or group to the queue's submitacl.", ask=_MISSING.ask),
            "Its user may not submit to the queue {name}.",
        ),
        Message(
            "task",
            r"unable to get taskGroups for pod|with task group request: unsupported sort type",
            advice.REJECTED,
            "YuniKorn refuses its task groups.",
        ),
        Message(
            "is rejected by the scheduler",
            r"Task \S{1,320} is rejected by the scheduler",
            advice.REJECTED,
            "YuniKorn rejected it.",
            weight=Weight.SYMPTOM,
        ),
        Message(
            "Application ",
            r"Application \S{1,320} (?:placeholder (?:has been timed out|timeout exceeded)"
            r"|scheduling failed, reason: ResourceReservationTimeout)",
            _GANG,
            "Its placeholders did not all get a node in time.",
        ),
        Message(
            "become available",
            r"is pending for the requested resources become available|waiting for cluster resources become available",
            advice.CAPACITY,
            "It fits its queue, and YuniKorn finds no node for it.",
            weight=Weight.SYMPTOM,
        ),
        Message(
            "Preempted by",
            r"Preempted by (?:\S{1,320} from application|Quota change enforcement process)",
            advice.EVICTED,
            "YuniKorn preempted it.",
        ),
    ),
    stages=(
        Stage(
            "Pod",
            (Cause.QUOTA_IN_USE, Cause.QUOTA_TOO_SMALL, Cause.QUEUE_MISSING),
            is_scheduled,
            row_is_scheduled,
            ("Scheduled", "PodBindSuccessful"),
        ),
    ),
)
