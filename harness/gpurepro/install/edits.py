"""The few changes that an add-on's own manifests get."""

import copy
import re
from dataclasses import dataclass, field

import yaml

from gpurepro.errors import BadInput
from gpurepro.install.layout import Layout, flag_values
from gpurepro.model.builders import place_on_real_node
from gpurepro.model.fields import items
from gpurepro.objects import Obj, merged

SUMMARY = "image, placement on the real node, one replica, no resource requests, probe timing"

_READINESS = {"initialDelaySeconds": 0, "periodSeconds": 1, "timeoutSeconds": 2, "failureThreshold": 3}
# A fault has to last until its remedy, so the kubelet must not cure it first.
_LIVENESS = {"failureThreshold": 10_000}


@dataclass(frozen=True)
class Edits:
    image: str
    config_text: str | None = None
    config_changes: Obj = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    env: dict[str, str] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)
    """Each is overridden only where it is given, since a release may not know it."""

    def applied_to(self, objects: list[Obj]) -> list[Obj]:
        layout = self.layout
        if not (deployment := layout.deployment_in(objects)):
            raise BadInput(f"the manifests hold no Deployment with a container named `{layout.containers[0]}`")
        if (self.config_text is not None or self.config_changes) and not any(map(layout.is_config, objects)):
            raise BadInput(f"this release mounts no {layout.config_key}, so it takes no config or configFile")
        return [self._controller(obj) if obj is deployment else self._config(obj) for obj in objects]

    def _controller(self, deployment: Obj) -> Obj:
        deployment = copy.deepcopy(deployment)
        deployment["spec"]["replicas"] = 1
        pod_spec = deployment["spec"]["template"]["spec"]
        for placement in ("affinity", "topologySpreadConstraints", "schedulerName"):
            pod_spec.pop(placement, None)
        place_on_real_node(pod_spec)
        manager = self.layout.container(deployment)
        manager.update(image=self.image, imagePullPolicy="IfNotPresent", resources={})
        for probe, timing in (("readinessProbe", _READINESS), ("livenessProbe", _LIVENESS)):
            if manager.get(probe):
                manager[probe] |= timing
        if self.env:
            kept = [each for each in items(manager, "env") if each.get("name") not in self.env]
            manager["env"] = [*kept, *({"name": name, "value": value} for name, value in self.env.items())]
        for flag, value in self.flags.items():
            if flag_values(manager, flag):
                manager["args"] = [*(manager.get("args") or ()), f"--{flag}={value}"]
        return deployment

    def _config(self, obj: Obj) -> Obj:
        if self.config_text is not None and self.layout.is_config(obj):
            obj = merged(obj, {"data": {self.layout.config_key: self.config_text}})
        return with_config(obj, self.config_changes, self.layout)


def with_config(obj: Obj, changes: Obj, layout: Layout) -> Obj:
    """The changes merged over the controller's configuration, if this is its ConfigMap."""
    if not (changes and layout.is_config(obj)):
        return obj
    try:
        config = yaml.safe_load(obj["data"][layout.config_key]) or {}
    except yaml.YAMLError:  # its message quotes the text
        config = None
    if not isinstance(config, dict):
        raise BadInput(f"{layout.config_key} is not a YAML mapping, so `config` cannot be merged into it")
    return merged(obj, {"data": {layout.config_key: yaml.safe_dump(merged(config, changes))}})


def documents_in(rendered: str) -> list[str]:
    """Of Helm's output, unparsed, since the CRDs are megabytes."""
    return re.split(r"^---.*\n", rendered, flags=re.MULTILINE)


def is_of_kind(document: str, *kinds: str) -> bool:
    return bool(re.search(rf"^kind: ({'|'.join(kinds)})\s*$", document, re.MULTILINE))
