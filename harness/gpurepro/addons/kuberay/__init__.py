"""KubeRay: Ray clusters, and the jobs and services that bring their own."""

from gpurepro.addons.kuberay.builders import RAY_CLUSTER, RAY_JOB, RAY_SERVICE, ray_cluster, ray_job, ray_service
from gpurepro.addons.kuberay.checks import submitter_pending
from gpurepro.addons.kuberay.component import ADDON

__all__ = [
    "ADDON",
    "RAY_CLUSTER",
    "RAY_JOB",
    "RAY_SERVICE",
    "ray_cluster",
    "ray_job",
    "ray_service",
    "submitter_pending",
]
