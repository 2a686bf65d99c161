"""Installing JobSet."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from gpurepro.addons.jobset.builders import KIND, job_set
from gpurepro.addons.jobset.component import ADDON
from gpurepro.install.base import Canary, ClusterAccess
from gpurepro.install.canaries import suspended_canary
from gpurepro.install.controller import Controller
from gpurepro.install.layout import Layout
from gpurepro.install.project import Project
from gpurepro.kube.timers import Timer, time_to_live
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, dig


class JobSet(Controller):
    kubernetes: ClassVar = {">=0.11": ">=1.32"}  # before, a rule of its CRD cannot name a field `namespace`
    default_release, older_release = "0.12.0", "0.10.1"
    project = Project(
        github="kubernetes-sigs/jobset",
        module="sigs.k8s.io/jobset",
        version_variable="pkg/version.GitVersion",
        manifests_asset="manifests.yaml",
        chart="charts/jobset",
    )
    layout = Layout(deployment="jobset-controller-manager", containers=("manager", "controller"))

    def canary(self, cluster: ClusterAccess, name: str) -> Canary:
        canary = job_set(f"{name}-js", pods_each=1, namespace="kube-system")
        canary["spec"] |= {"suspend": True, "network": {"enableDNSHostnames": False}}
        return suspended_canary(cluster, canary)

    def timers(self, objects: Sequence[Obj]) -> Iterator[Timer]:
        for obj in objects:
            if group_kind_of(obj) == KIND.group_kind:
                yield from time_to_live(obj, dig(obj, "spec", "ttlSecondsAfterFinished"), ("Completed", "Failed"))


INSTALLER = JobSet(ADDON)
