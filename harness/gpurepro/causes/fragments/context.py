"""Readings that the rest of a ticket changes. `Insufficient nvidia.com/gpu` alone could be any of four causes."""

from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.owners import deployment_of
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.fragments.stages import row_is_well
from gpurepro.causes.fragments.ticket import CONTROLLER, DEVICE_SOFTWARE, Ticket, cite, cite_row, seconds
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause
from gpurepro.dump import Found, Row
from gpurepro.model.fields import mapping, quantity, requests


def refined(ticket: Ticket, reading: Reading) -> Reading:
    if reading.cause is Cause.CONTAINER_FAILS and _is_controller(reading.about):
        summary = f"The controller's pod {reading.about.name} keeps failing."
        better = advice.CONTROLLER.reading(summary, *reading.evidence, weight=reading.weight)
        return replace(better, where=reading.about, ask=reading.ask)
    if reading.cause is not Cause.NO_CAPACITY or not reading.resources:
        return reading
    for rule in (_not_advertised, _surge, _in_pieces):
        if other := rule(ticket, reading):
            evidence = (*reading.evidence, *other.evidence)
            about = other.about if other.about.name else reading.about
            return replace(other, about=about, evidence=evidence, weight=Weight.EXPLAINS, resources=reading.resources)
    return reading


def _is_controller(subject: Subject) -> bool:
    return subject.kind == "Pod" and bool(CONTROLLER.search(subject.name)) and not DEVICE_SOFTWARE.search(subject.name)


def _offers(ticket: Ticket, resource: str) -> list[tuple[Found, Fraction]]:
    shown = (
        (e, mapping(e.obj, "status", "allocatable") or mapping(e.obj, "status", "capacity")) for e in _nodes(ticket)
    )
    return [(node, quantity(amounts.get(resource, 0))) for node, amounts in shown if amounts]


def _nodes(ticket: Ticket) -> list[Found]:
    return ticket.of_kind("Node", "")


def _not_advertised(ticket: Ticket, reading: Reading) -> Reading | None:
    for resource in (each for each in reading.resources if "/" in each):
        offers = _offers(ticket, resource)
        if offers and not any(amount for _, amount in offers):
            evidence = cite(offers[0][0], f"offers no {resource}")
            return advice.NOT_ADVERTISED.reading(f"No node that is shown offers {resource}.", evidence)
        failing = (row for row in ticket.rows("Pod") if DEVICE_SOFTWARE.search(row.name) and not row_is_well(row))
        if not offers and (row := next(failing, None)):
            summary = f"No node has {resource} free, and {row.name}, which it needs to offer any, is not running."
            return advice.NOT_ADVERTISED.reading(summary, cite_row(row, "READY", "STATUS"), is_guess=True)
    return None


def _surge(ticket: Ticket, reading: Reading) -> Reading | None:
    """A Deployment's new pod waits while an older one, of another template, runs."""
    pods: dict[Subject, list[tuple[str, Row]]] = defaultdict(list)
    for row in ticket.rows("Pod"):
        if made_by := deployment_of(row.name):
            pods[Subject("Deployment", row["NAMESPACE"], made_by[0])].append((made_by[1], row))
    for deployment, rows in pods.items():
        waiting = ((t, row) for t, row in rows if row["STATUS"] == "Pending" and reading.about.name in ("", row.name))
        template, new = next(waiting, ("", None))
        old = next((row for each, row in rows if each != template and row["STATUS"] == "Running"), None)
        if new and old and seconds(old["AGE"]) >= seconds(new["AGE"]):
            summary = f"Its new pod finds too little {' or '.join(reading.resources)} free while its old pod runs."
            evidence = (cite_row(each, "STATUS", "AGE") for each in (old, new))
            return replace(advice.ROLLOUT.reading(summary, *evidence), about=deployment)
    return None


def _in_pieces(ticket: Ticket, reading: Reading) -> Reading | None:
    asked = _request(ticket, reading.about)
    for resource in reading.resources:
        offers = _offers(ticket, resource)
        amounts = [amount * 1000 for _, amount in offers]
        if "/" in resource and offers and max(amounts) < asked[resource] <= sum(amounts):
            summary = f"A pod asks for {asked[resource] // 1000} {resource}. The nodes have that many, but no one has."
            return advice.FRAGMENTS.reading(summary, *(cite(e, f"offers {amount}") for e, amount in offers[:3]))
    return None


def _request(ticket: Ticket, about: Subject) -> Counter[str]:
    """Of the pod, or else of the one pod or template that is shown."""
    shown = [found] if (found := ticket.found(about)) else ticket.objects
    specs = (mapping(each.obj, "spec", "template", "spec") or mapping(each.obj, "spec") for each in shown)
    asked = list(filter(None, map(requests, specs)))
    return asked[0] if len(asked) == 1 else Counter()
