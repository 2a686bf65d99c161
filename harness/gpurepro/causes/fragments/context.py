"""Readings that the rest of a ticket changes. `Insufficient nvidia.com/gpu` alone could be any of four causes."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.owners import deployment_of
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.fragments.stages import row_is_well
from gpurepro.causes.fragments.ticket import CONTROLLER, DEVICE_SOFTWARE, Ticket, cite, cite_row, seconds, subject_of
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause
from gpurepro.dump import Row
from gpurepro.model.fields import mapping, quantity, requests

_AMOUNT_OR_NONE = re.compile(r"\d{1,4}|<none>")


@dataclass(frozen=True)
class _Offer:
    """What one node has of a resource."""

    amount: Fraction
    used: Fraction | None
    evidence: str


def refined(ticket: Ticket, reading: Reading) -> Reading:
    other = None
    if reading.cause is Cause.CONTAINER_FAILS and _is_controller(reading.about):
        summary = f"The controller's pod {reading.about.name} keeps failing."
        better = advice.CONTROLLER.reading(summary, *reading.evidence, weight=reading.weight)
        return replace(better, where=reading.about, ask=reading.ask)
    if reading.cause is Cause.NO_CAPACITY:
        devices = [each for each in reading.resources if "/" in each]
        others = (rule(ticket, reading, each) for rule in (_not_advertised, _in_pieces) for each in devices)
        other = next(filter(None, others), None) or ticket.once(surges).get(reading.about.name)
    elif reading.cause is Cause.REJECTED and reading.resources and (ranges := ticket.of_kind("LimitRange")):
        summary = f"Its request of {reading.resources[0]} is above its limit, which a LimitRange sets by default."
        other = advice.LIMITS.reading(summary, cite(ranges[0], "is shown"), is_guess=True)
    elif reading.cause is Cause.QUOTA_IN_USE:
        other = ticket.once(surges).get("")
    if not other:
        return reading
    about = reading.about if reading.about.name else other.about
    return replace(other, about=about, evidence=(*reading.evidence, *other.evidence), weight=Weight.EXPLAINS)


def surges(ticket: Ticket) -> dict[str, Reading]:
    """Each new pod of a Deployment that waits while one of an older template runs. The first is also under no name."""
    pods: dict[Subject, list[tuple[str, Row]]] = defaultdict(list)
    for row in ticket.rows("Pod"):
        if made_by := deployment_of(row.name):
            pods[Subject("Deployment", row["NAMESPACE"], made_by[0])].append((made_by[1], row))
    found: dict[str, Reading] = {}
    for rows in pods.values():
        running = {template: row for template, row in rows if row["STATUS"] == "Running"}
        for template, new in ((t, row) for t, row in rows if row["STATUS"] in ("Pending", "SchedulingGated")):
            old = next((row for each, row in running.items() if each != template), None)
            if old and seconds(old["AGE"]) >= seconds(new["AGE"]):
                evidence = (cite_row(each, "STATUS", "AGE") for each in (old, new))
                reading = advice.ROLLOUT.reading("Its new pod finds no room while its old pod runs.", *evidence)
                found[new.name] = replace(reading, about=subject_of("Pod", new))
                found.setdefault("", found[new.name])
    return found


def _is_controller(subject: Subject) -> bool:
    return subject.kind == "Pod" and bool(CONTROLLER.search(subject.name)) and not DEVICE_SOFTWARE.search(subject.name)


def _not_advertised(ticket: Ticket, reading: Reading, resource: str) -> Reading | None:
    offers = ticket.once(_offers, resource)
    if offers and not any(each.amount for each in offers):
        return advice.NOT_ADVERTISED.reading(f"No node that is shown offers {resource}.", offers[0].evidence)
    if offers:
        return None
    if reading.is_beyond_every_node and ("/mig-" in resource or _request(ticket, reading.about, resource) == 1):
        return advice.NOT_ADVERTISED.reading(f"No node would have {resource} for it even if it were empty.")
    if row := ticket.once(_failing_device_software):
        summary = f"No node has {resource} free, and {row.name}, which is needed to offer any, is not running."
        return advice.NOT_ADVERTISED.reading(summary, cite_row(row, "READY", "STATUS"), is_guess=True)
    return None


def _failing_device_software(ticket: Ticket) -> Row | None:
    return next((row for row in ticket.rows("Pod") if DEVICE_SOFTWARE.search(row.name) and not row_is_well(row)), None)


def _in_pieces(ticket: Ticket, reading: Reading, resource: str) -> Reading | None:
    """Where the nodes' use is not shown, only a request that no empty node could meet is known not to fit."""
    offers, asked = ticket.once(_offers, resource), _request(ticket, reading.about, resource)
    free = [each.amount - (each.used or 0) for each in offers]
    if not offers or not max(free) < asked <= sum(free):
        return None
    summary = f"A pod asks for {asked} {resource}. The nodes have {sum(free)} in all, and at most {max(free)} each."
    is_guess = any(each.used is None for each in offers)
    return advice.FRAGMENTS.reading(summary, *(each.evidence for each in offers[:3]), is_guess=is_guess)


def _offers(ticket: Ticket, resource: str) -> list[_Offer]:
    """From nodes that are described, or else from a table with a column for the resource."""
    offers = []
    for node in ticket.of_kind("Node", ""):
        if amounts := mapping(node.obj, "status", "allocatable") or mapping(node.obj, "status", "capacity"):
            amount, uses = quantity(amounts.get(resource, 0)), mapping(node.obj, "status", "allocated")
            used = quantity(uses.get(resource, 0)) if uses else None
            fact = f"offers {amount} {resource}" + (f", with {used} in use" if used else "")
            offers.append(_Offer(amount, used, cite(node, fact)))
    title = resource.rpartition("/")[2].upper()
    for row in () if offers else ticket.rows("Node"):
        column = next((each for each in (title, f"{title}S", resource.upper()) if each in row.cells), "")
        if _AMOUNT_OR_NONE.fullmatch(row[column]):
            offers.append(_Offer(quantity(row[column]), None, cite_row(row, column)))
    return offers


def _request(ticket: Ticket, about: Subject, resource: str) -> Fraction:
    """Of the pod, or else the one amount that the ticket's templates ask for. Zero if that is not known."""
    if (found := ticket.found(about)) and (own := requests(mapping(found.obj, "spec"))[resource]):
        return Fraction(own, 1000)
    asked = ticket.once(_amounts_asked, resource)
    return next(iter(asked)) if len(asked) == 1 else Fraction(0)


def _amounts_asked(ticket: Ticket, resource: str) -> set[Fraction]:
    """Any kind has its templates in its own place, and a snippet of one is only text."""
    texts = [re.sub(r"['\"{}]", "", str(each.obj.get("spec", ""))) for each in ticket.objects]
    texts += [each.text.replace('"', "").replace("'", "") for each in ticket.dump.text]
    asks = re.compile(rf"\b(?i:limits|requests): \{{?(?:[\w./-]+: \w+,? ){{0,6}}{re.escape(resource)}: (\d{{1,4}})\b")
    return {Fraction(amount) for text in texts for amount in asks.findall(text)} - {Fraction(0)}
