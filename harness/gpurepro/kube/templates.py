"""Finding pod specs in objects of any kind, also one that no component knows."""

from collections.abc import Iterator
from typing import Any

from gpurepro.objects import Obj


def pod_specs(value: Any) -> Iterator[Obj]:
    """Every pod spec inside an object, wherever its kind keeps them."""
    if isinstance(value, dict):
        if isinstance(value.get("containers"), list):
            yield value
        else:
            for inner in value.values():
                yield from pod_specs(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from pod_specs(inner)
