"""What NVIDIA's DRA driver publishes, for kwok nodes. The real scheduler allocates from it."""

import uuid

from gpurepro.errors import BadInput
from gpurepro.model.builders import GPU
from gpurepro.model.kinds import DEVICE_CLASS, RESOURCE_SLICE, Kind
from gpurepro.objects import Obj, name_of, uid_of
from gpurepro.stack import KUBERNETES, NodePool, Stack
from gpurepro.stack.devices import NVIDIA_DRIVER, Devices
from gpurepro.stack.gpus import gpu_models
from gpurepro.versions import Version

_GROUP = DEVICE_CLASS.group
_GATE = "DynamicResourceAllocation"
_BETA_VERSIONS = {32: ("v1beta1",), 33: ("v1beta1", "v1beta2")}
_MOST_IN_A_SLICE = 128
_DRIVER_VERSIONS = {"driverVersion": {"version": "580.65.6"}, "cudaDriverVersion": {"version": "13.0.0"}}


def api_version(kubernetes: Version) -> str | None:
    """None before 1.32, whose alpha versions have other shapes."""
    if kubernetes.minor in _BETA_VERSIONS:
        return f"{_GROUP}/v1beta1"
    return f"{_GROUP}/v1" if kubernetes.minor > max(_BETA_VERSIONS) else None


def with_dra(stack: Stack) -> Stack:
    """With the gate and the API that its pools' devices need. Raises BadInput where they cannot be had."""
    pool = next((pool for pool in stack.nodes or () if pool.dra or pool.devices), None)
    if not pool:
        return stack
    spec, version = stack.kubernetes, stack.version(KUBERNETES)
    if not api_version(version):
        raise BadInput(f"the pool {pool.name} has DRA devices, which need Kubernetes 1.32 or later, not {version}")
    if spec.feature_gates.get(_GATE) is False:
        raise BadInput(f"the pool {pool.name} has DRA devices, and the stack turns the {_GATE} gate off")
    if not (betas := _BETA_VERSIONS.get(version.minor)):
        return stack
    apis = {f"{_GROUP}/{each}": "true" for each in betas}
    changes = {"feature_gates": spec.feature_gates | {_GATE: True}, "runtime_config": apis | spec.runtime_config}
    return stack.model_copy(update={"kubernetes": spec.model_copy(update=changes)})


def gpus_as_devices(model_name: str, count: int) -> Devices:
    model = gpu_models()[model_name]
    capability = f"{model.labels[f'{GPU}.compute.major']}.{model.labels[f'{GPU}.compute.minor']}.0"
    attributes = {"type": "gpu", **model.attributes, "cudaComputeCapability": {"version": capability}}
    capacity = {"memory": f"{model.labels[f'{GPU}.memory']}Mi"}
    return Devices.model_validate({"count": count, "attributes": attributes | _DRIVER_VERSIONS, "capacity": capacity})


def devices_of(pool: NodePool) -> list[Devices]:
    gpus = [gpus_as_devices(pool.gpu or "A100", pool.gpu_count)] if pool.dra else []
    return [each for each in (*gpus, *pool.devices) if each.count]


def device_class(name: str, driver: str, device_type: str) -> Obj:
    expression = f"device.driver == '{driver}'"
    expression += f" && device.attributes['{driver}'].type == '{device_type}'" if device_type else ""
    return DEVICE_CLASS.new(name, spec={"selectors": [{"cel": {"expression": expression}}]})


def nvidia_classes(kubernetes: Version) -> list[Obj]:
    gpu, mig = (device_class(f"{each}.nvidia.com", NVIDIA_DRIVER, each) for each in ("gpu", "mig"))
    if (served := _served(DEVICE_CLASS, kubernetes)) == DEVICE_CLASS:
        gpu["spec"]["extendedResourceName"] = GPU
    return [each | {"apiVersion": served.api_version} for each in (gpu, mig)]


def slices_of(node: Obj, groups: list[Devices], kubernetes: Version) -> list[Obj]:
    """`node` is as the API server has it: it owns its slices, so they go when it does."""
    name, kind = name_of(node), _served(RESOURCE_SLICE, kubernetes)
    owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": uid_of(node), "controller": True}
    slices = []
    for driver in dict.fromkeys(group.driver for group in groups):
        each_device = (group for group in groups if group.driver == driver for _ in range(group.count))
        devices = [_device(group, index, name, kind) for index, group in enumerate(each_device)]
        parts = [devices[at : at + _MOST_IN_A_SLICE] for at in range(0, len(devices), _MOST_IN_A_SLICE)]
        pool = {"name": name, "generation": 1, "resourceSliceCount": len(parts)}
        for number, part in enumerate(parts):
            spec = {"driver": driver, "nodeName": name, "pool": pool, "devices": part}
            slices.append(kind.new(f"{name}-{driver}-{number}", spec=spec))
            slices[-1]["metadata"]["ownerReferences"] = [owner]
    return slices


def _device(group: Devices, index: int, node: str, kind: Kind) -> Obj:
    attributes = {name: value.model_dump(by_alias=True, exclude_none=True) for name, value in group.attributes.items()}
    name = f"device-{index}"
    if group.driver == NVIDIA_DRIVER:
        prefix = "mig" if attributes.get("type") == {"string": "mig"} else "gpu"
        name = f"{prefix}-{index}"
        unique = uuid.uuid5(uuid.NAMESPACE_DNS, f"{name}.{node}")
        attributes.setdefault("uuid", {"string": f"{prefix.upper()}-{unique}"})
    fields = {"attributes": attributes, "capacity": {key: {"value": value} for key, value in group.capacity.items()}}
    return {"name": name} | ({"basic": fields} if kind.api_version.endswith("v1beta1") else fields)


def _served(kind: Kind, kubernetes: Version) -> Kind:
    return Kind(api_version(kubernetes) or kind.api_version, kind.kind)
