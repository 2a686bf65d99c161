"""Objects and pod templates without what Kubernetes added to them. The rules then decide what of the rest may leave."""

import re

from gpurepro.capturing.fields import filled, is_name, labels_of, only
from gpurepro.capturing.pods import POD_SPEC
from gpurepro.model.fields import items, mapping
from gpurepro.objects import Obj

_DEFAULTS = {"schedulerName": "default-scheduler", "terminationGracePeriodSeconds": 30, "serviceAccountName": "default"}
_ADDED_TOLERATIONS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_ADDED_LABEL = re.compile(
    r"(batch\.kubernetes\.io/)?(controller-uid|job-name|job-completion-index)|kubernetes\.io/metadata\.name"
    # Scrubbed pods have no securityContext, so this policy would refuse them.
    r"|pod-security\.kubernetes\.io/.*"
)


def scrubbed_metadata(obj: Obj) -> Obj:
    labels = {key: value for key, value in labels_of(obj).items() if not _ADDED_LABEL.fullmatch(key)}
    annotations = {key: str(value) for key, value in mapping(obj, "metadata", "annotations").items()}
    return filled({"labels": labels, "annotations": annotations})


def shell_of(obj: Obj) -> Obj:
    """An object's type, name, labels and annotations."""
    metadata = filled(only(obj["metadata"], ("name", "namespace"))) | scrubbed_metadata(obj)
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}


def scrubbed_template(template: Obj) -> Obj:
    """Of a pod or a pod template."""
    spec = mapping(template, "spec")
    kept = {key: value for key, value in only(spec, POD_SPEC).items() if value != _DEFAULTS.get(key)}
    kept["tolerations"] = [
        each
        for each in items(spec, "tolerations")
        if not (each.get("key") in _ADDED_TOLERATIONS and each.get("tolerationSeconds") == 300)
    ]
    kept["volumes"] = [each for each in items(spec, "volumes") if only(each, ("persistentVolumeClaim", "ephemeral"))]
    for key in ("initContainers", "containers"):
        kept[key] = [_container(each, index) for index, each in enumerate(items(spec, key))]
    return {"metadata": scrubbed_metadata(template), "spec": filled(kept)}


def _container(container: Obj, index: int) -> Obj:
    resources = {part: mapping(container, "resources", part) for part in ("requests", "limits")}
    return filled(
        {
            "name": container["name"] if is_name(container.get("name")) else f"container-{index}",
            "image": container.get("image") or "unknown",
            "restartPolicy": container.get("restartPolicy"),
            "resources": filled(resources | {"claims": items(container, "resources", "claims")}),
            "ports": items(container, "ports"),
        }
    )
