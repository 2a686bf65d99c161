"""Which workloads are alike to their controllers, so that drilling one of them stands for all."""

import hashlib
import json
from typing import Any

from gpurepro.experiment.toolkit import Toolkit
from gpurepro.model.fields import mapping, requests
from gpurepro.objects import Obj, name_of

# They name or describe, and steer nothing.
_NAMING = frozenset({"name", "namespace", "selector", "serviceName", "subdomain", "entrypoint", "runtimeEnvYAML"})
_STEERING_A_POD = (
    "restartPolicy",
    "priorityClassName",
    "schedulerName",
    "schedulingGates",
    "activeDeadlineSeconds",
    "nodeSelector",
)
# They hold names of the workload's own, so only their presence counts.
_PLACING_A_POD = ("affinity", "topologySpreadConstraints", "resourceClaims")


def shape(workload: Obj, toolkit: Toolkit) -> str:
    """A digest of its kind, its queue and the fields that its controllers read."""

    def marks(metadata: Obj) -> Obj:
        every = mapping(metadata, "labels") | mapping(metadata, "annotations")
        read = {key: value for key, value in every.items() if toolkit.kinds.is_read(key)}
        return {key: "" if name_of(workload) in str(value) else value for key, value in read.items()}

    def essence(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(essence, value))
        if not isinstance(value, dict):
            return value
        if "containers" in value:
            placing = [key for key in _PLACING_A_POD if value.get(key)]
            return [sorted(requests(value)), placing, [value.get(key) for key in _STEERING_A_POD]]
        numbers = sorted({each for each in value.values() if type(each) is int and each > 1})
        # Beyond none and one, a count matters only as more or less than those beside it.
        kept = {
            key: marks(inner) if key == "metadata" else 2 + numbers.index(inner) if inner in numbers else essence(inner)
            for key, inner in value.items()
            if key not in _NAMING
        }
        return {key: inner for key, inner in kept.items() if inner != {}}

    parts = [workload["kind"], toolkit.queue_of(workload), essence({k: workload.get(k) for k in ("metadata", "spec")})]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:8]
