"""What the scheduler says of a pod that it cannot place."""

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.grammar import NAME, Grammar, Message, Parser, Q
from gpurepro.causes.fragments.node_reasons import read_reasons
from gpurepro.causes.fragments.readings import Weight

GRAMMARS: tuple[Grammar, ...] = (
    *(Parser(phrase, read_reasons) for phrase in ("node(s)", "nodes are", "Insufficient", "trigger scale-up")),
    Message(
        "Cannot schedule pods",
        r"Cannot schedule pods: Insufficient",
        advice.CAPACITY,
        "The nodes have too little free.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "no nodes available to schedule pods",
        r"no nodes available to schedule pods",
        advice.CAPACITY,
        "The cluster has no nodes.",
    ),
    Message(
        "unbound",
        r"pod has unbound (?:immediate )?PersistentVolumeClaims",
        advice.VOLUME,
        "One of its PersistentVolumeClaims is not bound.",
    ),
    Message(
        "persistentvolumeclaim",
        rf"(?<!\(NotFound\): )persistentvolumeclaim {Q}(?P<name>{NAME}){Q} (?P<state>not found|is being deleted"
        r"|bound to non-existent persistentvolume)",
        advice.VOLUME,
        "Its PersistentVolumeClaim {name} cannot be used: {state}.",
        "PersistentVolumeClaim",
    ),
    Message(
        "VolumeBinding",
        rf"running PreBind plugin {Q}VolumeBinding{Q}: binding volumes",
        advice.VOLUME,
        "Its volume was not provisioned in time.",
    ),
    Message(
        " class ",
        rf"(?:device|resource) class (?P<name>{NAME}) does not exist",
        advice.CLAIM,
        "It claims devices of the class {name}, which does not exist.",
        "DeviceClass",
    ),
    Message(
        "laim",
        rf"could not find ResourceClaim {Q}{NAME}|resourceclaim(?:template)?\.resource\.k8s\.io {Q}{NAME}{Q} not found"
        r"|: (?:resourceclaim in use|unallocated immediate resourceclaim)|ResourceClaim not created yet"
        r"|waiting for (?:resource driver|dynamic resource controller) to [a-z ]{1,40}claim",
        advice.CLAIM,
        "Its ResourceClaim does not exist, or cannot be allocated to it.",
    ),
    Message(
        "waiting for",
        r"waiting for (?:minCount pods from a gang|pods'?s (?:pod group|workload) \S{1,255}) to appear in scheduling",
        advice.GANG,
        "The scheduler waits for its group, or for the rest of the group's pods.",
    ),
    Message(
        "minCount",
        r"minCount \((?P<count>\d{1,9})\) cannot be satisfied",
        advice.GANG,
        "Its group needs {count} pods at once, and they do not all fit.",
    ),
    # The coscheduling plugin.
    Message(
        "cannot find enough sibling pods",
        r"cannot find enough sibling pods, current pods number: (?P<has>\d{1,9}), minMember of group: (?P<min>\d{1,9})",
        advice.GANG,
        "Its group needs {min} pods, and {has} exist.",
    ),
    Message(
        "PostFilter",
        r"PodGroup \S{1,320} gets rejected due to Pod \S{1,255} is unschedulable|optimistic rejection in PostFilter",
        advice.GANG,
        "Another pod of its group cannot be scheduled.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "reempt",
        rf"Preempted by (?:pod [0-9a-f-]{{36}}|a pod|{NAME}/{NAME}) on node"
        r"|preempting to accommodate a higher priority",
        advice.EVICTED,
        "The scheduler preempted it for a pod of higher priority.",
    ),
)
