"""Kueue as Argo CD meets it: queues as a person writes them in git, and a webhook that is not up yet."""

from typing import Any

from gpurepro.addons import kueue
from gpurepro.addons.kueue.install import INSTALLER as KUEUE
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.api import ApiError
from gpurepro.kube.waiting import Observation, absent
from gpurepro.objects import Obj, merged

NO_ENDPOINTS = 'failed calling webhook .* no endpoints available for service "kueue-webhook-service"'
QUEUE_DEFAULTS: Obj = {
    "queueingStrategy": "BestEffortFIFO",
    "stopPolicy": "None",
    "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
    "preemption": {"borrowWithinCohort": {"policy": "Never"}},
}


def queues(cluster: ClusterAccess, **spec: Any) -> list[Obj]:
    """A flavor, a ClusterQueue with these fields added to its spec as they are, and a LocalQueue."""
    bare_flavor = merged(kueue.flavor(cluster), {"spec": None})
    return [bare_flavor, merged(kueue.cluster_queue(cluster), {"spec": spec}), kueue.local_queue(cluster)]


def stop_kueue(cluster: ClusterAccess) -> None:
    """Leaves it as on a first install: webhooks registered, and no pod behind them."""

    def refused() -> Observation:
        try:
            cluster.api.create(kueue.flavor(cluster, "probe"), dry_run=True)
        except ApiError as error:
            return Observation("no endpoints available" in str(error), str(error))
        return absent("it still answers")

    _scale_kueue(cluster, 0)
    cluster.wait_for(refused, "Kueue's webhook to have no endpoints")
    cluster.wait_for(lambda: Observation(not kueue.controller_pods(cluster), "it is there"), "Kueue's pod to go")


def start_kueue(cluster: ClusterAccess) -> None:
    _scale_kueue(cluster, 1)


def _scale_kueue(cluster: ClusterAccess, replicas: int) -> None:
    cluster.api.patch(KUEUE.deployment(cluster), {"spec": {"replicas": replicas}}, subresource="scale")
