"""Where the MPI operator comes from, and how to tell that it is at work."""

from gpurepro.install.base import Canary, ClusterAccess
from gpurepro.install.canaries import suspended_canary
from gpurepro.install.controller import Controller
from gpurepro.install.layout import Layout
from gpurepro.install.project import Project
from gpurepro_mpi import ADDON, mpi_job


class MpiOperator(Controller):
    default_release = "0.7.0"
    project = Project(
        github="kubeflow/mpi-operator",
        module="github.com/kubeflow/mpi-operator",
        main="cmd/mpi-operator",
        entrypoint="/opt/mpi-operator",
        release_images={"0.7.0": "mpioperator/mpi-operator:0.7.0"},
        kustomizations=("manifests/overlays/standalone",),
    )
    layout = Layout(deployment="mpi-operator", containers=("mpi-operator",), config_key="")

    def canary(self, cluster: ClusterAccess, name: str) -> Canary:
        canary = mpi_job(name, workers=1, namespace="kube-system")
        canary["spec"]["runPolicy"] = {"suspend": True}
        return suspended_canary(cluster, canary)


INSTALLER = MpiOperator(ADDON)
