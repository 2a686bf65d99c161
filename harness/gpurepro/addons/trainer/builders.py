"""A TrainJob, and the runtime that holds its pods' template."""

from typing import Unpack

from gpurepro.model.builders import GPU, PodOptions, pod_template
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj

_VERSION = "trainer.kubeflow.org/v1alpha1"
TRAIN_JOB = Kind(_VERSION, "TrainJob")
RUNTIME = Kind(_VERSION, "TrainingRuntime")
CLUSTER_RUNTIME = Kind(_VERSION, "ClusterTrainingRuntime", namespaced=False)

NODE = "node"
"""The name of the Job and of the container that train."""
STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"


def training_runtime(name: str, *, namespace: str = "default", **options: Unpack[PodOptions]) -> Obj:
    """Its pods are labelled with its own name, so give its TrainJob the same."""
    template = pod_template(name, **options)
    template["spec"]["containers"][0]["name"] = NODE
    job = {"metadata": {"labels": {STEP_LABEL: "trainer"}}, "spec": {"template": template}}
    spec = {"mlPolicy": {"numNodes": 1}, "template": {"spec": {"replicatedJobs": [{"name": NODE, "template": job}]}}}
    return RUNTIME.new(name, namespace, spec=spec)


def train_job(
    name: str, *, runtime: Obj | None = None, nodes: int = 1, gpus: int = 0, namespace: str = "default"
) -> Obj:
    """With no runtime it takes `torch-distributed`, which the release's manifests bring."""
    runtime = runtime or CLUSTER_RUNTIME.new("torch-distributed")
    trainer = {"numNodes": nodes} | ({"resourcesPerNode": {"limits": {GPU: gpus}}} if gpus else {})
    reference = {"kind": runtime["kind"], "name": runtime["metadata"]["name"]}
    return TRAIN_JOB.new(name, namespace, spec={"runtimeRef": reference, "trainer": trainer})
