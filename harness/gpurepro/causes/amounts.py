"""What pods ask for. Amounts are whole thousandths, so that `500m` and `8Gi` add up exactly."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType

from gpurepro.model.fields import items, mapping, quantity
from gpurepro.objects import Obj

Amounts = Mapping[str, int]

NOTHING: Amounts = MappingProxyType({})
ONE = 1000
PODS = "pods"
_BINARY_UNITS = (("Ti", 1 << 40), ("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10))


def amount(value: object) -> int:
    return _amount(str(value))


@lru_cache(maxsize=4096)
def _amount(text: str) -> int:
    exact = quantity(text)
    return max(0, -(-exact.numerator * ONE // exact.denominator))


def amounts(value: object, *path: str | int) -> dict[str, int]:
    return {str(name): amount(each) for name, each in mapping(value, *path).items()}


def container_requests(container: Obj) -> dict[str, int]:
    """A limit stands for a request that is left out."""
    return amounts(container, "resources", "limits") | amounts(container, "resources", "requests")


def pod_requests(spec: Obj) -> Counter[str]:
    """As the scheduler counts them: with sidecars, the largest init container, pod-level requests and overhead."""
    total = _pod_total(spec, "requests")
    total.update(amounts(spec, "overhead"))
    return +total


def pod_limits(spec: Obj) -> Counter[str]:
    return +_pod_total(spec, "limits")


def _pod_total(spec: Obj, field: str) -> Counter[str]:
    def of(container: Obj) -> Counter[str]:
        return Counter(container_requests(container) if field == "requests" else amounts(container, "resources", field))

    running: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in items(spec, "initContainers"):
        if container.get("restartPolicy") == "Always":
            running += of(container)
        else:
            peak |= running + of(container)
    for container in items(spec, "containers"):
        running += of(container)
    return Counter({**(running | peak), **amounts(spec, "resources", field)})


def times(each: Amounts, count: int) -> Counter[str]:
    return Counter({name: value * count for name, value in each.items()})


def is_device(resource: str) -> bool:
    """An extended resource, such as `nvidia.com/gpu`."""
    return "/" in resource and not resource.partition("/")[0].endswith("kubernetes.io")


def devices_first(resource: str) -> tuple[bool, bool, str]:
    return not is_device(resource), resource == PODS, resource


def spelled(resource: str, value: int) -> str:
    """As a quantity that Kubernetes reads back as the same amount."""
    if value % ONE:
        return f"{value}m"
    whole = value // ONE
    if whole and _is_bytes(resource):
        return next((f"{whole // size}{unit}" for unit, size in _BINARY_UNITS if not whole % size), str(whole))
    return str(whole)


def shown(resource: str, value: int) -> str:
    """For a person: bytes are rounded."""
    whole = value // ONE
    if _is_bytes(resource):
        for unit, size in _BINARY_UNITS:
            if whole >= size:
                return f"{whole / size:.2f}".rstrip("0").rstrip(".") + unit
    return f"{value / ONE:.3f}".rstrip("0").rstrip(".")


def named(resource: str, value: int) -> str:
    """`4 nvidia.com/gpu`."""
    return f"{shown(resource, value)} {resource}"


def _is_bytes(resource: str) -> bool:
    return not is_device(resource) and any(part in resource for part in ("memory", "storage", "hugepages-"))
