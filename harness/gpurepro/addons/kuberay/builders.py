"""Ray's objects. The options are the workers', and the head asks for nothing."""

from typing import Unpack

from gpurepro.model.builders import PodOptions, pod_template
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj

RAY_CLUSTER = Kind("ray.io/v1", "RayCluster")
RAY_JOB = Kind("ray.io/v1", "RayJob")
RAY_SERVICE = Kind("ray.io/v1", "RayService")


def ray_cluster(name: str, *, workers: int = 1, namespace: str = "default", **options: Unpack[PodOptions]) -> Obj:
    return RAY_CLUSTER.new(name, namespace, spec=_cluster_spec(name, workers, options))


def ray_job(name: str, *, workers: int = 1, namespace: str = "default", **options: Unpack[PodOptions]) -> Obj:
    submitter = pod_template(name)
    submitter["spec"]["restartPolicy"] = "Never"
    spec = {
        "entrypoint": "python train.py",
        "shutdownAfterJobFinishes": True,
        "rayClusterSpec": _cluster_spec(name, workers, options),
        "submitterPodTemplate": submitter,
    }
    return RAY_JOB.new(name, namespace, spec=spec)


def ray_service(name: str, *, workers: int = 1, namespace: str = "default", **options: Unpack[PodOptions]) -> Obj:
    spec = {
        "serveConfigV2": "applications:\n- name: model\n  import_path: model:app\n",
        "rayClusterConfig": _cluster_spec(name, workers, options),
    }
    return RAY_SERVICE.new(name, namespace, spec=spec)


def _cluster_spec(name: str, workers: int, options: PodOptions) -> Obj:
    group = {"groupName": "workers", "replicas": workers, "minReplicas": 0, "maxReplicas": max(workers, 8)}
    return {
        "headGroupSpec": {"rayStartParams": {}, "template": pod_template(name)},
        "workerGroupSpecs": [group | {"rayStartParams": {}, "template": pod_template(name, **options)}],
    }
