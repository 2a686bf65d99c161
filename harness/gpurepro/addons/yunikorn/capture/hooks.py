"""What YuniKorn tells `capture`: its settings and queues, and how pods are routed to it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from gpurepro.addons.yunikorn.capture import allowed
from gpurepro.addons.yunikorn.component import ADDON
from gpurepro.addons.yunikorn.manifests import QUEUES_KEY
from gpurepro.capturing.controllers import Installation
from gpurepro.capturing.family import Family
from gpurepro.capturing.fields import filled, labels_of, namespace_setting, only, replaced
from gpurepro.capturing.hooks import CaptureHooks
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.rules import Sieve
from gpurepro.capturing.shown import Shown
from gpurepro.errors import BadInput
from gpurepro.kube.templates import pod_specs
from gpurepro.model.fields import mapping, word
from gpurepro.model.kinds import CONFIG_MAP
from gpurepro.objects import Obj, merged
from gpurepro.yamlfile import parse_typed
from gpurepro.yamlfile.writing import as_yaml

_SCHEDULER = "yunikorn"
_CONFIG_MAPS = ("yunikorn-defaults", "yunikorn-configs")
"""The second overrides the first."""
_LABELS = (
    *("applicationId", "queue", "spark-app-selector", "disableStateAware"),
    *("yunikorn.apache.org/app-id", "yunikorn.apache.org/queue", "yunikorn.apache.org/username"),
)


class _YuniKorn(CaptureHooks):
    annotations = allowed.ANNOTATIONS
    controller = None
    shown = Shown(
        marks=r"yunikorn\.apache\.org/(app-id|queue|task-group-name)",
        settings=r"(partitions|queues|placementrules)\.name|resources\.(max|guaranteed)\..*",
        configuration_key="partitions",
    )
    own_names = "^yunikorn-(scheduler|admission)"

    def labels_read(self, objects: Sequence[Obj], *, installed: bool) -> Iterable[str]:
        in_use = installed or any(spec.get("schedulerName") == _SCHEDULER for spec in pod_specs(list(objects)))
        return _LABELS if in_use else ()

    def restored(self, workload: Obj, family: Family, inventory: Inventory) -> Obj:
        """Its admission controller sets these on each pod, and does not run in the replay."""
        known = inventory.kinds.workload_type(workload)
        if known and word(family.pods, 0, "spec", "schedulerName") == _SCHEDULER:
            routing = only(labels_of(family.pods[0]), _LABELS)
            for each in known.pod_sets(workload, inventory.graph):
                if each.path and each.template:
                    labels = routing | labels_of(each.template)
                    routed = {"metadata": {"labels": labels}, "spec": {"schedulerName": _SCHEDULER}}
                    workload = replaced(workload, each.path, merged(each.template, routed))
        return workload

    def configure(self, installation: Installation, objects: Sequence[Obj], inventory: Inventory) -> None:
        data: Obj = {}
        config_maps = inventory.of_kind(CONFIG_MAP)
        for key in [key for name in _CONFIG_MAPS for key in config_maps if key.name == name]:
            inventory.use(key)
            installation.settings = namespace_setting(key.namespace, ADDON.namespace)
            data |= mapping(config_maps[key], "data")
        sieve = Sieve()
        config: Obj = sieve.allowed(data, allowed.SETTINGS)
        queues: Obj = {}
        with suppress(BadInput):
            text = data.get(f"{data.get('service.policyGroup', 'queues')}.yaml", "")
            # YuniKorn reads `name: 007` as text, so the spelling has to stay.
            documents = [document for document, _ in parse_typed(str(text), QUEUES_KEY).documents]
            queues = sieve.allowed(mapping(documents, 0), allowed.QUEUES, QUEUES_KEY)
        if "partitions" in queues:
            config[QUEUES_KEY] = as_yaml(queues, indent_lists=True)
        else:
            reason = "the dump holds none that can be read, so the built-in ones stand in"
            inventory.notes.assume("yunikorn's queues", reason)
        inventory.notes.lost_fields("yunikorn's configuration", sieve.lost)
        installation.settings |= filled({"config": config})


CAPTURE = _YuniKorn()
