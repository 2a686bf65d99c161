"""What the MPI operator is known by, and how an MPIJob is read."""

from gpurepro.model import Component, Graph, Kind, PodSet, Ref, State, WorkloadType
from gpurepro.model.builders import pod_template
from gpurepro.model.fields import mapping, number
from gpurepro.objects import Obj, is_true

KIND = Kind("kubeflow.org/v2beta1", "MPIJob")
_ROLES = ("spec", "mpiReplicaSpecs")


def mpi_job(name: str, *, workers: int = 2, namespace: str = "default") -> Obj:
    roles = {
        "Launcher": {"replicas": 1, "template": pod_template(name)},
        "Worker": {"replicas": workers, "template": pod_template(name, gpus=1)},
    }
    return KIND.new(name, namespace, spec={"mpiReplicaSpecs": roles})


def _pod_sets(job: Obj, _: Graph) -> list[PodSet]:
    return [
        PodSet.at(job, (*_ROLES, role, "template"), number(spec, "replicas", default=1), name=role.lower())
        for role, spec in mapping(job, *_ROLES).items()
    ]


def _state(job: Obj) -> State:
    states = {"Succeeded": State.SUCCEEDED, "Failed": State.FAILED, "Running": State.RUNNING}
    return next((state for condition, state in states.items() if is_true(job, condition)), State.WAITING)


MPI_JOB = WorkloadType(
    kind=KIND,
    pod_sets=_pod_sets,
    state=_state,
    sample=mpi_job,
    suspend=("spec", "runPolicy", "suspend"),
    counts=((*_ROLES, "Worker", "replicas"),),
)

ADDON = Component(
    name="mpi-operator",
    images=("mpioperator/mpi-operator",),
    namespace="mpi-operator",
    workloads=(MPI_JOB,),
    install=Ref("gpurepro_mpi.install:INSTALLER"),
)
