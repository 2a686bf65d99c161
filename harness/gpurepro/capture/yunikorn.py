"""YuniKorn's namespace, settings and queues."""

from contextlib import suppress

from gpurepro.addons.yunikorn.manifests import QUEUES_KEY
from gpurepro.capture.allowed.settings import YUNIKORN, YUNIKORN_QUEUES
from gpurepro.capture.inventory import Inventory
from gpurepro.capturing.fields import filled, mapping, namespace_setting
from gpurepro.capturing.notes import Notes
from gpurepro.capturing.rules import allowed
from gpurepro.errors import BadInput
from gpurepro.objects import Obj
from gpurepro.yamlfile import parse_typed
from gpurepro.yamlfile.writing import as_yaml

_CONFIG_MAPS = ("yunikorn-defaults", "yunikorn-configs")
"""The second overrides the first."""


def yunikorn_settings(inventory: Inventory, notes: Notes) -> Obj:
    settings: Obj = {}
    data: Obj = {}
    config_maps = inventory.of_kind("", "ConfigMap")
    found = [key for name in _CONFIG_MAPS for key in config_maps if key.name == name]
    for key in found:
        inventory.use(key)
        settings = namespace_setting(key.namespace, "yunikorn")
        data |= mapping(config_maps[key], "data")
    lost: set[str] = set()
    config: Obj = allowed(data, YUNIKORN, lost)
    queues: Obj = {}
    with suppress(BadInput):
        text = data.get(f"{data.get('service.policyGroup', 'queues')}.yaml", "")
        # YuniKorn reads `name: 007` as text, so the spelling has to stay.
        documents = [document for document, _ in parse_typed(str(text), QUEUES_KEY).documents]
        queues = allowed(mapping(documents, 0), YUNIKORN_QUEUES, lost, QUEUES_KEY)
    if "partitions" in queues:
        config[QUEUES_KEY] = as_yaml(queues, indent_lists=True)
    else:
        notes.assume("yunikorn's queues", "the dump holds none that can be read, so the built-in ones stand in")
    notes.lost_fields("yunikorn's configuration", lost)
    return settings | filled({"config": config})
