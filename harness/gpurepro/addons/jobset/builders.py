"""The JobSet object."""

from typing import Unpack

from gpurepro.model.builders import PodOptions, pod_template
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj, merged

KIND = Kind("jobset.x-k8s.io/v1alpha2", "JobSet", "js")


def job_set(
    name: str, *, jobs: int = 1, pods_each: int = 2, namespace: str = "default", **options: Unpack[PodOptions]
) -> Obj:
    job = {"parallelism": pods_each, "completions": pods_each, "template": pod_template(name, **options)}
    workers = {"name": "workers", "replicas": jobs, "template": {"spec": job}}
    return KIND.new(name, namespace, spec={"replicatedJobs": [workers]})


def exclusive(workload: Obj, node_label: str) -> Obj:
    """Each of its Jobs gets the nodes with one value of that label to itself."""
    return merged(workload, {"metadata": {"annotations": {"alpha.jobset.sigs.k8s.io/exclusive-topology": node_label}}})
