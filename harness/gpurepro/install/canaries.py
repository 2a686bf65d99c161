"""A canary for any workload that says when it is suspended."""

from gpurepro.install.base import Canary, ClusterAccess
from gpurepro.kube.status import condition_state
from gpurepro.kube.waiting import Observation, absent, seen
from gpurepro.objects import Obj, is_true


def suspended_canary(cluster: ClusterAccess, *workloads: Obj) -> Canary:
    """They are made suspended, so they get no pods, and their controller has to give them that condition."""

    def reconciled() -> Observation:
        for each in workloads:
            if not is_true(current := cluster.api.current(each) or each, "Suspended"):
                return absent(condition_state(current, "Suspended"))
        return seen("each is Suspended")

    return Canary(workloads, reconciled)
