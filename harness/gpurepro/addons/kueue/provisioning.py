"""An admission check by ProvisioningRequest, which a scenario or a replay answers in the autoscaler's place."""

from typing import Literal

from gpurepro.addons.kueue.builders import kind_of
from gpurepro.addons.kueue.component import GROUP
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.api import Api
from gpurepro.kube.waiting import Observation
from gpurepro.model.builders import GPU
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import CRD, Kind
from gpurepro.objects import Obj, dig, is_deleting, name_of, timestamp

NO_AUTOSCALER = "The autoscaler: its CRD is a stand-in with no schema, and the scenario writes each request's answer."
GRANTING_AUTOSCALER = "The autoscaler grants every ProvisioningRequest, and adds no node"
CHECK = "capacity"
WITH_CHECK = {"admissionChecks": [{"name": CHECK}]}
"""For a ClusterQueue's `admissionChecksStrategy`."""

_REQUEST = Kind("autoscaling.x-k8s.io/v1", "ProvisioningRequest")
_STAND_IN = "gpurepro.io/stand-in"
_Outcome = Literal["Provisioned", "Failed"]


def _definition() -> Obj:
    """Older releases of Kueue ask for v1beta1."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions: list[Obj] = [
        {"name": name, "served": True, "storage": name == "v1", "schema": schema, "subresources": {"status": {}}}
        for name in ("v1", "v1beta1")
    ]
    names = {"kind": _REQUEST.kind, "plural": _REQUEST.plural}
    spec = {"group": _REQUEST.group, "scope": "Namespaced", "names": names, "versions": versions}
    return CRD.new(f"{_REQUEST.plural}.{_REQUEST.group}", labels={_STAND_IN: "true"}, spec=spec)


REQUESTS = _definition()


def define_requests(cluster: ClusterAccess) -> None:
    cluster.backend.define([REQUESTS])


def is_stood_in_for(api: Api) -> bool:
    """The cluster is asked, and not the stack, since an autoscaler stays through an upgrade."""
    return _STAND_IN in mapping(api.current(REQUESTS), "metadata", "labels")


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


def answer(cluster: ClusterAccess, outcome: _Outcome) -> None:
    """Waits for a request that has no answer yet, and gives it this one."""
    unanswered: list[Obj] = []

    def asked() -> Observation:
        requests = cluster.api.list(_REQUEST, "default")
        unanswered[:] = filter(_is_open, requests)
        return Observation(bool(unanswered), f"the requests are {[name_of(each) for each in requests]}")

    cluster.wait_for(asked, "Kueue to make a ProvisioningRequest")
    _answer(cluster.api, unanswered[0], outcome)


def grant_all(api: Api) -> None:
    for request in filter(_is_open, api.list(_REQUEST)):
        _answer(api, request, "Provisioned")


def _is_open(request: Obj) -> bool:
    return not dig(request, "status") and not is_deleting(request)


def _answer(api: Api, request: Obj, outcome: _Outcome) -> None:
    now = timestamp()
    message = "no capacity in the zone" if outcome == "Failed" else "the nodes are there"
    condition = {"type": outcome, "status": "True", "reason": outcome, "message": message, "lastTransitionTime": now}
    api.patch(request, {"status": {"conditions": [condition]}}, subresource="status")
