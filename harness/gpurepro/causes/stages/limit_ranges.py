"""A namespace's LimitRanges, as the API server applies them to a new pod."""

from collections.abc import Iterator
from typing import NamedTuple

from gpurepro.causes.amounts import ONE, amounts, container_requests, named, pod_limits, pod_requests, shown, spelled
from gpurepro.causes.edits import containers_of, set_field
from gpurepro.causes.family import Family
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import LIMIT_RANGE
from gpurepro.objects import Obj, name_of


class _Breach(NamedTuple):
    field: str
    resource: str
    asked: str
    allowed: str
    enough: int
    """The value of the field that would let it through. Zero if none would."""


def with_defaults(family: Family, spec: Obj) -> Obj:
    """The spec, with the requests and limits that its namespace fills in."""
    limits: Obj = {}
    requests: Obj = {}
    for _, _, rule in _rules(family, "Container"):
        # The API server fills a rule in like this, but a manifest has not been through it.
        default = mapping(rule, "max") | mapping(rule, "default")
        limits, requests = default | limits, mapping(rule, "min") | default | mapping(rule, "defaultRequest") | requests
    if not limits and not requests:
        return spec

    def filled(container: Obj) -> Obj:
        own = mapping(container, "resources", "limits")
        asked = requests | own | mapping(container, "resources", "requests")
        return container | {"resources": {"limits": limits | own, "requests": asked}}

    return spec | {key: list(map(filled, items(spec, key))) for key in ("initContainers", "containers")}


def breached(family: Family, holder: Obj, template_spec: Obj) -> Iterator[Explanation]:
    if not family.snapshot.within(family.subject.namespace, LIMIT_RANGE):
        return
    spec = with_defaults(family, template_spec)
    sizes = [
        ("Container", f"container {word(each, 'name')}", container_requests(each), amounts(each, "resources", "limits"))
        for each in containers_of(spec)
    ]
    for scope, who, requests, limits in [*sizes, ("Pod", "pod", pod_requests(spec), pod_limits(spec))]:
        for limit_range, index, rule in _rules(family, scope):
            for breach in _breaches(rule, dict(requests), dict(limits)):
                path = ("spec", "limits", index, breach.field, breach.resource)
                value = spelled(breach.resource, breach.enough)
                loosen = Fix(
                    f"set {breach.field} {breach.resource} of LimitRange {name_of(limit_range)} to {value}",
                    (set_field(limit_range, path, value),),
                )
                yield family.explain(
                    Cause.LIMIT_RANGE,
                    Confidence.CERTAIN,
                    f"The LimitRange {name_of(limit_range)} refuses its pods.",
                    facts=[("it asks", f"{breach.asked}, for the {who}"), ("allowed", breach.allowed)],
                    evidence=[
                        family.snapshot.cite(holder, f"asks for {breach.asked}"),
                        family.snapshot.cite(limit_range, f"allows {breach.allowed}"),
                    ],
                    fixes=[loosen if breach.enough else None, Fix(f"keep the {who} to {breach.allowed}")],
                    where=Subject.of(limit_range),
                )


def _rules(family: Family, scope: str) -> Iterator[tuple[Obj, int, Obj]]:
    for limit_range in family.snapshot.within(family.subject.namespace, LIMIT_RANGE):
        for index, rule in enumerate(items(limit_range, "spec", "limits")):
            if word(rule, "type") == scope:
                yield limit_range, index, rule


def _breaches(rule: Obj, requests: dict[str, int], limits: dict[str, int]) -> Iterator[_Breach]:
    for name, most in amounts(rule, "max").items():
        asked = max(requests.get(name, 0), limits.get(name, 0))
        if asked > most:
            yield _Breach("max", name, named(name, asked), f"at most {named(name, most)}", asked)
        elif name not in limits and word(rule, "type") == "Pod":
            yield _Breach("max", name, f"{name} with no limit", f"a limit of at most {named(name, most)}", 0)
    for name, least in amounts(rule, "min").items():
        if (asked := requests.get(name, 0)) < least:
            yield _Breach("min", name, named(name, asked), f"at least {named(name, least)}", asked)
    for name, ratio in amounts(rule, "maxLimitRequestRatio").items():
        request, limit = requests.get(name, 0), limits.get(name, 0)
        if not request or not limit or limit * ONE > request * ratio:
            sizes = f"{named(name, request)} with a limit of {shown(name, limit)}"
            allowed = f"a limit of at most {shown('', ratio)} times the request"
            yield _Breach("maxLimitRequestRatio", name, sizes, allowed, request and -(-limit // request) * ONE)
    for name, default in amounts(rule, "default").items():
        if limits.get(name) == default < requests.get(name, 0):
            asked_for = f"{named(name, requests[name])} with no limit"
            yield _Breach("default", name, asked_for, f"the default limit of {named(name, default)}", requests[name])
