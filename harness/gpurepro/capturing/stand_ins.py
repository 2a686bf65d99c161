"""Jobs that ask for what another kind of workload asked for, where that kind cannot be replayed."""

import json
import math
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from gpurepro.capturing.fields import filled, is_key
from gpurepro.capturing.scrubbing import scrubbed_template
from gpurepro.causes.amounts import ONE, pod_requests
from gpurepro.objects import Obj

Shape = tuple[Obj, int]
"""A pod template, and how many pods have it."""


def requests_of(spec: Obj) -> dict[str, Decimal]:
    """As the scheduler counts them, in whole units."""
    return {name: Decimal(amount) / ONE for name, amount in pod_requests(spec).items() if is_key(name)}


def merged_shapes(sources: Iterable[Shape]) -> list[Shape]:
    """Pods that differ only in their labels, names, images and claims are one shape."""
    templates: dict[str, Obj] = {}
    counts: Counter[str] = Counter()
    for source, count in sources:
        template = scrubbed_template(source)
        spec = template["spec"]
        spec.pop("volumes", None)  # each of a set's pods may have a claim of its own
        if count > 0 and "containers" in spec:
            placement = {key: value for key, value in spec.items() if not key.lower().endswith("containers")}
            key = json.dumps([placement, requests_of(spec)], sort_keys=True, default=str)
            templates.setdefault(key, template)
            counts[key] += count
    return [(template, counts[key]) for key, template in templates.items()]


def averaged(shapes: list[Shape]) -> Shape:
    """One shape with the same total, for work that a queue admits whole. It would admit several Jobs one by one."""
    total: dict[str, Decimal] = {}
    for template, count in shapes:
        for name, amount in requests_of(template["spec"]).items():
            total[name] = total.get(name, 0) + amount * count
    with_devices = [shape for shape in shapes if any("/" in name for name in requests_of(shape[0]["spec"]))] or shapes
    devices = math.gcd(*(int(amount) for name, amount in total.items() if "/" in name))
    most = min(sum(count for _, count in with_devices), 100_000)
    pods = next(count for count in range(most, 0, -1) if devices % count == 0)  # a device cannot be split
    each = {
        name: f"{math.ceil(amount * 1000 / pods)}m" if name == "cpu" else str(math.ceil(amount / pods))
        for name, amount in total.items()
    }
    template = max(with_devices, key=lambda shape: shape[1])[0]
    container = template["spec"]["containers"][0] | {"resources": {"limits": each}}
    sizes = {"containers": [container], "initContainers": None, "resources": None}
    return template | {"spec": filled(template["spec"] | sizes)}, pods


def job_of(shape: Shape, labels: dict[str, str] | None = None) -> Obj:
    """With no name."""
    template, count = shape
    template = template | {"spec": template["spec"] | {"restartPolicy": "Never"}}
    spec = {"parallelism": count, "completions": count, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": filled({"labels": labels}), "spec": spec}
