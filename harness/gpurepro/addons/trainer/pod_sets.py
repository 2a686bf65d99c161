"""A TrainJob's pods: its runtime's, with what the TrainJob says laid over them."""

from collections.abc import Iterator
from dataclasses import replace

from gpurepro.addons.jobset.component import pod_sets as job_set_pod_sets
from gpurepro.addons.trainer.builders import CLUSTER_RUNTIME, NODE, RUNTIME, STEP_LABEL
from gpurepro.model import Graph, Kind, PodSet
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.objects import Obj, dig, merged, namespace_of

_JOBS = ("template", "spec", "replicatedJobs")
# A dump or a repository may lack the runtime. Those that the release brings have this shape.
_USUAL_JOB = {
    "metadata": {"labels": {STEP_LABEL: "trainer"}},
    "spec": {"template": {"spec": {"containers": [{"name": NODE}]}}},
}
_USUAL_RUNTIME = {"template": {"spec": {"replicatedJobs": [{"name": NODE, "template": _USUAL_JOB}]}}}


def runtime_named_by(job: Obj) -> tuple[Kind, str]:
    kind = RUNTIME if word(job, "spec", "runtimeRef", "kind") == RUNTIME.kind else CLUSTER_RUNTIME
    return kind, word(job, "spec", "runtimeRef", "name")


def runtime_of(job: Obj, graph: Graph) -> Obj | None:
    return graph.find(*runtime_named_by(job), namespace_of(job))


def pod_sets(job: Obj, graph: Graph) -> list[PodSet]:
    runtime = mapping(runtime_of(job, graph), "spec") or _USUAL_RUNTIME
    job_set = {
        "spec": {"replicatedJobs": [_as_made(each, job, runtime) for each in items(runtime, *_JOBS)]},
        "status": {"replicatedJobsStatus": items(job, "status", "jobsStatus")},
    }
    return [replace(each, path=None) for each in job_set_pod_sets(job_set, graph)]


def _as_made(jobs: Obj, job: Obj, runtime: Obj) -> Obj:
    """One of the runtime's replicated Jobs, as this TrainJob's JobSet has it."""
    name, template = word(jobs, "name"), mapping(jobs, "template", "spec", "template")
    for patch in _patches(job, name):
        template = _patched(template, patch)
    trains = word(jobs, "template", "metadata", "labels", STEP_LABEL) == "trainer"
    mpi = dig(runtime, "mlPolicy", "mpi")
    launcher_trains = dig(mpi, "runLauncherAsNode") is True
    resources = mapping(job, "spec", "trainer", "resourcesPerNode")
    if resources and (trains or (launcher_trains and name == NODE)):
        containers = [
            each | {"resources": resources} if each.get("name") == NODE else each
            for each in items(template, "spec", "containers")
        ]
        template = merged(template, {"spec": {"containers": containers}})
    spec = mapping(jobs, "template", "spec") | {"template": template}
    if trains if mpi is None else name == NODE:
        nodes = number(job, "spec", "trainer", "numNodes", default=number(runtime, "mlPolicy", "numNodes", default=1))
        spec |= dict.fromkeys(("parallelism", "completions"), max(1, nodes - 1) if launcher_trains else nodes)
    return jobs | {"template": {"spec": spec}}


def _patches(job: Obj, name: str) -> Iterator[Obj]:
    """Each minor release has had its own field for them."""
    for each in items(job, "spec", "runtimePatches"):
        for jobs in items(each, "trainingRuntimeSpec", *_JOBS):
            if word(jobs, "name") == name:
                yield mapping(jobs, "template", "spec", "template")
    for field in ("podTemplateOverrides", "podSpecOverrides"):
        for each in items(job, "spec", field):
            if name in (word(target, "name") for target in items(each, "targetJobs")):
                patch = {key: value for key, value in each.items() if key != "targetJobs"}
                yield patch if field == "podTemplateOverrides" else {"spec": patch}


def _patched(template: Obj, patch: Obj) -> Obj:
    """As a strategic merge would, for the lists that a patch may hold: those with names merge by name."""
    spec = dict(mapping(patch, "spec"))
    for field in spec.keys() & {"containers", "initContainers", "volumes", "imagePullSecrets", "schedulingGates"}:
        by_name = {word(each, "name"): each for each in items(template, "spec", field)}
        for each in items(spec, field):
            by_name[word(each, "name")] = merged(by_name.get(word(each, "name"), {}), each)
        spec[field] = list(by_name.values())
    return merged(template, {"metadata": mapping(patch, "metadata"), "spec": spec})
