"""Taking chance out of whether a RayService starts.

A queue has a RayService made suspended, and resumes it on admission. KubeRay copies that field to its cluster two
seconds later, and some releases never copy it again. So one that has to wait for quota stays stuck, here as anywhere.
One that is admitted at once must not be stuck merely because this machine was slow.
"""

from collections import Counter

from gpurepro.addons.kuberay.builders import RAY_CLUSTER, RAY_SERVICE
from gpurepro.addons.kuberay.component import ADDON
from gpurepro.install.replay_hooks import ReplayHooks
from gpurepro.kube.api import Api
from gpurepro.model import Graph, KnownKinds, State
from gpurepro.model.fields import word
from gpurepro.objects import Obj, dig, is_deleting, namespace_of, uid_of

_KINDS = KnownKinds([ADDON])
_NUDGE, _MOST_NUDGES = "gpurepro.io/nudge", 3


class KubeRayReplay(ReplayHooks):
    def __init__(self) -> None:
        self._seen_at_rest: set[str] = set()
        self._nudges: Counter[str] = Counter()

    def play_absent_controllers(self, api: Api, live: Graph) -> None:
        for service in live.of_kind(RAY_SERVICE):
            is_new = uid_of(service) not in self._seen_at_rest
            self._seen_at_rest.add(uid_of(service))
            cluster = _newest_cluster(service, live)
            if not cluster or is_deleting(service) or dig(service, "spec", "rayClusterConfig", "suspend"):
                continue
            if is_new and cluster["spec"].get("suspend"):
                api.delete(cluster)  # KubeRay makes it again, from what the spec says now
            elif (_KINDS.state_of(cluster), _KINDS.state_of(service)) == (State.RUNNING, State.WAITING):
                self._nudge(api, service, uid_of(cluster))

    def _nudge(self, api: Api, service: Obj, cluster_uid: str) -> None:
        """Each look at a cluster with no head is an error, so KubeRay may be in a back-off that nothing shows."""
        self._nudges[cluster_uid] += 1
        if (count := self._nudges[cluster_uid]) <= _MOST_NUDGES:
            api.patch(service, {"metadata": {"annotations": {_NUDGE: f"{cluster_uid}-{count}"}}})


def _newest_cluster(service: Obj, live: Graph) -> Obj | None:
    pending, active = (
        word(service, "status", f"{each}ServiceStatus", "rayClusterName") for each in ("pending", "active")
    )
    return live.find(RAY_CLUSTER, pending or active, namespace_of(service))


HOOKS = KubeRayReplay()
