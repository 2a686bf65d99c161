"""ResourceClaims that cannot be allocated."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gpurepro.causes.blockers import ranked
from gpurepro.causes.edits import set_field
from gpurepro.causes.family import Family, families
from gpurepro.causes.nodes.sets import NodeSet
from gpurepro.causes.records import Explanation, Fix, Patch, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.stages.placement import Placement
from gpurepro.causes.wording import absent, counted, listed, listing
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model import Kind
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import DEVICE_CLASS, POD, RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE, RESOURCE_SLICE
from gpurepro.objects import Obj, dig, name_of, namespace_of

_ASK = listing(RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE, RESOURCE_SLICE, DEVICE_CLASS)
_DRIVER = re.compile(r"""device\.driver\s*==\s*["']([\w.-]{1,63})["']""")


class _Supply(NamedTuple):
    total: Counter[str]
    """By node. Devices that any node can use are under the empty name."""
    free: Counter[str]
    holders: tuple[tuple[Subject, int], ...]


def unusable_claims(family: Family, pod: Obj) -> Iterator[Explanation]:
    """A claim, a template or a class that is not there."""
    for entry, claim in _claims(family, pod):
        if claim:
            for request in _requests(claim):
                yield from _lacking(family, claim, DEVICE_CLASS, word(request, "deviceClassName"))
        elif name := word(entry, "resourceClaimName"):
            yield from _lacking(family, pod, RESOURCE_CLAIM, name)
        elif not items(pod, "status", "resourceClaimStatuses"):
            yield from _lacking(family, pod, RESOURCE_CLAIM_TEMPLATE, word(entry, "resourceClaimTemplateName"))


def unallocated(placement: Placement, nodes: NodeSet) -> Explanation | None:
    """These nodes suit the pod in all else. Selectors are CEL, of which only a class's driver is read."""
    family, snapshot = placement.family, placement.family.snapshot
    claim = next((claim for _, claim in _claims(family, placement.pod) if claim and _requests(claim)), None)
    if not claim:
        return None
    class_name = word(_requests(claim), 0, "deviceClassName")
    count = sum(
        number(each, "count", default=1) for each in _requests(claim) if each.get("deviceClassName") == class_name
    )
    selectors = items(snapshot.graph.find(DEVICE_CLASS, class_name), "spec", "selectors")
    driver = _DRIVER.search(" ".join(word(each, "cel", "expression") for each in selectors))
    supply = snapshot.once(_supply, driver[1] if driver else "")
    index = placement.fleet.index
    usable = [name for name in supply.total if not name or (name in index and nodes >> index[name] & 1)]
    most = max((supply.free[name] for name in usable), default=0)
    is_short = most < count
    total, free = sum(supply.total[name] for name in usable), sum(supply.free[name] for name in usable)
    if not total:
        fix = "install or repair the DRA driver, which publishes no device for those nodes"
    else:
        fix = "free some devices, ask for fewer, or add a node" if is_short else "loosen the claim's selectors"
    return family.explain(
        Cause.DEVICE_CLAIM,
        min(snapshot.absence(RESOURCE_SLICE), placement.by_nodes) if is_short else Confidence.POSSIBLE,
        "No node that suits it has enough free devices for its claim."
        if is_short
        else "Its claim is not allocated. Devices are free, so its selectors or constraints match too few of them.",
        facts=[
            ("it needs", f"{counted(count, 'device')} of the class {class_name} on one node{placement.with_labels}"),
            ("there are", f"{free} free of {total}, and at most {most} on one node"),
            ("held by", listed(f"{subject} ({held})" for subject, held in supply.holders) if is_short else ""),
        ],
        blockers=tuple(subject for subject, _ in supply.holders) if is_short and total else (),
        evidence=[snapshot.cite(claim, "is not allocated")],
        fixes=[*(_asking_for(most, placement) if is_short and most else ()), Fix(fix)],
        ask=_ASK,
        where=Subject(DEVICE_CLASS.kind, "", class_name),
    )


def _asking_for(count: int, placement: Placement) -> Iterator[Fix]:
    """Where one request of one template is all that it claims. Neither a template nor a claim can be edited."""
    family, entries = placement.family, items(placement.pod, "spec", "resourceClaims")
    name = word(entries, 0, "resourceClaimTemplateName")
    template = family.snapshot.graph.find(RESOURCE_CLAIM_TEMPLATE, name, family.subject.namespace)
    requests = ("spec", "spec", "devices", "requests")
    if template and family.head and len(entries) == len(items(template, *requests)) == 1:
        paths = ((*requests, 0, "exactly", "count"), (*requests, 0, "count"))
        if path := next((each for each in paths if number(template, *each)), None):
            again = Patch(word(family.head, "apiVersion"), Subject.of(family.head), [], resubmit=True)
            text = f"ask for {counted(count, 'device')} in the ResourceClaimTemplate {name}, and submit it again"
            yield Fix(text, (set_field(template, path, count, resubmit=True), again))


def _claims(family: Family, pod: Obj) -> Iterator[tuple[Obj, Obj | None]]:
    made = {
        word(each, "name"): word(each, "resourceClaimName") for each in items(pod, "status", "resourceClaimStatuses")
    }
    for entry in items(pod, "spec", "resourceClaims"):
        name = word(entry, "resourceClaimName") or made.get(word(entry, "name"), "")
        yield entry, family.snapshot.graph.find(RESOURCE_CLAIM, name, family.subject.namespace)


def _requests(claim: Obj) -> list[Obj]:
    """None, once it is allocated. Of alternatives, the last is the least that it would take."""
    if dig(claim, "status", "allocation"):
        return []
    requests = items(claim, "spec", "devices", "requests")
    return [mapping(each, "exactly") or mapping(each, "firstAvailable", -1) or each for each in requests]


def _lacking(family: Family, holder: Obj, kind: Kind, name: str) -> Iterator[Explanation]:
    namespace = family.subject.namespace if kind.namespaced else ""
    if name and not family.snapshot.graph.find(kind, name, namespace):
        confidence = family.snapshot.absence(kind)
        yield family.explain(
            Cause.DEVICE_CLAIM,
            confidence,
            f"It asks for devices through the {kind.kind} {name}, which {absent(confidence)}.",
            facts=[("there are", listed(sorted(map(name_of, family.snapshot.within(namespace, kind)))))],
            evidence=[family.snapshot.cite(holder, f"names the {kind.kind} {name}")],
            fixes=[Fix(f"create the {kind.kind} {name}, or name one that exists")],
            ask=_ASK,
            where=Subject(kind.kind, namespace, name),
            missing=name,
        )


def _supply(snapshot: Snapshot, driver: str) -> _Supply:
    """Of every driver, if none is named."""
    taken = set()
    held: Counter[Subject] = Counter()
    for claim in snapshot.graph.of_kind(RESOURCE_CLAIM):
        results = items(claim, "status", "allocation", "devices", "results")
        devices = {(word(each, "driver"), word(each, "pool"), word(each, "device")) for each in results}
        taken |= devices
        user = snapshot.graph.find(POD, word(claim, "status", "reservedFor", 0, "name"), namespace_of(claim))
        subject = families(snapshot).of(user).subject if user else Subject.of(claim)
        held[subject] += sum(driver in ("", each[0]) for each in devices)
    supply = _Supply(Counter(), Counter(), ranked(held))
    for each in snapshot.graph.of_kind(RESOURCE_SLICE):
        node, its_driver, pool = (
            word(each, "spec", "nodeName"),
            word(each, "spec", "driver"),
            word(each, "spec", "pool", "name"),
        )
        for device in items(each, "spec", "devices") if driver in ("", its_driver) else ():
            supply.total[node] += 1
            supply.free[node] += (its_driver, pool, word(device, "name")) not in taken
    return supply
