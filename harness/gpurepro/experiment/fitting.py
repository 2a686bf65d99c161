"""Whether a pod that waits has a node to go to."""

from gpurepro.causes.nodes.fleet import Fleet
from gpurepro.causes.selectors import pod_terms
from gpurepro.model.fields import items, word
from gpurepro.model.operations import Fit
from gpurepro.objects import Obj

_BEYOND_THE_SUMS = ("topologySpreadConstraints", "resourceClaims", "schedulingGroup", "workloadRef", "hostNetwork")


def pod_fit(spec: Obj, fleet: Fleet) -> Fit:
    requests = fleet.requests(spec)
    if not fleet.resources.issuperset(requests):
        return Fit.UNKNOWN  # a driver may serve that resource through claims
    if not fleet.large_enough(requests, fleet.suiting(spec)):
        return Fit.NOWHERE
    if not fleet.can_place([(spec, 1)]):
        return Fit.NO_ROOM
    may_be_repelled = any(pod_terms(pod["spec"], "podAntiAffinity") for pods in fleet.pods_on for pod in pods)
    return Fit.FITS if _asks_only_for_room(spec) and not may_be_repelled else Fit.UNKNOWN


def _asks_only_for_room(spec: Obj) -> bool:
    return not (
        word(spec, "schedulerName") != "default-scheduler"
        or any(map(spec.get, _BEYOND_THE_SUMS))
        or any(pod_terms(spec, kind) for kind in ("podAffinity", "podAntiAffinity"))
        or any({"persistentVolumeClaim", "ephemeral"} & each.keys() for each in items(spec, "volumes"))
        or any(port.get("hostPort") for each in items(spec, "containers") for port in items(each, "ports"))
    )
