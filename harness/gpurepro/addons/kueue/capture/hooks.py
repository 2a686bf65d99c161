"""What Kueue tells `capture`."""

from collections.abc import Iterable, Mapping, Sequence

from gpurepro.addons.kueue.builders import QUEUE_LABEL
from gpurepro.addons.kueue.capture import allowed, queues, records
from gpurepro.addons.kueue.component import ADDON, GROUP, WORKLOAD
from gpurepro.capturing.controllers import Controller, ControllerRules, Installation
from gpurepro.capturing.family import Family
from gpurepro.capturing.fields import filled, labels_of, replaced
from gpurepro.capturing.hooks import Admission, CaptureHooks
from gpurepro.capturing.inventory import Inventory
from gpurepro.dump import Dump
from gpurepro.model import Key
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj, namespace_of
from gpurepro.stack.assumed import STANDS_FOR
from gpurepro.versions import Version
from gpurepro.yamlfile.writing import as_yaml

_LABELS_READ = ("queue-name", "priority-class", "max-exec-time-seconds", "pod-group-name", "pod-group-pod-index")
_CONFIGURATION_VALUE = ("managerConfig", "controllerManagerConfigYaml")
_JOB_INTEGRATION = "batch/job"


def _shown_values(controller: Controller) -> Obj:
    switches = [{"name": gate, "enabled": on} for gate, on in controller.gates.items()]
    manager = filled({"resources": controller.resources})
    own = filled({"replicas": controller.replicas, "featureGates": switches, "manager": manager})
    return filled({"controllerManager": own | controller.placement})


class _Kueue(CaptureHooks):
    surroundings = allowed.SURROUNDINGS
    annotations = allowed.ANNOTATIONS
    controller = ControllerRules(
        configuration=allowed.CONFIGURATION,
        helm_values=allowed.HELM_VALUES,
        configuration_value=_CONFIGURATION_VALUE,
        shown_values=_shown_values,
    )
    shown = allowed.SHOWN
    label_fields = ("nodeLabels",)
    key_fields = allowed.KEY_FIELDS
    added_labels = r"kueue\.x-k8s\.io/(managed|podset|tas|job-uid|(cluster|local)-queue-name|prebuilt-workload-name)"
    records = (WORKLOAD,)

    def labels_read(self, objects: Sequence[Obj], *, installed: bool) -> Iterable[str]:
        return (f"{GROUP}/{name}" for name in _LABELS_READ)

    def api_versions(self, dump: Dump) -> Mapping[str, str]:
        is_old = (found := dump.versions.get(ADDON.name)) and found.version.within("<0.15")
        return {each.kind: f"{GROUP}/v1beta1" for each in ADDON.kinds if is_old}

    def configure(self, installation: Installation, objects: Sequence[Obj], inventory: Inventory) -> None:
        if "multiKueue" in installation.dropped:
            inventory.notes.assume("MultiKueue", "its settings are dropped, and there are no worker clusters")
        frameworks = mapping(installation.configuration, "integrations").get("frameworks")
        has_stand_ins = any(STANDS_FOR in mapping(each, "metadata", "annotations") for each in objects)
        if has_stand_ins and isinstance(frameworks, list) and _JOB_INTEGRATION not in frameworks:
            frameworks.append(_JOB_INTEGRATION)  # or they would go past the queues
            inventory.notes.assume(f"Kueue's {_JOB_INTEGRATION} integration", "it is turned on, for the stand-ins")
        if "helm" in installation.settings:
            installation.gates = {}  # they are among the values
            if installation.configuration:  # its chart derives the webhooks from this value
                path, text = ("helm", "values", *_CONFIGURATION_VALUE), as_yaml(installation.configuration)
                installation.settings, installation.configuration = replaced(installation.settings, path, text), None
        elif installation.gates and Version.parse(installation.version).within(">=0.10"):
            installation.settings["config"], installation.gates = {"featureGates": installation.gates}, {}

    def record_of(self, obj: Obj, inventory: Inventory) -> Key | None:
        """A Job that is deleted without its dependents leaves pods, and a Workload that still holds their quota."""
        name = word(obj, "metadata", "annotations", f"{GROUP}/workload")
        record = inventory.graph.find(WORKLOAD, name, namespace_of(obj))
        return Key.of(record) if record and not items(record, "metadata", "ownerReferences") else None

    def is_queued(self, obj: Obj) -> bool:
        return QUEUE_LABEL in labels_of(obj)

    def admission(self, family: Family, inventory: Inventory) -> Admission | None:
        return records.admission(family) or queues.admission_unshown(family, inventory)

    def restored(self, workload: Obj, family: Family, inventory: Inventory) -> Obj:
        return records.before_admission(workload, family, inventory)

    def stand_ins(self, family: Family) -> list[Obj]:
        return records.stand_ins(family)

    def references(self, obj: Obj) -> Iterable[Key]:
        return queues.references(obj)

    def implied(self, inventory: Inventory) -> Iterable[Obj]:
        return queues.implied(inventory)

    def for_replay(self, kept: Obj, original: Obj, inventory: Inventory) -> Obj:
        return queues.for_replay(kept, original, inventory)


CAPTURE = _Kueue()
