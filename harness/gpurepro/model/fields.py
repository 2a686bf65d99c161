"""Reading customers' objects, whose fields may be missing or of any shape."""

import re
from collections import Counter
from datetime import UTC, datetime
from decimal import ROUND_UP, Decimal
from fractions import Fraction
from functools import lru_cache

from gpurepro.objects import Obj, dig

# Kubernetes caps a quantity here, and `1e999999999` would take minutes to turn into a whole number.
_LARGEST_QUANTITY = 2**63
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,18})(?:\.0+)?")
_NANO = Decimal("1e-9")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}


def word(value: object, *path: str | int) -> str:
    found = dig(value, *path, default="")
    return found if type(found) is str else "" if isinstance(found, dict | list) else str(found)


def strings(value: object, *path: str | int) -> tuple[str, ...]:
    found = dig(value, *path)
    return tuple(map(str, found)) if isinstance(found, list) else ()


def mapping(value: object, *path: str | int) -> Obj:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def items(value: object, *path: str | int) -> list[Obj]:
    found = dig(value, *path)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def number(value: object, *path: str | int, default: int = 0) -> int:
    whole = _WHOLE_NUMBER.fullmatch(str(dig(value, *path)))
    return int(whole[1]) if whole else default


def quantity(value: object) -> Fraction:
    """Zero for what is none."""
    return _quantity(str(value))


@lru_cache(maxsize=4096)
def _quantity(text: str) -> Fraction:
    from kubernetes.utils import parse_quantity

    try:
        amount = parse_quantity(text)
        return Fraction(amount.quantize(_NANO, ROUND_UP)) if abs(amount) <= _LARGEST_QUANTITY else Fraction(0)
    except (ValueError, ArithmeticError):
        return Fraction(0)


def requests(pod_spec: object, containers: str = "containers") -> Counter[str]:
    """In thousandths. A limit stands for a request that is left out."""
    total: Counter[str] = Counter()
    for container in items(pod_spec, containers):
        amounts = mapping(container, "resources", "limits") | mapping(container, "resources", "requests")
        total.update({str(name): int(quantity(amount) * 1000) for name, amount in amounts.items()})
    return +total


def moment(text: str) -> float | None:
    """Seconds that grow with time, from a timestamp or from an age such as `6m12s`."""
    if re.fullmatch(r"(?:[0-9]{1,5}[smhdy]){1,3}", text):
        return -sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\w)", text))
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def is_before(first: str, second: str) -> bool:
    earlier, later = moment(first), moment(second)
    return earlier is not None and later is not None and (earlier > 0) == (later > 0) and earlier < later
