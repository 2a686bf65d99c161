"""The few changes that an add-on's own manifests get. Run as a program, this is Helm's post-renderer."""

import copy
import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from gpurepro.errors import BadInput
from gpurepro.model.builders import place_on_real_node
from gpurepro.objects import Obj, dig, merged

CONFIG_KEY = "controller_manager_config.yaml"
SUMMARY = "image, placement on the real node, one replica, no resource requests, probe timing"

_READINESS = {"initialDelaySeconds": 0, "periodSeconds": 1, "timeoutSeconds": 2, "failureThreshold": 3}
# A fault has to last until its remedy, so the kubelet must not cure it first.
_LIVENESS = {"failureThreshold": 10_000}


@dataclass(frozen=True)
class Edits:
    image: str
    config_text: str | None = None
    config_changes: Obj = field(default_factory=dict)

    def applied_to(self, objects: list[Obj]) -> list[Obj]:
        if not any(manager_container(obj) for obj in objects):
            raise BadInput("the manifests hold no Deployment with a container named `manager`")
        if (self.config_text is not None or self.config_changes) and not any(map(_is_config, objects)):
            raise BadInput(f"this release mounts no {CONFIG_KEY}, so it takes no config or configFile")
        return [self._controller(obj) if manager_container(obj) else self._config(obj) for obj in objects]

    def _controller(self, deployment: Obj) -> Obj:
        deployment = copy.deepcopy(deployment)
        deployment["spec"]["replicas"] = 1
        pod_spec = deployment["spec"]["template"]["spec"]
        for placement in ("affinity", "topologySpreadConstraints", "schedulerName"):
            pod_spec.pop(placement, None)
        place_on_real_node(pod_spec)
        manager = manager_container(deployment)
        manager.update(image=self.image, imagePullPolicy="IfNotPresent", resources={})
        for probe, timing in (("readinessProbe", _READINESS), ("livenessProbe", _LIVENESS)):
            if manager.get(probe):
                manager[probe] |= timing
        return deployment

    def _config(self, obj: Obj) -> Obj:
        if not _is_config(obj):
            return obj
        if self.config_text is not None:
            obj = merged(obj, {"data": {CONFIG_KEY: self.config_text}})
        return with_config(obj, self.config_changes)


def with_config(obj: Obj, changes: Obj) -> Obj:
    """The changes merged over the controller's configuration, if this is its ConfigMap."""
    if not (changes and _is_config(obj)):
        return obj
    try:
        config = yaml.safe_load(obj["data"][CONFIG_KEY]) or {}
    except yaml.YAMLError:  # its message quotes the text
        config = None
    if not isinstance(config, dict):
        raise BadInput(f"{CONFIG_KEY} is not a YAML mapping, so `config` cannot be merged into it")
    return merged(obj, {"data": {CONFIG_KEY: yaml.safe_dump(merged(config, changes))}})


def manager_container(obj: Obj) -> Obj:
    """The controller's container, if this is its Deployment."""
    containers = dig(obj, "spec", "template", "spec", "containers", default=[]) if obj["kind"] == "Deployment" else []
    return next((container for container in containers if container.get("name") == "manager"), {})


def _is_config(obj: Obj) -> bool:
    return obj["kind"] == "ConfigMap" and CONFIG_KEY in (obj.get("data") or {})


def post_render(rendered: str, edits: Edits) -> str:
    """Only the documents that may change are parsed; the CRDs are megabytes."""
    documents = re.split(r"^---.*\n", rendered, flags=re.MULTILINE)
    editable = [text for text in documents if re.search(r"^kind: (Deployment|ConfigMap)\s*$", text, re.MULTILINE)]
    edited = edits.applied_to([yaml.safe_load(text) for text in editable])
    return "---\n".join([*(text for text in documents if text not in editable), *map(yaml.safe_dump, edited)])


if __name__ == "__main__":
    try:
        sys.stdout.write(post_render(sys.stdin.read(), Edits(**json.loads(Path(sys.argv[1]).read_bytes()))))
    except BadInput as error:
        sys.exit(str(error))
