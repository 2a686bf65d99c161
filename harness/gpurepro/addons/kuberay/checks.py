"""What KubeRay's pods say. Workloads are named, and in the default namespace."""

import re

from gpurepro.install.base import ClusterAccess
from gpurepro.kube.status import pod_state
from gpurepro.kube.waiting import WORKLOAD, Observation
from gpurepro.model.kinds import POD
from gpurepro.objects import dig


def submitter_pending(cluster: ClusterAccess, ray_job: str, because: str) -> Observation:
    """KubeRay's own template for it has none of the RayJob's labels, so it is found by its Job."""
    pods = cluster.api.list(POD, "default", labels=f"job-name={ray_job}")
    stuck = [pod for pod in pods if not dig(pod, "spec", "nodeName") and re.search(because, pod_state(pod))]
    text = pod_state((stuck or pods)[0]) if pods else f"{ray_job} has no submitter"
    return Observation(bool(stuck), text).unless_found(pods, WORKLOAD, ray_job)
