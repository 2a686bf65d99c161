"""An admission check by ProvisioningRequest, which a scenario answers in the autoscaler's place."""

from typing import Literal

from gpurepro.addons.kueue.builders import kind_of
from gpurepro.addons.kueue.component import GROUP
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.waiting import Observation
from gpurepro.model.builders import GPU
from gpurepro.model.kinds import CRD, Kind
from gpurepro.objects import Obj, dig, is_deleting, name_of, timestamp

NO_AUTOSCALER = "The autoscaler: its CRD is a stand-in with no schema, and the scenario writes each request's answer."
CHECK = "capacity"
WITH_CHECK = {"admissionChecks": [{"name": CHECK}]}
"""For a ClusterQueue's `admissionChecksStrategy`."""

_REQUEST = Kind("autoscaling.x-k8s.io/v1", "ProvisioningRequest")


def define_requests(cluster: ClusterAccess) -> None:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    names = {"kind": _REQUEST.kind, "plural": _REQUEST.plural}
    spec = {"group": _REQUEST.group, "scope": "Namespaced", "names": names, "versions": [version]}
    cluster.backend.define([CRD.new(f"{_REQUEST.plural}.{_REQUEST.group}", spec=spec)])


def requests_are_served(cluster: ClusterAccess) -> Observation:
    served = cluster.api.serves(_REQUEST)
    return Observation(served, f"ProvisioningRequests are {'' if served else 'not '}served")


def create_check(cluster: ClusterAccess, *, retries: int = 3) -> None:
    """It asks again a second after a failure."""
    retry = {"backoffLimitCount": retries, "backoffBaseSeconds": 1, "backoffMaxSeconds": 1}
    config = {"provisioningClassName": "gpu-nodes.example.com", "managedResources": [GPU], "retryStrategy": retry}
    cluster.create(kind_of(cluster, "ProvisioningRequestConfig").new(CHECK, spec=config))
    parameters = {"apiGroup": GROUP, "kind": "ProvisioningRequestConfig", "name": CHECK}
    spec = {"controllerName": f"{GROUP}/provisioning-request", "parameters": parameters}
    cluster.create(kind_of(cluster, "AdmissionCheck").new(CHECK, spec=spec))


def answer(cluster: ClusterAccess, outcome: Literal["Provisioned", "Failed"]) -> None:
    """Waits for a request that has no answer yet, and gives it this one."""
    unanswered: list[Obj] = []

    def asked() -> Observation:
        requests = cluster.api.list(_REQUEST, "default")
        unanswered[:] = [each for each in requests if not dig(each, "status") and not is_deleting(each)]
        return Observation(bool(unanswered), f"the requests are {[name_of(each) for each in requests]}")

    cluster.wait_for(asked, "Kueue to make a ProvisioningRequest")
    now = timestamp()
    message = "no capacity in the zone" if outcome == "Failed" else "the nodes are there"
    condition = {"type": outcome, "status": "True", "reason": outcome, "message": message, "lastTransitionTime": now}
    cluster.api.patch(unanswered[0], {"status": {"conditions": [condition]}}, subresource="status")
