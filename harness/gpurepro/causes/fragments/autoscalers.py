"""Why Karpenter or a cloud's autoscaler launches no node for a pod."""

from dataclasses import replace

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.grammar import KEY, NAME, Message, Q
from gpurepro.causes.fragments.readings import Weight

_CLOUD = replace(advice.CAPACITY, fix="Allow other zones or machine types, or raise the cloud's quota.")

# Karpenter gives a reason for each pool, and tries taints, then labels, then room. The furthest pool is the one meant.
GRAMMARS = (
    Message(
        "was requested but not registered",
        rf"Resource {Q}(?P<resource>{KEY}){Q} was requested but not registered",
        advice.NOT_ADVERTISED,
        "The node that was launched for it does not offer {resource}.",
    ),
    Message(
        "instance type",
        r"no instance type (?:satisfied resources|has enough resources|which had enough resources)"
        r"|all available instance types exceed limits for",
        advice.CAPACITY,
        "No node that Karpenter may launch has room for it.",
    ),
    *(
        Message(phrase, pattern, _CLOUD, "The cloud will not give it a new node.")
        for phrase, pattern in (
            ("GCE ", r"associated with this pod failed: GCE (?:out of resources|quota exceeded)"),
            ("apacity", r"InsufficientInstanceCapacity: |creating instance, insufficient capacity"),
        )
    ),
    Message(
        "incompatible requirements",
        rf"incompatible requirements, (?:label {Q}|key )(?P<key>{KEY}){Q}(?: does not have known values|,)",
        advice.SELECTOR,
        "None of the pools that it may use gives its nodes the label {key} as it is selected.",
    ),
    Message(
        "did not tolerate",
        rf"did not tolerate (?:taint \(taint=)?(?P<key>{KEY})(?:=[\w.-]{{0,63}})?:No(?:Schedule|Execute)",
        advice.TAINT,
        "A pool that could grow has the taint {key}, which it does not tolerate.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "prevents pod evictions",
        rf"(?:pdb|PDB|Pdb) (?:{Q}{NAME}/(?P<name>{NAME}){Q} )?prevents pod evictions",
        advice.BUDGET,
        "The PodDisruptionBudget {name} keeps Karpenter from draining its node.",
        "PodDisruptionBudget",
        Weight.SYMPTOM,
    ),
)
