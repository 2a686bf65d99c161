"""From a stack's `manifests` to objects that can be created here."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gpurepro.addons.registry import known_kinds
from gpurepro.artifacts import Artifacts, tools
from gpurepro.cluster.redaction import secret_values
from gpurepro.errors import BadInput
from gpurepro.kube.manifests import Manifest, read_manifests
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Graph, PodSet
from gpurepro.model.builders import REAL_NODE_LABEL, REAL_NODE_TAINT, selects_real_node
from gpurepro.model.kinds import JOB, Kind
from gpurepro.model.workload import without_status
from gpurepro.objects import Obj, describe, dig, merged, name_of, namespace_of
from gpurepro.replay.as_captured import captured_status, prefer_captured_nodes, section_of
from gpurepro.replay.size import check_size, make_counts_whole
from gpurepro.results.rehearsal import Concern
from gpurepro.stack.captured import STATE, STATUS, CapturedState, captured_state
from gpurepro.text import unknown
from gpurepro.yamlfile import Budget

_KEPT_METADATA = ("name", "namespace", "labels", "annotations")
_DROPPED_METADATA = (
    *("generateName", "uid", "resourceVersion", "generation", "selfLink", "clusterName", "managedFields"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences", "finalizers"),
)
_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
_MADE_FROM = "gpurepro.io/made-from-cronjob"
_NEEDS_A_SERVER = "its server would not run here, and without it the cluster would refuse requests"
_LEFT_OUT = {
    "MutatingWebhookConfiguration": _NEEDS_A_SERVER,
    "ValidatingWebhookConfiguration": _NEEDS_A_SERVER,
    "APIService": _NEEDS_A_SERVER,
    "Node": "nodes come from the stack's `nodes`",
}


@dataclass
class OwnManifests:
    objects: list[Obj] = field(default_factory=list)
    left_out: list[Concern] = field(default_factory=list)
    modelled: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    pins: set[tuple[tuple[str, str, str, str], str]] = field(default_factory=set)
    """Each `nodeName` that was taken out, after its object's identity."""

    @property
    def workloads(self) -> list[Obj]:
        return list(filter(known_kinds().is_workload, self.objects))

    @property
    def graph(self) -> Graph:
        return Graph(self.objects)


def pod_sets_of(workload: Obj, graph: Graph) -> list[PodSet]:
    known = known_kinds().workload_type(workload)
    return known.pod_sets(workload, graph) if known else []


def cron_job_of(obj: Obj) -> str:
    """The name of the CronJob for whose next run this Job stands, if it does."""
    return str(dig(obj, "metadata", "annotations", _MADE_FROM, default="")) if obj["kind"] == JOB.kind else ""


def identity(obj: Obj) -> tuple[str, str, str, str]:
    """The same for every API version of an object."""
    return Kind.of(obj).group, obj["kind"], namespace_of(obj) or "default", name_of(obj)


def load_manifests(paths: Iterable[Path], artifacts: Artifacts) -> OwnManifests:
    def kubectl() -> Path:
        return artifacts.get(*tools.NEED_KUBECTL).program("kubectl")

    manifests: list[Manifest] = []
    budget = Budget()
    for path in paths:
        if not (found := read_manifests(path, kubectl, budget)):
            raise BadInput(f"{path}: holds no Kubernetes object")
        manifests += found
    own = OwnManifests()
    names = {(each.obj["kind"], namespace_of(each.obj), name_of(each.obj)) for each in manifests}
    taken = {name for _, _, name in names}
    kept: dict[object, Manifest] = {}
    for number, manifest in enumerate(manifests):
        _check_metadata(manifest)
        name = name_of(manifest.obj) or _generated_name(manifest.obj, number, taken)
        try:
            objects = [] if _is_left_out(manifest.obj, names, own) else _prepared(manifest.obj, name, own)
        except (AttributeError, TypeError, ValueError, KeyError) as error:
            # Only a KeyError's text is sure to hold nothing of the object's.
            cause = f"it has no {error}" if isinstance(error, KeyError) else "a count or a section has the wrong type"
            raise BadInput(f"{manifest.place}: {describe(manifest.obj)} is malformed: {cause}") from None
        for obj in objects:
            if (first := kept.setdefault(identity(obj), Manifest(obj, manifest.place))).obj != obj:
                raise BadInput(f"{manifest.place}: {describe(obj)} is given twice, and differs from {first.place}")
    own.objects = [manifest.obj for manifest in kept.values()]
    check_size(own.objects, ())
    own.secrets = secret_values(own.objects)
    return own


def _check_metadata(manifest: Manifest) -> None:
    """A mistyped or misindented key would be dropped here, along with those that a cluster adds."""
    for key in manifest.obj["metadata"]:
        if key not in (*_KEPT_METADATA, *_DROPPED_METADATA):
            cause = unknown("key", key[:80], _KEPT_METADATA)
            raise BadInput(f"{manifest.place}: {describe(manifest.obj)}: metadata: {cause}")
    states = " or ".join(CapturedState)
    for read, key, expected in ((captured_state, STATE, states), (captured_status, STATUS, "a JSON object")):
        try:
            read(manifest.obj)
        except (ValueError, TypeError, RecursionError):
            raise BadInput(f"{manifest.place}: {describe(manifest.obj)}: {key}: expected {expected}") from None


