"""The DRA devices of each node, from its ResourceSlices, as a pool's `devices`."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Set

from pydantic import ValidationError

from gpurepro.capturing.fields import filled
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.rules import FLAG, NUMBER, Rule, Sieve, like
from gpurepro.model import Key
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import DEVICE_CLASS, RESOURCE_SLICE, Kind
from gpurepro.objects import Obj
from gpurepro.stack.devices import Devices

_DESCRIBING = "type productName brand architecture profile cudaComputeCapability driverVersion cudaDriverVersion"
_ATTRIBUTE: Rule = {
    "string": like(r"[-\w ./:+()]{1,64}"),
    "version": like(r"[-\w.+]{1,64}"),
    "int": NUMBER,
    "bool": FLAG,
}
_NOT_MODELLED = ("taints", "consumesCounters", "allowMultipleAllocations", "bindingConditions")


def devices_by_node(inventory: Inventory, captured: list[Obj]) -> dict[str, list[Obj]]:
    """An attribute is kept if it describes the model, or if one of the captured classes or claims asks about it."""
    asking = [obj.get("spec") for obj in captured if Kind.of(obj).group == DEVICE_CLASS.group]
    wanted = {*_DESCRIBING.split(), *re.findall(r"\w+", json.dumps(asking))}
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for key, spec in _current_slices(inventory).items():
        inventory.use(key)
        if not (node := word(spec, "nodeName")):
            inventory.notes.assume("devices", "those that belong to no one node are dropped")
        for device in items(spec, "devices") if node else ():
            fields = mapping(device, "basic") or device
            if any(map(fields.get, _NOT_MODELLED)):
                inventory.notes.assume("devices", "their taints, partitions and sharing are dropped")
            groups[node][json.dumps(_device(word(spec, "driver"), fields, wanted), sort_keys=True)] += 1
    return {
        node: [group for text, count in sorted(counts.items()) if (group := _valid(text, count, inventory))]
        for node, counts in groups.items()
    }


def _current_slices(inventory: Inventory) -> dict[Key, Obj]:
    """The scheduler reads only the latest generation of each pool."""
    specs = {key: mapping(obj, "spec") for key, obj in inventory.of_kind(RESOURCE_SLICE).items()}
    pools = {key: (word(spec, "driver"), word(spec, "pool", "name")) for key, spec in specs.items()}
    generations = {key: number(spec, "pool", "generation") for key, spec in specs.items()}
    latest = {pools[key]: generations[key] for key in sorted(specs, key=generations.__getitem__)}
    return {key: spec for key, spec in specs.items() if generations[key] == latest[pools[key]]}


def _device(driver: str, fields: Obj, wanted: Set[str]) -> Obj:
    given = mapping(fields, "attributes").items()
    attributes = {
        name: Sieve().allowed(value, _ATTRIBUTE) for name, value in given if str(name).rpartition("/")[2] in wanted
    }
    capacity = {name: word(each, "value") for name, each in mapping(fields, "capacity").items()}
    return filled({"driver": driver, "attributes": filled(attributes), "capacity": capacity})


def _valid(text: str, count: int, inventory: Inventory) -> Obj | None:
    """The stack file's own checks hold each name and quantity to its form."""
    group: Obj = {"count": count} | json.loads(text)
    try:
        Devices.model_validate(group)
    except ValidationError:
        inventory.notes.assume("devices", "some are malformed, and are dropped")
        return None
    return group
