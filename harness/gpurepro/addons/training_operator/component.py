"""What the training operator is known by, and how its kinds are read."""

from gpurepro.addons.training_operator.builders import FRAMEWORKS, Framework, training_job
from gpurepro.model import Component, Graph, PodSet, Ref, Shape, State, Traces, WorkloadType
from gpurepro.model.fields import mapping, number
from gpurepro.objects import Obj, dig, is_deleting, is_true

_SUSPEND = ("spec", "runPolicy", "suspend")
_HUB, _GHCR = "docker.io/kubeflow/training-operator", "ghcr.io/kubeflow/training-v1/training-operator"

RELEASE_IMAGES = {
    "1.7.0": f"{_HUB}:v1-855e096",
    "1.8.0": f"{_HUB}:v1-9e52eb7",
    "1.8.1": f"{_HUB}:v1-04f9f13",
    "1.9.0": f"{_HUB}:v1-5170a36",
    "1.9.1": f"{_GHCR}:v1-5c0e763",
    "1.9.2": f"{_GHCR}:v1-3f15cb8",
    "1.9.3": f"{_GHCR}:v1-d6eb98e",
    "1.9.4": f"{_GHCR}:v1-93c5489",
}
"""Its tags name commits."""


def _workload_type(framework: Framework) -> WorkloadType:
    roles = ("spec", framework.roles_field)

    def counts_left(job: Obj) -> dict[str, int]:
        return {
            role: max(0, number(spec, "replicas", default=1) - _counted(job, role, "succeeded"))
            for role, spec in mapping(job, *roles).items()
        }

    def pod_sets(job: Obj, _: Graph) -> list[PodSet]:
        return [
            PodSet.at(job, (*roles, role, "template"), count, name=str(role).lower())
            for role, count in counts_left(job).items()
        ]

    def state(job: Obj) -> State:
        """Its `Running` condition is true as soon as the leader runs, so the counts decide."""
        if is_true(job, "Succeeded"):
            return State.SUCCEEDED
        if is_true(job, "Failed"):
            return State.FAILED
        counts = counts_left(job)
        active = any(counts.values()) and all(_counted(job, role, "active") >= count for role, count in counts.items())
        return State.RUNNING if active and dig(job, *_SUSPEND) is not True and not is_deleting(job) else State.WAITING

    return WorkloadType(
        kind=framework.kind,
        pod_sets=pod_sets,
        state=state,
        sample=lambda name: training_job(framework, name, gpus=1),
        suspend=_SUSPEND,
        counts=((*roles, "Worker", "replicas"),),
    )


def _counted(job: Obj, role: str, phase: str) -> int:
    """The operator takes a role in any case, and reports it in its own."""
    statuses = mapping(job, "status", "replicaStatuses")
    return sum(number(status, phase) for name, status in statuses.items() if str(name).lower() == str(role).lower())


_TRACES = Traces(
    called="training[ -]operator",
    releases=">=1,<2",
    tags={image.rpartition(":")[2]: release for release, image in RELEASE_IMAGES.items()},
    shapes=tuple(Shape(each.kind, (f"spec.{each.roles_field}",)) for each in FRAMEWORKS),
)

ADDON = Component(
    name="training-operator",
    images=(_GHCR, _HUB),
    namespace="kubeflow",
    workloads=tuple(map(_workload_type, FRAMEWORKS)),
    traces=_TRACES,
    install=Ref("gpurepro.addons.training_operator.install:INSTALLER"),
    messages=Ref("gpurepro.addons.training_operator.messages:MESSAGES"),
    capture=Ref("gpurepro.addons.training_operator.capture:CAPTURE"),
)