def _generated_name(obj: Obj, number: int, taken: set[str]) -> str:
    while (name := f"{obj['metadata']['generateName']}{number}") in taken:
        number += 1
    taken.add(name)
    return name


def _is_left_out(obj: Obj, names: set[tuple[str, str, str]], own: OwnManifests) -> bool:
    owner = next((each for each in dig(obj, "metadata", "ownerReferences", default=[]) if each.get("controller")), None)
    if obj["kind"] in _LEFT_OUT:
        own.left_out.append(Concern(what=describe(obj), reason=_LEFT_OUT[obj["kind"]]))
    elif owner and any(
        (owner["kind"], space, owner["name"]) in names for space in (namespace_of(obj) or "default", "")
    ):
        own.modelled.append(f"{describe(obj)} is left to its owner, {owner['kind']} {owner['name']}")
    elif owner:
        reason = f"it is made by {owner['kind']} {owner['name']}, which the manifests do not hold"
        own.left_out.append(Concern(what=describe(obj), reason=reason))
    return bool(owner) or obj["kind"] in _LEFT_OUT


def _prepared(original: Obj, name: str, own: OwnManifests) -> list[Obj]:
    obj = _as_written(original, name)
    make_counts_whole(obj)  # a count that is no number fails here, with the file's name
    if obj["kind"] == "CustomResourceDefinition":
        return [obj]
    for spec in pod_specs(obj):
        if node := spec.pop("nodeName", None):
            own.pins.add((identity(obj), str(node)))
            own.modelled.append(f"{describe(obj)} is scheduled, not pinned to its nodeName")
        _keep_off_real_node(spec)
    prefer_captured_nodes(obj)
    if obj["kind"] == "CronJob":
        return [merged(obj, {"spec": {"suspend": True}}), _next_job(obj, own)]
    return [obj]


def _next_job(cron_job: Obj, own: OwnManifests) -> Obj:
    template = copy.deepcopy(cron_job["spec"]["jobTemplate"])
    labels = dig(template, "metadata", "labels")
    job = JOB.new(f"{name_of(cron_job)}-now", namespace_of(cron_job), labels, spec=template["spec"])
    job["metadata"]["annotations"] = dig(template, "metadata", "annotations", default={}) | {
        _MADE_FROM: name_of(cron_job)
    }
    make_counts_whole(job)
    if cron_job["spec"].get("suspend") is True:
        job["spec"]["parallelism"] = 0  # a queue would resume a suspended Job
        own.modelled.append(f"{describe(cron_job)} makes no Job, so one that asks for no pods stands for its next")
    else:
        own.modelled.append(f"{describe(cron_job)} is suspended, and one Job is made from it at once")
    return job


def _as_written(exported: Obj, name: str) -> Obj:
    """Without what a cluster adds to an object, which another cluster would refuse or misread."""
    known = known_kinds().workload_type(exported)
    obj = copy.deepcopy(without_status(known.as_submitted(exported) if known and exported.get("status") else exported))
    metadata = obj["metadata"] = {
        key: value for key, value in obj["metadata"].items() if key in _KEPT_METADATA and value
    }
    metadata["name"] = name
    spec = obj.get("spec") or {}
    if obj["kind"] == "Job" and not spec.get("manualSelector"):
        spec.pop("selector", None)
        for labels in (metadata.get("labels", {}), dig(spec, "template", "metadata", "labels", default={})):
            for label in _JOB_LABELS:
                labels.pop(label, None)
    if known and exported.get("status") and known.is_suspended(exported):
        metadata.setdefault("annotations", {})[STATE] = CapturedState.WAITING.value
    if obj["kind"] == "Service" and spec.get("clusterIP") != "None":
        spec.pop("clusterIP", None)
        spec.pop("clusterIPs", None)
    if obj["kind"] == "PersistentVolumeClaim" and exported.get("status"):
        spec.pop("volumeName", None)
        metadata.pop("annotations", None)
    if obj["kind"] == "PersistentVolume":
        spec.pop("claimRef", None)
    return obj


def _keep_off_real_node(spec: Obj) -> None:
    """That node is for the add-ons and for pods that select it, and only its taint keeps others away."""
    tolerated = {each.get("key") for each in spec.get("tolerations") or ()}
    if selects_real_node(spec) or tolerated.isdisjoint((None, "", REAL_NODE_TAINT["key"])):
        return
    section = section_of(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    section["nodeSelectorTerms"] = section.get("nodeSelectorTerms") or [{}]
    elsewhere = [{"key": label, "operator": "DoesNotExist"} for label in REAL_NODE_LABEL]
    for term in section["nodeSelectorTerms"]:
        term["matchExpressions"] = [*(term.get("matchExpressions") or ()), *elsewhere]
