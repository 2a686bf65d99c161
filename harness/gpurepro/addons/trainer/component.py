"""What Trainer is known by, and how a TrainJob is read."""

from gpurepro.addons.trainer.builders import CLUSTER_RUNTIME, NODE, RUNTIME, TRAIN_JOB, train_job
from gpurepro.addons.trainer.pod_sets import pod_sets
from gpurepro.model import Component, Ref, Shape, State, Traces, WorkloadType
from gpurepro.model.builders import GPU_TOLERATION
from gpurepro.model.fields import items, number
from gpurepro.objects import Obj, dig, is_deleting, is_true

_SUSPEND = ("spec", "suspend")


def _state(job: Obj) -> State:
    """No condition says that it runs. A step that waits for an earlier one has no active Job."""
    if is_true(job, "Complete"):
        return State.SUCCEEDED
    if is_true(job, "Failed"):
        return State.FAILED
    steps = [(number(each, "ready"), number(each, "active")) for each in items(job, "status", "jobsStatus")]
    running = any(ready for ready, _ in steps) and all(ready >= active for ready, active in steps)
    return State.RUNNING if running and dig(job, *_SUSPEND) is not True and not is_deleting(job) else State.WAITING


def _sample(name: str) -> Obj:
    """It stands alone, so it needs Trainer 2.2 and the release's runtimes."""
    pods = {"metadata": {"labels": {"app": name}}, "spec": {"tolerations": [GPU_TOLERATION]}}
    jobs = [{"name": NODE, "template": {"spec": {"template": pods}}}]
    patch = {"manager": "gpurepro.io/sample", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}}
    job = train_job(name, gpus=1)
    job["spec"]["runtimePatches"] = [patch]
    return job


_TRACES = Traces(called="kubeflow[ -]trainer", releases=">=2,<3", shapes=(Shape(TRAIN_JOB, ("spec.runtimeRef",)),))

ADDON = Component(
    name="trainer",
    images=("ghcr.io/kubeflow/trainer/trainer-controller-manager",),
    namespace="kubeflow-system",
    kinds=(RUNTIME, CLUSTER_RUNTIME),
    workloads=(WorkloadType(kind=TRAIN_JOB, pod_sets=pod_sets, state=_state, sample=_sample, suspend=_SUSPEND),),
    traces=_TRACES,
    install=Ref("gpurepro.addons.trainer.install:INSTALLER"),
    causes=Ref("gpurepro.addons.trainer.causes:CAUSES"),
    messages=Ref("gpurepro.addons.trainer.messages:MESSAGES"),
    capture=Ref("gpurepro.addons.trainer.capture:CAPTURE"),
)
