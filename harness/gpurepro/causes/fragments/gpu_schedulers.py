"""What KAI and HAMi say outside a list of nodes' reasons. Neither is a component, and tickets hold both."""

from dataclasses import replace

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.grammar import KEY, NAME, Advice, Message
from gpurepro.causes.fragments.readings import Weight
from gpurepro.causes.words import Cause

_QUEUES = "kubectl get queues.scheduling.run.ai -o yaml"

GRAMMARS = (
    Message(
        "does not exist",
        rf"Queue '(?P<name>{NAME})' does not exist",
        Advice(Cause.QUEUE_MISSING, "Create the Queue, or name one that exists.", "which queues exist", _QUEUES),
        "Its Queue {name} does not exist.",
        "Queue",
    ),
    Message(
        "quota",
        r"Non-preemptible workload is over quota|quota has reached the allowable limit of",
        Advice(
            Cause.QUOTA_IN_USE,
            "End other work in the queue, raise its quota, or make the workload preemptible.",
            "who holds the quota, and whether it would fit in an empty queue",
            _QUEUES,
        ),
        "Its queue has too little quota left for it.",
        is_guess=True,
    ),
    Message(
        "node-pool has",
        rf"No node in the \S{{1,63}} node-pool has (?P<resource>{KEY}) resources",
        advice.NOT_ADVERTISED,
        "No node of its pool offers {resource}.",
    ),
    Message(
        "scheduling",
        r"Resources were found for \d{1,9} pods [\w -]{1,200} for gang scheduling|Job is not ready for scheduling\.",
        replace(advice.GANG, ask="kubectl get podgroups.scheduling.run.ai,pods,nodes -A -o yaml"),
        "Too few of its group's pods exist, or fit, for the group to start.",
    ),
    Message(
        "was preempted",
        r"Pod \S{1,320} was preempted (?:by (?:higher priority )?workload|and rescheduled)",
        advice.EVICTED,
        "The scheduler preempted it for another workload.",
    ),
    Message(
        "node",
        r"[nN]o nodes with enough resources were found|no available node, (?:\d{1,6} nodes do|all node scores do) not",
        advice.CAPACITY,
        "The scheduler finds no node with room for it.",
        weight=Weight.SYMPTOM,
    ),
)
