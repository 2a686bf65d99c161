"""Installing KubeRay, with a model of the dashboards that it calls."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gpurepro.addons.kuberay import dashboard
from gpurepro.addons.kuberay.builders import RAY_JOB, ray_cluster, ray_job, ray_service
from gpurepro.addons.kuberay.component import ADDON
from gpurepro.backends.base import SCRIPT_ADDRESS, Capability
from gpurepro.install.base import Canary, ClusterAccess
from gpurepro.install.canaries import canary_namespace
from gpurepro.install.controller import Controller
from gpurepro.install.edits import Edits
from gpurepro.install.layout import Layout, flag_values
from gpurepro.install.project import Project
from gpurepro.kube.timers import Timer, deadline, seconds_of
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, describe, dig, merged, uid_of

_MODELLED = (
    "Ray's dashboard: a job runs while its submitter does and succeeds with it, and a Serve application runs once "
    "its cluster's workers do. Ray's autoscaler does not run. A RayService that is admitted at once starts even if "
    "KubeRay saw it before its queue did"
)
_NOT_MODELLED = "Nothing answers for Ray's dashboard on this backend, so no RayJob or RayService comes to run"
_EDIT = "its calls to Ray's dashboards go to gpurepro's model, by HTTP_PROXY"
_PROXIES = dict.fromkeys(("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"), "") | {
    "HTTP_PROXY": f"http://{SCRIPT_ADDRESS}:{dashboard.PORT}"
}
_POLL_SECONDS = 3


class KubeRay(Controller):
    default_release = "1.7.0"
    project = Project(
        github="ray-project/kuberay",
        module="github.com/ray-project/kuberay/ray-operator",
        module_folder="ray-operator",
        releases=">=1.1",  # before, a RayCluster could not be suspended
        chart="helm-chart/kuberay-operator",
    )
    layout = Layout(
        deployment="kuberay-operator",
        containers=("kuberay-operator",),
        config_key="",
        metrics_port=8080,
        shipped_namespace="default",
    )

    def install(self, cluster: ClusterAccess) -> None:
        if _has_dashboard(cluster):
            cluster.backend.run_script("ray-dashboard", Path(dashboard.__file__).read_text())
            cluster.edits.append(f"{self.name}: {_EDIT}")
        super().install(cluster)

    def modelled(self, cluster: ClusterAccess) -> list[str]:
        return [_MODELLED if _has_dashboard(cluster) else _NOT_MODELLED]

    def canary(self, cluster: ClusterAccess, name: str) -> Canary:
        """One of each kind, suspended. Each has a controller and a watch of its own, which gives it a status."""
        watched = ["", *flag_values(self.container(cluster), "watch-namespace")][-1]
        namespace, suspended = canary_namespace(cluster, watched.partition(",")[0]), {"suspend": True}
        canaries = [
            merged(ray_cluster(f"{name}-rc", namespace=namespace), {"spec": suspended}),
            merged(ray_job(f"{name}-rj", namespace=namespace), {"spec": suspended}),
            merged(ray_service(f"{name}-rs", namespace=namespace), {"spec": {"rayClusterConfig": suspended}}),
        ]

        def reconciled() -> Observation:
            unseen = [each for each in canaries if not dig(cluster.api.current(each), "status")]
            return Observation(not unseen, f"KubeRay has yet to give a status to {list(map(describe, unseen))}")

        return Canary(canaries, reconciled)

    def batch_seconds(self, cluster: ClusterAccess) -> float:
        """It learns what a dashboard says only when it next asks."""
        return _POLL_SECONDS

    def timers(self, objects: Sequence[Obj]) -> Iterator[Timer]:
        for job in objects:
            if group_kind_of(job) == RAY_JOB.group_kind:
                spec, status = job["spec"], job.get("status", {})
                if (ended := status.get("endTime")) and (seconds := spec.get("ttlSecondsAfterFinished")):
                    due = seconds_of(ended) + seconds
                    yield Timer(f"the cluster of {describe(job)} to be cleared away", due, uid_of(job))
                elif not ended and not spec.get("suspend"):
                    yield from deadline(job, spec.get("activeDeadlineSeconds"), status.get("startTime"))

    def effective_config(self, cluster: ClusterAccess) -> Obj | None:
        for line in self.log(cluster).splitlines():
            if "Loaded feature gates" in line and "{" in line:
                return {"featureGates": json.loads(line[line.index("{") :])["featureGates"]}
        return None

    def edits(self, cluster: ClusterAccess) -> Edits:
        edits = super().edits(cluster)
        if not _has_dashboard(cluster):
            return edits
        return replace(edits, env=_PROXIES, flags={"use-kubernetes-proxy": "false"})


def _has_dashboard(cluster: ClusterAccess) -> bool:
    return Capability.SCRIPT in cluster.backend.capabilities


INSTALLER = KubeRay(ADDON)
