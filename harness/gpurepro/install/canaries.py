"""What operators' canaries have in common."""

from gpurepro.install.base import Canary, ClusterAccess
from gpurepro.kube.status import condition_state
from gpurepro.kube.waiting import Observation, absent, seen
from gpurepro.model.kinds import NAMESPACE
from gpurepro.objects import Obj, is_true


def canary_namespace(cluster: ClusterAccess, watched: str) -> str:
    """A controller that watches one namespace sees no canary elsewhere, and may start before that exists."""
    if watched and not cluster.api.find(NAMESPACE, watched):
        cluster.api.apply(NAMESPACE.new(watched))
    return watched or "kube-system"


def suspended_canary(cluster: ClusterAccess, *workloads: Obj) -> Canary:
    """They are made suspended, so they get no pods, and their controller has to give them that condition."""

    def reconciled() -> Observation:
        for each in workloads:
            if not is_true(current := cluster.api.current(each) or each, "Suspended"):
                return absent(condition_state(current, "Suspended"))
        return seen("each is Suspended")

    return Canary(workloads, reconciled)
