"""The parts of an object that a replay needs, without what controllers added."""

import re

from gpurepro.capturing.fields import filled, is_name, labels_of, mapping, mappings, only
from gpurepro.capturing.pods import ANNOTATIONS, POD_FIELDS
from gpurepro.objects import Obj

_DEFAULTS = {"schedulerName": "default-scheduler", "terminationGracePeriodSeconds": 30}
_ADDED_LABEL = re.compile(
    r"(batch\.kubernetes\.io/)?(controller-uid|job-name|job-completion-index)"
    r"|kueue\.x-k8s\.io/(managed|podset|tas|job-uid|cluster-queue-name|local-queue-name|prebuilt-workload-name)"
    r"|kubernetes\.io/metadata\.name|leaderworkerset\.sigs\.k8s\.io/.*"
    # Scrubbed pods have no securityContext, so this policy would refuse them.
    r"|pod-security\.kubernetes\.io/.*"
)


def scrubbed_metadata(obj: Obj) -> Obj:
    labels = {key: value for key, value in labels_of(obj).items() if not _ADDED_LABEL.fullmatch(key)}
    given = mapping(obj, "metadata", "annotations")
    annotations = {key: str(value) for key, value in given.items() if key in ANNOTATIONS}
    return filled({"labels": labels, "annotations": annotations})


def shell_of(obj: Obj) -> Obj:
    """An object's type, name, labels and harmless annotations."""
    metadata = filled(only(obj["metadata"], ("name", "namespace"))) | scrubbed_metadata(obj)
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}


def scrubbed_template(template: Obj) -> Obj:
    """Of a pod or a pod template, what decides where and whether it runs."""
    spec = mapping(template, "spec")
    kept = {key: value for key, value in only(spec, POD_FIELDS).items() if value != _DEFAULTS.get(key)}
    kept["tolerations"] = mappings(spec, "tolerations")
    for key in ("initContainers", "containers"):
        kept[key] = [_container(each, index) for index, each in enumerate(mappings(spec, key))]
    return {"metadata": scrubbed_metadata(template), "spec": filled(kept)}


def _container(container: Obj, index: int) -> Obj:
    ports = [only(each, ("containerPort", "hostPort", "protocol")) for each in mappings(container, "ports")]
    return filled(
        {
            "name": container["name"] if is_name(container.get("name")) else f"container-{index}",
            "image": container.get("image") or "unknown",
            "restartPolicy": container.get("restartPolicy"),
            "resources": filled({part: mapping(container, "resources", part) for part in ("requests", "limits")}),
            "ports": [port for port in ports if "hostPort" in port],
        }
    )
