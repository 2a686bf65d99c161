"""The devices that workloads claim through DRA, for derived nodes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import ValidationError

from gpurepro.backends.devices import gpus_as_devices
from gpurepro.model import Graph
from gpurepro.model.fields import items, mapping, number, quantity, word
from gpurepro.model.kinds import DEVICE_CLASS, RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE
from gpurepro.objects import Obj, name_of, namespace_of
from gpurepro.stack.devices import NVIDIA_DRIVER, Devices
from gpurepro.stack.gpus import gpu_models

_NVIDIA_TYPES = {NVIDIA_DRIVER: "gpu", "mig.nvidia.com": "mig"}
_TEXT = r"""["']([^"']*)["']"""
_FIELD = rf"\[\s*{_TEXT}\s*\](?:\.(\w+)|\[\s*{_TEXT}\s*\])"
_DRIVER = re.compile(rf"device\.driver\s*==\s*{_TEXT}")
_EQUALS = re.compile(rf"device\.attributes{_FIELD}\s*==\s*(?:{_TEXT}|(-?\d+)|(true|false))")
_AT_LEAST = re.compile(rf"device\.capacity{_FIELD}\.(?:compareTo|isGreaterThan)\(quantity\({_TEXT}\)\)(?!\s*<)")


def claim_specs(objects: Sequence[Obj]) -> Iterator[Obj]:
    """Of the claims and templates among them."""
    for obj in objects:
        if obj["kind"] in (RESOURCE_CLAIM.kind, RESOURCE_CLAIM_TEMPLATE.kind):
            yield mapping(obj, "spec", "spec") or mapping(obj, "spec")


def requests_in(claim_spec: Obj) -> list[Obj]:
    """At any API version. Of alternatives, all."""
    return [
        each
        for request in items(claim_spec, "devices", "requests")
        for each in items(request, "firstAvailable") or [mapping(request, "exactly") or request]
    ]


def devices_for(pod_spec: Obj, namespace: str, manifests: Graph) -> list[Devices]:
    """What would serve one such pod."""
    named = [
        (kind.kind, word(entry, key))
        for entry in items(pod_spec, "resourceClaims")
        for kind, key in ((RESOURCE_CLAIM, "resourceClaimName"), (RESOURCE_CLAIM_TEMPLATE, "resourceClaimTemplateName"))
    ]
    held = [*manifests.of_kind(RESOURCE_CLAIM), *manifests.of_kind(RESOURCE_CLAIM_TEMPLATE)] if named else []
    here = {(each["kind"], name_of(each)): each for each in held if (namespace_of(each) or "default") == namespace}
    claims = claim_specs([here[key] for key in named if key in here])
    return [group for claim in claims for request in requests_in(claim) for group in _serving(request, manifests)]


def driver_and_type(class_name: str) -> tuple[str, str]:
    """Of a class that the manifests do not hold."""
    return (NVIDIA_DRIVER, _NVIDIA_TYPES[class_name]) if class_name in _NVIDIA_TYPES else (class_name, "")


def _serving(request: Obj, manifests: Graph) -> Iterator[Devices]:
    """CEL is not evaluated. Equalities and least capacities are met, and for the rest there is each model of GPU."""
    class_name = word(request, "deviceClassName")
    own_class = manifests.find(DEVICE_CLASS, class_name)
    selectors = [*items(own_class, "spec", "selectors"), *items(request, "selectors")]
    cel = " && ".join(word(each, "cel", "expression") for each in selectors)
    driver, device_type = driver_and_type(class_name)
    driver = match[1] if (match := _DRIVER.search(cel)) else driver
    attributes: Obj = {"type": device_type} if device_type else {}
    for domain, field, key, text, whole, switch in _EQUALS.findall(cel):
        value = {"int": int(whole)} if whole else {"bool": switch == "true"} if switch else text
        attributes[_qualified(domain, field or key, driver)] = value
    capacity = {
        _qualified(domain, field or key, driver): str(2 * int(quantity(amount)))
        for domain, field, key, amount in _AT_LEAST.findall(cel)
    }
    is_open = bool(re.search(r"device\.", _AT_LEAST.sub("", _EQUALS.sub("", _DRIVER.sub("", cel)))))
    models = list(gpu_models())[: None if is_open else 1] if driver == NVIDIA_DRIVER else []
    for usual in [gpus_as_devices(model, 1).model_dump(by_alias=True, exclude_none=True) for model in models] or [{}]:
        with suppress(ValidationError):  # the API server will refuse that claim too, and say why
            yield Devices.model_validate(
                {
                    "driver": driver,
                    "count": max(1, number(request, "count", default=1)),
                    "attributes": mapping(usual, "attributes") | attributes,
                    "capacity": mapping(usual, "capacity") | capacity,
                }
            )


def _qualified(domain: str, name: str, driver: str) -> str:
    return name if domain == driver else f"{domain}/{name}"
