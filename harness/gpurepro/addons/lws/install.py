"""Installing LeaderWorkerSet."""

from typing import ClassVar

from gpurepro.addons.lws.builders import CRD_NAME, leader_worker_set
from gpurepro.addons.lws.component import ADDON
from gpurepro.artifacts.progress import say
from gpurepro.install.base import Canary, ClusterAccess
from gpurepro.install.controller import Controller
from gpurepro.install.helm import chart_definitions
from gpurepro.install.layout import Layout
from gpurepro.install.project import Project
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import CRD, STATEFUL_SET
from gpurepro.objects import Obj, is_deleting
from gpurepro.stack import KUBERNETES
from gpurepro.versions import Version

_SUPPORTED_FROM = "1.34"
GANG_GATE = "lws.config.featureGates.WorkloadAwareScheduling"
GANG_PROVIDER = "lws.config.gangSchedulingManagement.schedulerProvider"
NATIVE_GANGS = {GANG_GATE: True, GANG_PROVIDER: "kubernetes"}


class Lws(Controller):
    kubernetes: ClassVar = {">=0.10": ">=1.30"}  # before, a rule of the DisaggregatedSet CRD is too costly
    older_release = "0.8.0"
    project = Project(
        github="kubernetes-sigs/lws",
        module="sigs.k8s.io/lws",
        main="cmd",
        version_variable="pkg/version.GitVersion",
        manifests_asset="manifests.yaml",
        chart="charts/lws",
        chart_assets={">=0.6": "lws-chart-v{version}.tgz"},
        chart_tag="image.manager.tag",
    )
    layout = Layout(deployment="lws-controller-manager")

    def canary(self, cluster: ClusterAccess, name: str) -> Canary | None:
        """A LeaderWorkerSet of no groups, which still gets its leader StatefulSet."""
        crd = cluster.api.find(CRD, CRD_NAME)
        if not crd or is_deleting(crd):
            return None  # a Helm upgrade can take the CRD away, and then there is nothing to reconcile

        def reconciled() -> Observation:
            found = cluster.api.find(STATEFUL_SET, name, "kube-system")
            return Observation(bool(found), f"LWS has {'made' if found else 'not made'} the canary's StatefulSet")

        canary = leader_worker_set(name, groups=0, size=1)
        canary["metadata"]["namespace"] = "kube-system"
        return Canary([canary], reconciled)

    def install(self, cluster: ClusterAccess) -> None:
        for warning in self._unsupported(cluster):
            say(f"warning: {warning}")
        super().install(cluster)

    def warnings(self, cluster: ClusterAccess) -> list[str]:
        return [*super().warnings(cluster), *self._unsupported(cluster)]

    def _unsupported(self, cluster: ClusterAccess) -> list[str]:
        """Upstream's floor is a policy, with no failure known below it, so it refuses nothing."""
        version, kubernetes = cluster.stack.version(self.name), cluster.stack.version(KUBERNETES)
        if version.within(">=0.11") and kubernetes.within(f"<{_SUPPORTED_FROM}"):
            return [f"LWS {version} is not supported upstream on Kubernetes {kubernetes}, only from {_SUPPORTED_FROM}"]
        return []


INSTALLER = Lws(ADDON)


def chart_crds(cluster: ClusterAccess, version: Version) -> list[Obj]:
    """The CRDs that a release's chart keeps in crds/, which `helm upgrade` never applies."""
    return chart_definitions(cluster.artifacts, INSTALLER.chart_path(version, cluster.artifacts))


def annotate_crd(cluster: ClusterAccess, key: str, value: str) -> None:
    cluster.api.patch(CRD.new(CRD_NAME), {"metadata": {"annotations": {key: value}}})
