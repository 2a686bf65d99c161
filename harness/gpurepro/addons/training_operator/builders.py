"""The training operator's kinds, which differ only in what they call things."""

from dataclasses import dataclass, field
from typing import Unpack

from gpurepro.model.builders import PodOptions, pod_template
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj


@dataclass(frozen=True)
class Framework:
    kind: Kind
    roles_field: str
    """Under `spec`, the templates by role."""
    container: str
    """Each pod must have one of this name."""
    leader: str = ""
    """The role that has a single pod, if it needs one."""
    releases: str = ""
    """Those that have a controller for it."""
    required: Obj = field(default_factory=dict)
    """What else its spec must have."""


def _kind(name: str) -> Kind:
    return Kind("kubeflow.org/v1", name)


PYTORCH = Framework(_kind("PyTorchJob"), "pytorchReplicaSpecs", "pytorch", "Master")
FRAMEWORKS = (
    PYTORCH,
    Framework(_kind("TFJob"), "tfReplicaSpecs", "tensorflow"),
    Framework(_kind("XGBoostJob"), "xgbReplicaSpecs", "xgboost", "Master"),
    Framework(_kind("PaddleJob"), "paddleReplicaSpecs", "paddle"),
    Framework(_kind("MPIJob"), "mpiReplicaSpecs", "mpi", "Launcher"),
    Framework(_kind("JAXJob"), "jaxReplicaSpecs", "jax", releases=">=1.9"),
    Framework(_kind("MXJob"), "mxReplicaSpecs", "mxnet", "Scheduler", releases="<1.9", required={"jobMode": "MXTrain"}),
)


def training_job(
    framework: Framework,
    name: str,
    *,
    workers: int = 1,
    namespace: str = "default",
    restart_policy: str = "OnFailure",
    **options: Unpack[PodOptions],
) -> Obj:
    def role(replicas: int) -> Obj:
        template = pod_template(name, **options)
        template["spec"]["containers"][0]["name"] = framework.container
        return {"replicas": replicas, "restartPolicy": restart_policy, "template": template}

    counts = {framework.leader: 1, "Worker": workers}
    roles = {each: role(count) for each, count in counts.items() if each and count}
    return framework.kind.new(name, namespace, spec={framework.roles_field: roles, **framework.required})


def pytorch_job(
    name: str,
    *,
    workers: int = 1,
    namespace: str = "default",
    restart_policy: str = "OnFailure",
    **options: Unpack[PodOptions],
) -> Obj:
    """A master, and that many workers like it."""
    return training_job(PYTORCH, name, workers=workers, namespace=namespace, restart_policy=restart_policy, **options)
