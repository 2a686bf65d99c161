"""`couldn't assign flavors to pod set main: REASON, REASON; couldn't assign ...`, with a reason or more a flavor."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gpurepro.addons.kueue.messages import advice
from gpurepro.causes.fragments import Message, Parser, Reading
from gpurepro.causes.fragments.grammar import AMOUNT, KEY, NAME, Q

_FLAVOR = rf"(?P<name>{NAME})"
_IN_FLAVOR = rf"(?P<resource>{KEY}) in flavor {_FLAVOR}"
_EXCEEDS = rf"(?:request|previously considered)[^;,]{{0,200}}? > maximum capacity \((?:{AMOUNT} > )?+"
_TOPOLOGY = rf"topology {Q}(?P<topology>{NAME}){Q}"
_KIND = "ResourceFlavor"

# Before 0.9.1, the words for a cohort do not tell a request that can never fit from one that must wait.
_MAY_BE_TOO_SMALL = replace(
    advice.IN_USE, unsettled="whether it would fit if nothing else ran, and who holds the quota"
)
# Nearest to fitting first.
_REASONS = (
    Message(
        "",
        rf"insufficient unused quota for {_IN_FLAVOR}(?:, {AMOUNT} more needed)?",
        advice.IN_USE,
        "Others hold the quota of {resource} in the flavor {name}.",
        _KIND,
    ),
    Message(
        "",
        rf"(?:insufficient unused quota in cohort|borrowing limit) for {_IN_FLAVOR}",
        _MAY_BE_TOO_SMALL,
        "It cannot borrow enough {resource} of the flavor {name} from its cohort.",
        _KIND,
        is_guess=True,
    ),
    Message(
        "",
        rf"{_TOPOLOGY} allows to fit only (?P<fit>\d{{1,9}}) out of (?P<all>\d{{1,9}}) (?P<unit>pod|slice)",
        advice.TOPOLOGY,
        "No domain of the topology {topology} has room for more than {fit} of its {all} {unit}s.",
    ),
    Message(
        "",
        rf"{_TOPOLOGY} doesn'?t allow to fit",
        advice.TOPOLOGY,
        "No domain of the topology {topology} has room for it.",
    ),
    Message(
        "",
        rf"no (?:topology domains at level|requested topology level(?: for slices)?): (?P<level>{KEY})",
        replace(
            advice.TOPOLOGY, fix="Label the flavor's nodes with every level of the Topology, and name one of those."
        ),
        "The topology has no ready node at the level {level}.",
    ),
    Message(
        "",
        rf"insufficient quota for {_IN_FLAVOR}, {_EXCEEDS}(?!0\))(?P<most>{AMOUNT})\)",
        advice.TOO_SMALL,
        "It asks for more {resource} than the {most} that it could ever have of the flavor {name}.",
        _KIND,
    ),
    Message(
        "",
        rf"insufficient quota for {_IN_FLAVOR}(?![\w.-]*, {_EXCEEDS})",
        advice.TOO_SMALL,
        "It asks for more {resource} than the quota of the flavor {name}.",
        _KIND,
    ),
    Message(
        "",
        rf"untolerated taint &?(?:Taint)?\{{? ?(?:Key:)?(?P<key>{KEY})[^;]{{0,400}}? in flavor {_FLAVOR}",
        advice.MISMATCH,
        "It does not tolerate the taint {key} of the flavor {name}.",
        _KIND,
    ),
    Message(
        "",
        rf"flavor {_FLAVOR} doesn'?t match (?:with )?node affinity",
        advice.MISMATCH,
        "Its node selector or affinity rules out the flavor {name}.",
        _KIND,
    ),
    Message(
        "",
        rf"Flavor {Q}{_FLAVOR}{Q} (?:does not support|supports only) TopologyAwareScheduling",
        replace(advice.MISMATCH, fix="Give the flavor a topologyName, or make the pods' topology annotation agree."),
        "It and the flavor {name} disagree on whether it is placed by topology.",
        _KIND,
    ),
    Message(
        "",
        rf"Flavor {Q}{_FLAVOR}{Q} does not contain the requested level",
        replace(advice.TOPOLOGY, fix="Name one of the Topology's levels in the pods' annotation."),
        "The topology of the flavor {name} lacks the level that it asks for.",
        _KIND,
    ),
    # A flavor with none of the resource is not the one that it was meant for.
    Message(
        "",
        rf"insufficient quota for {_IN_FLAVOR}, {_EXCEEDS}0\)",
        advice.TOO_SMALL,
        "The flavor {name} has no quota of {resource} at all.",
        _KIND,
    ),
    Message(
        "",
        rf"(?<=[:,] )flavor {_FLAVOR} not found",
        advice.INACTIVE,
        "Its queue names the flavor {name}, which does not exist.",
        _KIND,
    ),
    Message(
        "",
        rf"resource (?P<resource>{KEY}) unavailable in ClusterQueue",
        advice.NOT_COVERED,
        "It asks for {resource}, which its ClusterQueue does not list.",
    ),
)
_POD_SET = re.compile(r"couldn'?t assign flavors to pod set")


@dataclass(frozen=True)
class _Reason:
    distance: int
    reading: Reading


def read_assignment(text: str) -> Iterator[Reading]:
    """Every pod set needs a flavor, so the one that is furthest from having one decides."""
    pod_sets = filter(None, map(_nearest_flavor, _POD_SET.split(text)))
    if worst := max(pod_sets, key=lambda each: each.distance, default=None):
        yield worst.reading


def _nearest_flavor(text: str) -> _Reason | None:
    """Any one flavor would do, and each is as far off as its worst reason."""
    by_flavor: dict[object, list[_Reason]] = defaultdict(list)
    for distance, message in enumerate(_REASONS):
        for reading in message.read(text):
            by_flavor[reading.where or distance].append(_Reason(distance, reading))
    worst = (max(reasons, key=lambda each: each.distance) for reasons in by_flavor.values())
    return min(worst, key=lambda each: each.distance, default=None)


GRAMMARS = tuple(Parser(phrase, read_assignment) for phrase in ("lavor", "opology", "unavailable in ClusterQueue"))
