"""Workloads for a stack that has no manifests of its own."""

from gpurepro.addons import kueue, lws
from gpurepro.cluster import Cluster
from gpurepro.model.builders import deployment, job, stateful_set
from gpurepro.objects import Obj


def sample_objects(cluster: Cluster) -> list[Obj]:
    objects = [deployment("sample-deployment", replicas=2, gpus=1), stateful_set("sample-statefulset", replicas=2)]
    if "kueue" in cluster.stack.addons:
        queues = [kueue.flavor(cluster), kueue.cluster_queue(cluster), kueue.local_queue(cluster)]
        objects += [*queues, kueue.job("sample-job", gpus=1)]
    else:
        objects.append(job("sample-job", gpus=1))
    if "lws" in cluster.stack.addons:
        objects.append(lws.leader_worker_set("sample-lws", groups=2, size=2, gpus=1))
    return objects
