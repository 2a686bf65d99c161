"""Taking chance out of whether a queued RayService starts.

A queue has a RayService made suspended, and resumes it on admission. KubeRay copies that field to its cluster two
seconds later, and some releases never copy it again. So one that has to wait for quota stays stuck, here as anywhere.
One that is admitted at once must not be stuck merely because this machine was slow.
"""

from gpurepro.addons.kuberay.builders import RAY_CLUSTER, RAY_SERVICE
from gpurepro.install.replay_hooks import ReplayHooks
from gpurepro.kube.api import Api
from gpurepro.model import Graph
from gpurepro.model.fields import word
from gpurepro.objects import dig, namespace_of, uid_of


class KubeRayReplay(ReplayHooks):
    def __init__(self) -> None:
        self._seen_at_rest: set[str] = set()

    def play_absent_controllers(self, api: Api, live: Graph) -> None:
        """At a RayService's first rest only. KubeRay makes the cluster again, from what the spec says now."""
        for service in live.of_kind(RAY_SERVICE):
            if uid_of(service) not in self._seen_at_rest and not dig(service, "spec", "rayClusterConfig", "suspend"):
                name = word(service, "status", "pendingServiceStatus", "rayClusterName")
                if (cluster := live.find(RAY_CLUSTER, name, namespace_of(service))) and cluster["spec"].get("suspend"):
                    api.delete(cluster)
            self._seen_at_rest.add(uid_of(service))


HOOKS = KubeRayReplay()
