"""What the signs of KubeRay's failures share."""

from gpurepro.dump import Found
from gpurepro.objects import condition
from gpurepro.signs.case import Case


def unplaced_pods(case: Case, workload: Found, ray_cluster: str) -> list[Found]:
    """Those of its RayCluster's pods for which the scheduler finds too little room."""
    pods = case.pods_of(workload.namespace, "RayCluster", ray_cluster)
    return [pod for pod in pods if "Insufficient" in str(condition(pod.obj, "PodScheduled").get("message"))]
