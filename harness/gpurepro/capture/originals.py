"""A workload as it was submitted, before the controllers changed it."""

from gpurepro.capture.labels import YUNIKORN_LABELS
from gpurepro.capturing.fields import filled, labels_of, mapping, mappings, number, only
from gpurepro.capturing.scrubbing import scrubbed_template, shell_of
from gpurepro.objects import Obj, dig, name_of

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"

_COUNTS = ("replicas", "parallelism", "completions", "backoffLimit")
_SETTINGS = {
    "Job": ("completionMode",),
    "Deployment": ("strategy",),
    "ReplicaSet": (),
    "DaemonSet": ("updateStrategy",),
    "StatefulSet": ("serviceName", "podManagementPolicy", "updateStrategy"),
    "LeaderWorkerSet": ("rolloutStrategy", "startupPolicy", "networkConfig"),
}
_OWN_SELECTOR = "gpurepro.io/workload"
_ADDED_TOLERATIONS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def as_submitted(obj: Obj, records: list[Obj], pods: list[Obj]) -> Obj:
    """`records` are its Kueue Workloads, which remember what admission overwrote."""
    kind, spec, result = obj["kind"], mapping(obj, "spec"), shell_of(obj)
    if kind == "Pod":
        template = _before_admission(clean_template(obj), records)
        return result | {"spec": template["spec"]}
    kept = {key: spec[key] for key in _COUNTS if number(spec, key, default=-1) >= 0} | only(spec, _SETTINGS[kind])
    if kind == "LeaderWorkerSet":
        group = mapping(spec, "leaderWorkerTemplate")
        templates = {key: _template(group[key], pods) for key in ("leaderTemplate", "workerTemplate") if group.get(key)}
        policies = only(group, ("restartPolicy", "subGroupPolicy"))
        kept["leaderWorkerTemplate"] = {"size": number(group, "size", default=1)} | policies | templates
        return result | {"spec": kept}
    template = _template(mapping(spec, "template"), pods)
    if kind == "Job":
        template = _before_admission(template, records)
        template["spec"].setdefault("restartPolicy", "Never")
        kept |= _job_settings(obj, records)
    else:
        # The old selector may name a label that was scrubbed, and `describe` does not keep it at all.
        labels, selector = labels_of(template), mapping(spec, "selector")
        keys = [*mapping(selector, "matchLabels"), *(str(x.get("key")) for x in mappings(selector, "matchExpressions"))]
        selected = only(labels, keys) or {_OWN_SELECTOR: name_of(obj)[:63].rstrip("-.")}
        template["metadata"]["labels"] = labels | selected
        kept["selector"] = {"matchLabels": selected}
    return result | {"spec": kept | {"template": template}}


def clean_template(source: Obj) -> Obj:
    """Scrubbed, and without what admission adds to every pod."""
    template = scrubbed_template(source)
    spec = template["spec"]
    spec["schedulingGates"] = [
        gate for gate in mappings(spec, "schedulingGates") if not str(gate.get("name")).startswith("kueue.x-k8s.io/")
    ]
    spec["tolerations"] = [
        each
        for each in mappings(spec, "tolerations")
        if not (each.get("key") in _ADDED_TOLERATIONS and each.get("tolerationSeconds") == 300)
    ]
    return template | {"spec": filled(spec)}


def _template(source: Obj, pods: list[Obj]) -> Obj:
    template = clean_template(source)
    if dig(source, "metadata", "annotations", "kueue.x-k8s.io/pod-suspending-parent"):
        # Kueue made these pods a group, under a name that it will derive anew.
        for part in template["metadata"].values():
            for key in [key for key in part if key.startswith("kueue.x-k8s.io/pod-group-")]:
                del part[key]
    if pods and dig(pods[0], "spec", "schedulerName") == "yunikorn":
        # YuniKorn's admission controller sets these on each pod, and does not run in the replay.
        routing = only(labels_of(pods[0]), YUNIKORN_LABELS)
        template["metadata"]["labels"] = routing | labels_of(template)
        template["spec"]["schedulerName"] = "yunikorn"
    return template


def _before_admission(template: Obj, records: list[Obj]) -> Obj:
    """Without the flavor's node labels and tolerations, which would tie the replay to that flavor."""
    spec = template["spec"]
    asked = [clean_template(mapping(each, "template"))["spec"] for each in pod_sets(records)]
    # A pod group has a pod set for each shape of pod. This pod's is the most exact one that it extends.
    fitting = [each for each in asked if _extends(spec, each)]
    if not fitting:
        return template
    original = max(fitting, key=lambda each: len(mapping(each, "nodeSelector")) + len(mappings(each, "tolerations")))
    return template | {"spec": filled(spec | {key: original.get(key) for key in ("nodeSelector", "tolerations")})}


def _extends(spec: Obj, asked: Obj) -> bool:
    selector, tolerations = mapping(spec, "nodeSelector"), mappings(spec, "tolerations")
    return (
        "containers" in asked
        and all(selector.get(key) == value for key, value in mapping(asked, "nodeSelector").items())
        and all(each in tolerations for each in mappings(asked, "tolerations"))
    )


def pod_sets(records: list[Obj]) -> list[Obj]:
    return [each for record in records for each in mappings(record, "spec", "podSets")]


def _job_settings(job: Obj, records: list[Obj]) -> Obj:
    settings: Obj = {}
    if dig(job, "spec", "suspend") is True and not (records and QUEUE_LABEL in labels_of(job)):
        settings["suspend"] = True  # its owner's doing, not Kueue's
    parallelism = number(job, "spec", "parallelism", default=1)
    for each in pod_sets(records):
        if "minCount" in each:  # partial admission lowers it
            parallelism = settings["parallelism"] = number(each, "count", default=parallelism)
    if 0 < (left := number(job, "spec", "completions") - number(job, "status", "succeeded")) < parallelism:
        settings["parallelism"] = left
    return settings
