"""Jobs that ask for what another kind of workload asked for, where that kind cannot be replayed."""

import json
import math
from collections import Counter
from decimal import Decimal

from gpurepro.capture.originals import QUEUE_LABEL, clean_template, pod_sets
from gpurepro.capturing.fields import amounts, filled, is_name, labels_of, mapping, mappings, number
from gpurepro.objects import Obj, dig, is_true

PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"

_Shape = tuple[Obj, int]
"""A pod template, and how many pods have it."""


def from_record(record: Obj) -> list[Obj]:
    """Nameless Jobs for a Kueue Workload."""
    done = {str(each.get("name")): number(each, "count") for each in mappings(record, "status", "reclaimablePods")}
    shapes = _merged(
        [
            (mapping(each, "template"), number(each, "count", default=1) - done.get(str(each.get("name")), 0))
            for each in pod_sets([record])
        ]
    )
    if len(shapes) > 1 and not is_true(record, "QuotaReserved"):
        shapes = [_averaged(shapes)]
    labels = {QUEUE_LABEL: dig(record, "spec", "queueName"), PRIORITY_LABEL: workload_priority_class(record)}
    return [_job(shape, {key: name for key, name in labels.items() if is_name(name)}) for shape in shapes]


def from_pods(pods: list[Obj]) -> list[Obj]:
    labels = {key: value for key, value in labels_of(pods[0]).items() if key in (QUEUE_LABEL, PRIORITY_LABEL)}
    return [_job(shape, labels) for shape in _merged([(pod, 1) for pod in pods])]


def workload_priority_class(record: Obj) -> str:
    spec = mapping(record, "spec")
    if dig(spec, "priorityClassRef", "kind") == "WorkloadPriorityClass":
        return str(dig(spec, "priorityClassRef", "name"))
    old = spec.get("priorityClassSource") == "kueue.x-k8s.io/workloadpriorityclass"
    return str(spec.get("priorityClassName")) if old else ""


def requests_of(spec: Obj) -> dict[str, Decimal]:
    """As the scheduler counts them: sidecars add up, and other init containers run one at a time."""
    running: dict[str, Decimal] = {}
    peak: dict[str, Decimal] = {}
    containers = [(each, each.get("restartPolicy") == "Always") for each in mappings(spec, "initContainers")]
    for container, stays in [*containers, *((each, True) for each in mappings(spec, "containers"))]:
        asked = amounts(mapping(container, "resources", "limits") | mapping(container, "resources", "requests"))
        for name, amount in asked.items():
            total = running.get(name, 0) + amount
            peak[name] = max(peak.get(name, total), total)
            if stays:
                running[name] = total
    return peak


def _merged(sources: list[_Shape]) -> list[_Shape]:
    """Pods that differ only in their labels, names and images are one shape."""
    templates: dict[str, Obj] = {}
    counts: Counter[str] = Counter()
    for source, count in sources:
        template = clean_template(source)
        spec = template["spec"]
        if count > 0 and "containers" in spec:
            placement = {key: value for key, value in spec.items() if not key.lower().endswith("containers")}
            key = json.dumps([placement, requests_of(spec)], sort_keys=True, default=str)
            templates.setdefault(key, template)
            counts[key] += count
    return [(template, counts[key]) for key, template in templates.items()]


def _averaged(shapes: list[_Shape]) -> _Shape:
    """One shape with the same total. Kueue admits a Workload whole, and would admit several Jobs one by one."""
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
    return template | {"spec": filled(template["spec"] | {"containers": [container], "initContainers": None})}, pods


def _job(shape: _Shape, labels: dict[str, str]) -> Obj:
    template, count = shape
    # Kueue has to take these pods for the Job's, not for a group of their own.
    metadata = {
        part: {key: value for key, value in entries.items() if "kueue.x-k8s.io/" not in key or "/podset-" in key}
        for part, entries in template["metadata"].items()
    }
    template = {"metadata": filled(metadata), "spec": template["spec"] | {"restartPolicy": "Never"}}
    spec = {"parallelism": count, "completions": count, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": filled({"labels": dict(labels)}), "spec": spec}
